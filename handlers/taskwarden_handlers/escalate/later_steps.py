"""Who alone could take a later step. Given this task by an escalation, they would be barred from that one."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice

from msgspec.structs import replace

from taskwarden.plugin import Context, Pool, Site, Step, Task, first_match, pool_named, resolved
from taskwarden_handlers.allocate.routes import BY_CANDIDATES, Routes
from taskwarden_handlers.allocate.rules import DEFAULT_RULE, PoolRule
from taskwarden_handlers.managers import members_from


class LaterSteps:
    def __init__(self, site: Site) -> None:
        self._routes = Routes.of(site)
        self._rules: Sequence[PoolRule] = site.section("pools")
        self._four_eyes = site.section("four_eyes")

    def sole_people(self, ctx: Context) -> set[str]:
        task, in_case, sole = ctx.task, ctx.in_case, set()
        for step in in_case.model.steps_after(task.step):
            if not self._four_eyes.is_lifted(task.process, step.id, task.tenant) and (later := _imagined(task, step)):
                people = map(ctx.directory.id_of, self._people_for(ctx, later))
                able = (p for p in dict.fromkeys(people) if _is_at_work(ctx, p) and in_case.could_have(p, later))
                if len(first_two := list(islice(able, 2))) == 1:
                    sole.update(first_two)
        return sole

    def _people_for(self, ctx: Context, later: Task) -> Iterable[str]:
        entry = None if later.waits_for else self._routes.find(later)
        if later.holder and not (entry and entry.route.replace):
            return [later.holder]
        if entry and entry.route.department_of == "previous":  # who that will be is not known yet
            return ()
        if pool := later.waits_for or (entry and entry.route.pool_for(later, ctx)):
            return self._members(ctx, later, pool)
        pools = (BY_CANDIDATES.pool_for(replace(later, candidates=()), ctx),) if later.groups else ()
        return [*later.candidates, *(person.id for pool in pools if pool for person in ctx.directory.members(pool))]

    def _members(self, ctx: Context, later: Task, pool: Pool) -> Iterable[str]:
        rule = first_match(self._rules, replace(later, pool=pool)) or DEFAULT_RULE
        return chain.from_iterable(members_from(ctx, pool, rule.parent_role))


def _is_at_work(ctx: Context, person: str) -> bool:
    known = ctx.directory.people.get(person)
    return known is None or known.active


def _imagined(like: Task, step: Step) -> Task | None:
    """The task that the step would make. None if only the engine can say whom it names."""
    names = [resolved(name, like.variables) for name in (step.assignee or "", *step.groups, *step.users)]
    if None in names:
        return None
    assignee, *others = (name or "" for name in names)
    groups, users = (",".join(part).split(",") for part in (others[: len(step.groups)], others[len(step.groups) :]))
    return replace(
        like, id="", step=step.id, name=step.name, assignee=assignee or None, owner=None, parent_id=None,
        pool=pool_named(assignee), handed_to_pool=False,
        groups=tuple(filter(None, map(str.strip, groups))), candidates=tuple(filter(None, map(str.strip, users))),
    )  # fmt: skip
