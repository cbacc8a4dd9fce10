"""The `allocate` handler."""

from collections.abc import Iterable

from taskwarden.plugin import (
    Assign,
    Context,
    Handler,
    Inventory,
    Json,
    Notice,
    Order,
    Pool,
    Reason,
    Site,
    Task,
    first_match,
)
from taskwarden_handlers.allocate.breaches import take_from_applicant
from taskwarden_handlers.allocate.checks import check_allocation
from taskwarden_handlers.allocate.reassignments import forget_operators_choice, is_with_operators_choice, reassign
from taskwarden_handlers.allocate.returns import return_if_stranded
from taskwarden_handlers.allocate.routes import Entry, Route, Routes
from taskwarden_handlers.allocate.routing import mark_taken, route_that_takes
from taskwarden_handlers.allocate.rules import DEFAULT_RULE, PoolRule
from taskwarden_handlers.allocate.search import Choice, Search


class Allocate(Handler):
    can_pause = True
    sections = {"pools": (tuple[PoolRule, ...], ()), "routes": (tuple[Route, ...], ())}  # noqa: RUF012

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._rules: tuple[PoolRule, ...] = site.section("pools")
        self._routes = Routes.of(site)
        self._strategies = {rule.strategy: site.strategy(rule.strategy) for rule in (*self._rules, DEFAULT_RULE)}
        self.needs_groups = bool(self._routes) or site.section("four_eyes").on_breach == "reassign"
        self.needs_variables = any(entry.route.variable for entry in self._routes)
        self.needs_queues = any(rule.capacity for rule in self._rules)

    def rules(self) -> Iterable[str]:
        return [entry.key for entry in self._routes if entry.route.replace]

    def check(self, there: Inventory) -> None:
        check_allocation(there, self._routes, self._rules)

    async def handle(self, ctx: Context) -> None:
        task = ctx.task
        if type(ctx.cause) is Order and ctx.cause.kind == "reassign":
            reassign(ctx, ctx.cause)
            if ctx.task is not task:
                if self._routes:
                    mark_taken(ctx)
                return
        asked = task.waits_for
        entry = route_that_takes(ctx, self._routes) if self._routes and not asked else None
        if task.suspended or task.delegated:
            return
        if (task.assignee or asked) and ctx.in_case.is_parked:
            if asked:
                ctx.leave_waiting()  # so that the end of its subtask brings a look
        elif asked:
            if asked.is_of_candidates:
                asked = ctx.directory.pool_of(task.candidates)
            self._allocate(ctx, asked, self._rule_for(task), {})
        elif entry:
            self._allocate_by_route(ctx, entry)
        elif task.assignee:
            ctx.state.pop("waits", None)
            if ctx.must_leave_applicant:
                take_from_applicant(ctx, self._routes)
            elif ctx.chose_holder and not is_with_operators_choice(ctx):
                return_if_stranded(ctx, task.assignee, self._rule_for(task).return_after_absence)

    def _rule_for(self, task: Task) -> PoolRule:
        return first_match(self._rules, task) or DEFAULT_RULE

    def _allocate_by_route(self, ctx: Context, entry: Entry) -> None:
        """A task that has to wait keeps what it has, so its candidates can still claim it."""
        if pool := entry.route.pool_for(ctx.task, ctx):
            ctx.join(pool)
            self._allocate(ctx, pool, entry.rule or self._rule_for(ctx.task), entry.facts())
        else:
            ctx.leave_waiting()
            _report_once(ctx, Reason("no_department", entry.facts()), {"problem": "no_department"})

    def _allocate(self, ctx: Context, asked: Pool, rule: PoolRule, origin: dict[str, Json]) -> None:
        strategy = self._strategies[rule.strategy]
        search = Search(ctx, asked, rule, strategy)
        if (choice := search.choose()) is None:
            _leave_waiting(ctx, asked, rule, search, origin)
            return
        why = _reason(choice, rule, search.facts() | origin)
        if choice.person == ctx.task.assignee and not ctx.task.waits_for:
            ctx.keep_holder(why)
        else:
            ctx.change(Assign(choice.person), why)
        if choice.whose_turn:
            strategy.chosen(choice.pool, choice.whose_turn, ctx)
        ctx.tell(Notice("assigned", choice.person, {"pool": str(asked)}))
        ctx.state.pop("waits", None)
        forget_operators_choice(ctx)
        if self._routes:
            mark_taken(ctx)
        if rule.return_after_absence:
            return_if_stranded(ctx, choice.person, rule.return_after_absence)  # arms the start of a planned one


def _reason(choice: Choice, rule: PoolRule, facts: dict[str, Json]) -> Reason:
    facts["pool"] = str(choice.pool)
    if choice.whose_turn is None:
        return Reason("same_person", facts)
    facts["strategy"] = rule.strategy
    if choice.whose_turn.id == choice.person:
        return Reason("allocated", facts)
    return Reason("substituted", facts | {"for": choice.whose_turn.id})


def _leave_waiting(ctx: Context, asked: Pool, rule: PoolRule, search: Search, origin: dict[str, Json]) -> None:
    facts = search.facts() | origin | {"pool": str(asked)}
    if rule.capacity and search.full:
        ctx.wait_for_room(search.full, rule.capacity)
        _report_once(ctx, Reason("no_room", facts | {"capacity": rule.capacity}), None)
    else:
        ctx.leave_waiting()
        _report_once(ctx, Reason("unassignable", facts), {"pool": str(asked)})
    if moment := min(search.changes_at(), default=None):
        ctx.wake_at(moment)


def _report_once(ctx: Context, why: Reason, for_administrators: dict[str, Json] | None) -> None:
    reported = ctx.state.setdefault("waits", [])
    if (news := f"{why.code} {why.facts.get('pool')}") not in reported:
        reported.append(news)
        ctx.note("wait", why)
        if for_administrators:
            ctx.tell_administrators(Notice("unassignable", None, for_administrators))
