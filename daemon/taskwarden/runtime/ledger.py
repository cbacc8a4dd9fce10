"""Gathers the results of a batch's chains into one decision."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from taskwarden.model.cases import Case, CaseRecord, Holding
from taskwarden.model.causes import Order
from taskwarden.model.decisions import Decision, Snapshot, TaskChange
from taskwarden.model.errands import Withheld, difference
from taskwarden.model.hands import Hands
from taskwarden.model.people import person_named, pool_named
from taskwarden.model.tasks import FIRST_REVISION, Task
from taskwarden.model.watches import NO_MEMO, UNSEEN, DeadlineEnd, Memo, Place, Watch, letter_id
from taskwarden.model.workloads import IDLE, Workload
from taskwarden.runtime.context import ChainContext, as_stored, hands_of
from taskwarden.site import Site

SOONEST_WAKE = timedelta(milliseconds=100)  # a handler that always asks for the past must not spin
WAITING_RELOOK = timedelta(hours=1)  # in case the event that would have freed someone was lost
ORDERS_REMEMBERED = 20
STILL_IN_PLACE = timedelta(seconds=2)  # so soon after a deadline, a task is where it was then
_UNWATCHED = Watch("")


def as_intended(task: Task, watch: Watch) -> Task:
    """The task as handlers see it: with the pool that it came from, and with our withheld changes."""
    if withheld := watch.memo.withheld:
        for name in Withheld.__struct_fields__:
            if (pair := getattr(withheld, name)) and pair[0] == getattr(task, name):
                task = replace(task, **{name: pair[1]})
    pool = task.waits_for or pool_named(watch.pool)
    if watch.memo.kept_with == (task.assignee or ""):
        return replace(task, pool=pool, handed_to_pool=True)
    return task if pool == task.pool else replace(task, pool=pool)


def with_order(memo: Memo, order: Order) -> Memo:
    return replace(memo, orders=(*memo.orders, order.id)[-ORDERS_REMEMBERED:])


class Ledger:
    def __init__(self, site: Site, snapshot: Snapshot) -> None:
        self.decision = Decision(snapshot.now)
        self._site = site
        self._snapshot = snapshot
        self._hands: dict[str, Hands] = {}  # by case
        self._recorded: dict[str, dict[str, Holding]] = {}  # by case: the open tasks that were looked at
        self._shadow = site.settings.shadow
        self._rules = site.fingerprint
        self._has_queues = site.needs_queues
        self._freed: dict[str, set[str]] = {}  # by case: the tasks that this batch took from someone

    def hands(self, case_id: str) -> Hands:
        """Ask only once the batch's ended tasks are settled."""
        if (hands := self._hands.get(case_id)) is None:
            hands = self._hands[case_id] = hands_of(self._site, self._snapshot, case_id)
        return hands

    def accept_words(self, ctx: ChainContext) -> None:
        self.decision.audit += ctx.audit
        self.decision.notices += ctx.notices
        if not self._shadow:
            self.decision.deliveries += ctx.deliveries

    def accept(self, ctx: ChainContext, before: Watch | None) -> Watch:
        """Keep what a chain asked for. What can fail comes first, so that a failure keeps nothing."""
        decision, task = self.decision, ctx.task
        state = ctx.stored_state()
        if ctx.case_states is not None:
            states = as_stored({handler: state for handler, state in ctx.case_states.items() if state})
            self.keep_record(task.case_id, replace(ctx.case.record, state=states), ctx.case.record)
        self.accept_words(ctx)
        if ctx.turns:
            decision.turns |= ctx.turns
            self._snapshot.turns |= ctx.turns
        if not self._shadow:
            decision.sql += ctx.sql

        memo, counted = NO_MEMO, False
        if before is not None:
            counted = before.counted
            if before.memo is not NO_MEMO:
                memo = Memo(orders=before.memo.orders)
                self.clear_letter(before)
        if type(ctx.cause) is Order:
            memo = with_order(memo, ctx.cause)
        if ctx.lasting_bars and task.waits_for:
            memo = replace(memo, bars=ctx.lasting_bars)
        if task.handed_to_pool:
            memo = replace(memo, kept_with=task.assignee or "")
        if ctx.owner_given_by:
            memo = replace(memo, owner_given_by=ctx.owner_given_by)
        if ctx.room:
            memo = replace(memo, place=Place(*ctx.room, task.priority, task.due, task.created))
        if ctx.deadline and not (ctx.held or counted):
            if counted := ctx.may_fire and ctx.deadline <= ctx.now:
                acting = ctx.in_case.acting_instead()
                holder = acting[0] if acting else self.holder_at(ctx.deadline, task.id, ctx.at_first.assignee, ctx.now)
                decision.outcomes.append(DeadlineEnd(ctx.deadline, task.id, "timeout", holder))
            else:
                ctx.wake_at(ctx.deadline)
        return Watch(
            task.id, task.rev, self._rules, task.case_id, task.pool and str(task.pool), task.holder, ctx.waiting,
            self._wake(ctx, before), ctx.deadline, ctx.held, counted, state, ctx.given_by, None,
            ctx.had_placeholder, memo,
        )  # fmt: skip

    def holder_at(self, moment: datetime, task_id: str, last: str | None, last_at: datetime) -> str | None:
        """Who had the task then, given that `last` had it at `last_at`."""
        trail = self._snapshot.trails.get(task_id, ())
        if dated := [person for person, since in trail if since and since <= moment]:
            return dated[-1]
        seen = self._snapshot.watches.get(task_id)
        return seen.holder if seen and seen.case_id and last_at - moment > STILL_IN_PLACE else person_named(last)

    def _wake(self, ctx: ChainContext, before: Watch | None) -> datetime | None:
        if ctx.waiting:
            armed = before.wake_at if before and before.waiting else None
            ctx.wake_at(armed if armed and armed > ctx.now else ctx.now + WAITING_RELOOK)
        if ctx.wake and ctx.wake <= ctx.now and ctx.may_fire:
            return ctx.now + SOONEST_WAKE
        return ctx.wake

    def enter(self, stored: Task, task: Task, watch: Watch) -> None:
        """Close a task's account: `stored` is what the engine has, `task` what it should have."""
        snapshot = self._snapshot
        case, seen = snapshot.cases[task.case_id], snapshot.watches.get(task.id)
        reassigned, withheld = task.assignee != stored.assignee, self._shadow or watch.memo.errand is not None
        known = (seen.rev, seen.assignee) if seen and seen.rev != UNSEEN else (FIRST_REVISION, stored.assignee)
        if (stored.rev, stored.assignee) != known:
            self.decision.stirred_cases.add(case.id)
        if (had := seen.holder if seen else stored.holder) and had != task.holder:
            self._freed.setdefault(case.id, set()).add(task.id)
        if reassigned or task.due != stored.due or task.priority != stored.priority:
            if withheld:
                watch = replace(watch, memo=replace(watch.memo, withheld=difference(stored, task)))
            else:
                task = replace(task, rev=stored.rev + 1)
                guarded = (
                    reassigned
                    and watch.holder
                    and not self._site.four_eyes.is_lifted(task.process, task.step, task.tenant)
                )
                guard = case if guarded else None
                self.decision.changes.append(TaskChange(stored, task, guard))
                snapshot.apply_change(task)
                stored = task
        self._record_holder(case, task, only_intended=reassigned and withheld)
        self.keep_watch(task.id, replace(watch, rev=stored.rev, assignee=stored.assignee))

    def _record_holder(self, case: Case, task: Task, *, only_intended: bool) -> None:
        hands, former = self.hands(case.id), case.record.holdings.get(task.id)
        presumed = former.presumed if former else ()
        if not case.has_history and former and (had := former.holder) not in (None, task.holder, *presumed):
            # Their link stays. Unexplained, it would bar them from this very task.
            presumed += (had,) if had and any(link.person == had for link in case.participants) else ()
        ours = replace(
            hands.holdings[task.id],
            assignee=task.holder,
            is_open=False,
            in_shadow=only_intended and self._shadow,
            in_history=not (only_intended or task.id in case.unrecorded),
            presumed=presumed,
        )
        self._recorded.setdefault(case.id, {})[task.id] = ours
        hands.record(ours)

    def _keep_holdings(self) -> None:
        for case_id in self._snapshot.cases_with_news:
            self.hands(case_id)
        for case_id, hands in self._hands.items():
            if (case := hands.case).is_running:
                ended = {task_id: holding for task_id, holding in hands.holdings.items() if not holding.is_open}
                holdings = case.record.holdings | ended | self._recorded.get(case_id, {})
                self.keep_record(case_id, CaseRecord(holdings, case.record.state), case.record)

    def keep_record(self, case_id: str, record: CaseRecord, before: CaseRecord) -> None:
        if record != before:
            self.decision.records[case_id] = record
            self._snapshot.apply_record(case_id, record)

    def keep_watch(self, task_id: str, watch: Watch | None) -> None:
        before = self._snapshot.watches.get(task_id)
        if watch == before:
            return
        self.decision.watches[task_id] = watch
        before, after = before or _UNWATCHED, watch or _UNWATCHED
        if before.memo.place != after.memo.place:
            self.decision.places[task_id] = after.memo.place
        if before.holder != after.holder:
            if before.holder:
                self._add_load(before.holder, Workload(-1))
            if after.holder:
                given = self._snapshot.workloads.given_so_far + 1 if after.given_by else 0
                self._add_load(after.holder, Workload(1, given))

    def _add_load(self, person: str, change: Workload) -> None:
        self._snapshot.workloads.add(person, change)
        self.decision.workloads[person] = self.decision.workloads.get(person, IDLE).plus(change)

    def _note_spare_room(self) -> None:
        """Room that the heads of the queues did not take may suit a task further back."""
        snapshot, spare = self._snapshot, self.decision.spare_room
        for person, change in self.decision.workloads.items():
            if change.open < 0 and not snapshot.directory.absence(person, snapshot.now):
                load = snapshot.workloads.of(person).open
                for pool in map(str, snapshot.directory.pools_served_by(person)):
                    spare[pool] = min(load, spare.get(pool, load))

    def letter_id(self, task_id: str) -> str:
        return letter_id("task", task_id, self._shadow)

    def clear_letter(self, watch: Watch) -> None:
        if watch.memo.failure:
            self.decision.cleared_letters.add(self.letter_id(watch.task_id))

    def close(self) -> Decision:
        decision = self.decision
        self._keep_holdings()
        decision.cleared_letters -= decision.letters.keys()
        decision.stirred_cases.update(self._freed)
        if self._has_queues:
            self._note_spare_room()
        if self._freed:
            for task_id, watch in decision.watches.items():
                if watch and watch.waiting and self._freed.get(watch.case_id or "", set()) - {task_id}:
                    decision.watches[task_id] = replace(watch, wake_at=decision.now)
        return decision
