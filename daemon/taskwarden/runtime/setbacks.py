"""What becomes of a task whose chain did not run or did not succeed: it is busy, missing, gone or failing.

A task with an errand is busy until the engine's answer is known.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from taskwarden.model.cases import NO_RECORD, Holding
from taskwarden.model.causes import Cause, Farewell, Look, Order, TimerFired
from taskwarden.model.decisions import Arrival, Snapshot
from taskwarden.model.failures import Failure, Verdict, cause_of
from taskwarden.model.intents import Reason
from taskwarden.model.people import pool_named
from taskwarden.model.tasks import Ending, Task
from taskwarden.model.watches import AuditEntry, DeadLetter, DeadlineEnd, Memo, Outcome, Watch
from taskwarden.runtime.context import given_by
from taskwarden.runtime.errands import Settlement
from taskwarden.runtime.ledger import Ledger, with_order
from taskwarden.site import BuiltChain, Site

FIRST_RELOOK = timedelta(milliseconds=50)
LONGEST_RELOOK = timedelta(seconds=5)
MISSING_FOR = timedelta(seconds=10)  # how long an event may be ahead of its commit
DEFERRED_AT_MOST = 20
EVENT_BYTES_KEPT = 64 * 1024


class Setbacks:
    def __init__(self, site: Site, snapshot: Snapshot, ledger: Ledger) -> None:
        self._site = site
        self._snapshot = snapshot
        self._ledger = ledger
        self._decision = ledger.decision
        self._now = snapshot.now

    @property
    def _settlement(self) -> Settlement:
        return Settlement(self._site, self._snapshot, self._ledger)

    def out_of_sight(self, task_id: str, arrivals: list[Arrival]) -> None:
        snapshot = self._snapshot
        watch = snapshot.watches.get(task_id) or Watch(task_id)
        causes = [arrival.cause for arrival in arrivals]
        farewell = next((cause.farewell for cause in causes if isinstance(cause, Look) and cause.farewell), None)
        ending = snapshot.endings.get(task_id)
        errand = None if task_id in snapshot.troubles else watch.memo.errand
        if errand and (answer := self._settlement.answer_to(errand, task_id)):
            self._settlement.conclude(watch, errand, answer)
            watch = replace(watch, memo=replace(watch.memo, errand=None))
        kept: Watch | None = None
        if task_id in snapshot.troubles:
            pending = [*watch.memo.deferred, *causes]
            if error := snapshot.troubles[task_id]:
                kept = self.failed(watch, error, arrivals[0], pending)
            else:
                kept = self._later(replace(watch, memo=replace(watch.memo, deferred=to_defer(pending))))
        elif ending or farewell or (watch.case_id and self._missing_for(watch) >= MISSING_FOR):
            self._settle(watch, ending, farewell)
            if watch.memo.errand:  # it is watched until that is answered, but its deadline is settled once
                kept = replace(watch, wake_at=None, deadline=None)
        elif watch.case_id:
            kept = self._await_farewell(watch, watch.case_id)
        elif task_id not in snapshot.outside and self._may_yet_appear(watch, causes):
            kept = self._later(watch)
        if task_id not in snapshot.troubles:
            self._decision.absent.add(task_id)
        if kept is None:
            self._ledger.clear_letter(watch)
        self._ledger.keep_watch(task_id, kept)

    def after_errand(self, task: Task, watch: Watch, arrivals: list[Arrival]) -> Watch | None:
        """The watch that the task's chain starts from, or None if this look ends here."""
        errand, causes = watch.memo.errand, [arrival.cause for arrival in arrivals]
        assert errand
        if (answer := self._settlement.answer_to(errand, task.id)) is None:
            memo = replace(watch.memo, deferred=to_defer([*watch.memo.deferred, *causes]))
            waiting = replace(
                watch, rev=task.rev, assignee=task.assignee, rules=self._site.fingerprint, wake_at=None, memo=memo
            )
            self._ledger.keep_watch(task.id, waiting)
            return None
        watch = self._settlement.conclude(watch, errand, answer)
        if answer.gave_up is None:
            return watch
        watch = replace(watch, memo=replace(watch.memo, errand_failed=True))
        watch = self._put_off(watch, *answer.gave_up, arrivals[0], [*watch.memo.deferred, *causes], task)
        self._ledger.enter(task, task, watch)
        return None

    def _may_yet_appear(self, watch: Watch, causes: list[Cause]) -> bool:
        return self._missing_for(watch) < MISSING_FOR and any(isinstance(cause, Look) for cause in causes)

    def _missing_for(self, watch: Watch) -> timedelta:
        return self._now - (watch.memo.unreachable_since or self._now)

    def _await_farewell(self, watch: Watch, case_id: str) -> Watch:
        """With no history, only the event of a task's end says who held it, and an earlier event may come first."""
        if watch.memo.unreachable_since is None:
            self._decision.stirred_cases.add(case_id)
        self._ledger.clear_letter(watch)
        since = watch.memo.unreachable_since or self._now
        memo = Memo(unreachable_since=since, errand=watch.memo.errand)
        return replace(watch, holder=None, waiting=False, wake_at=since + MISSING_FOR, memo=memo)

    def _later(self, watch: Watch) -> Watch:
        """Each pause is as long as all before it."""
        since = watch.memo.unreachable_since or self._now
        pause = min(max(self._now - since, FIRST_RELOOK), LONGEST_RELOOK)
        return replace(watch, wake_at=self._now + pause, memo=replace(watch.memo, unreachable_since=since))

    def _settle(self, watch: Watch, ending: Ending | None, farewell: Farewell | None) -> None:
        if case_id := watch.case_id or (farewell and farewell.case_id):
            self._decision.stirred_cases.add(case_id)
        if watch.case_id and ending is None and farewell:  # an event about a task that we never saw is no evidence
            self._record_end(watch.case_id, watch.task_id, farewell)
        if watch.deadline and not (watch.held or watch.counted):
            at, outcome = _outcome(watch.deadline, ending, farewell, self._now)
            end = ending or farewell
            last, ended = (end and end.assignee) or watch.holder, (end and end.at) or self._now
            holder = self._ledger.holder_at(at, watch.task_id, last, ended)
            self._decision.outcomes.append(DeadlineEnd(at, watch.task_id, outcome, holder))

    def _record_end(self, case_id: str, task_id: str, farewell: Farewell) -> None:
        record = self._snapshot.records.get(case_id, NO_RECORD)
        holding = record.holdings.get(task_id) or Holding(task_id, None, None, None)
        holding = replace(holding, assignee=farewell.assignee or holding.assignee, cancelled=not farewell.completed)
        self._ledger.keep_record(case_id, replace(record, holdings=record.holdings | {task_id: holding}), record)

    def refused(self, task: Task, watch: Watch | None, order: Order, error: Exception) -> Watch:
        """Whoever gave the order hears of it, so it is no dead letter."""
        reason = msgspec.json.encode(Reason("refused", {"order": order.kind, "cause": cause_of(error)})).decode()
        self._decision.audit.append(AuditEntry(task.id, task.case_id, "", order.actor, "refuse", None, None, reason))
        watch = watch or Watch(task.id)
        return replace(watch, memo=with_order(watch.memo, order))

    def conditions_failed(self, task: Task, watch: Watch, before: Watch | None, causes: dict[str, str]) -> Watch:
        """Each cost only its own rule. That goes on record once, and the doctor lists it for as long as it lasts."""
        for source in causes.keys() - (before.memo.conditions if before else {}).keys():
            reason = msgspec.json.encode(Reason("condition_failed", {"when": source, "cause": causes[source]})).decode()
            self._decision.audit.append(AuditEntry(task.id, task.case_id, "", None, "skip_rule", None, None, reason))
        return replace(watch, memo=replace(watch.memo, conditions=causes))

    def failed(
        self,
        watch: Watch,
        error: Exception,
        arrival: Arrival,
        pending: Iterable[Cause],
        chain: BuiltChain | None = None,
        task: Task | None = None,
    ) -> Watch:
        now, memo = self._now, watch.memo
        failure, verdict = Failure.of(error, now, memo.failure), memo.verdict
        early = verdict is not None and (verdict.retry_at is None or now < verdict.retry_at)
        if verdict and early and failure.attempts > 1:  # a burst of events must not use up the attempts
            failure = replace(failure, attempts=failure.attempts - 1)
        else:
            verdict = (chain or self._site).on_failure.judge(failure, now)
        return self._put_off(watch, failure, verdict, arrival, pending, task)

    def _put_off(
        self,
        watch: Watch,
        failure: Failure,
        verdict: Verdict,
        arrival: Arrival,
        pending: Iterable[Cause],
        task: Task | None,
    ) -> Watch:
        now, memo = self._now, watch.memo
        origin = memo.origin or arrival.origin
        event = arrival.body[:EVENT_BYTES_KEPT] if memo.event is None else memo.event
        if verdict.dead:
            letter = self._ledger.letter_id(watch.task_id)
            self._decision.letters[letter] = DeadLetter(
                letter,
                "task",
                watch.task_id,
                origin,
                event,
                failure.cause,
                failure.attempts,
                verdict.retry_at,
                self._site.settings.shadow,
            )
        self._decision.failures[watch.task_id] = failure.cause
        memo = replace(memo, deferred=to_defer(pending), failure=failure, verdict=verdict, origin=origin, event=event)
        wakes = [when for when in (verdict.retry_at, watch.wake_at) if when and when > now]
        watch = replace(watch, wake_at=min(wakes, default=None), memo=replace(memo, unreachable_since=None, place=None))
        return watch if task is None else replace(as_seen(watch, task), rules=self._site.fingerprint)


def as_seen(watch: Watch, task: Task) -> Watch:
    """What is learnt of a task even though its chain had no effect."""
    of_holder, of_owner = given_by(watch, task)
    return replace(
        watch,
        rev=task.rev,
        case_id=task.case_id,
        holder=task.holder,
        given_by=of_holder,
        had_placeholder=watch.had_placeholder or pool_named(task.assignee) is not None,
        memo=replace(watch.memo, owner_given_by=of_owner),
    )


def to_defer(causes: Iterable[Cause]) -> tuple[TimerFired | Order, ...]:
    kept: list[TimerFired | Order] = []
    for cause in causes:
        if not isinstance(cause, Look) and cause not in kept and len(kept) < DEFERRED_AT_MOST:
            kept.append(cause)
    return tuple(kept)


def _outcome(
    deadline: datetime, ending: Ending | None, farewell: Farewell | None, now: datetime
) -> tuple[datetime, Outcome]:
    end = ending or farewell
    if ending and ending.due:  # it may have moved since our last look
        deadline = ending.due
    if end is None or (end.at is None and now > deadline):
        return now, "unknown"
    at = end.at or now
    if at > deadline:
        return deadline, "timeout"
    return at, "met" if end.completed else "cancelled"
