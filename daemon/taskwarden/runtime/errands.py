"""Deciding, where a change goes by REST.

The look that decides it records the intent, and holds back all that it would send. The task then gets no
further look, so it has one errand at a time. The look that finds the answer records the outcome, and either lets
the notices go or takes the first look back.
"""

import uuid
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from taskwarden.model.brake import ALL, NOTIFY, TAKING
from taskwarden.model.cases import NO_RECORD
from taskwarden.model.causes import Look, Order, TimerFired
from taskwarden.model.decisions import Snapshot, TurnKey
from taskwarden.model.errands import CHANNEL, Answer, Request, Trace, Withheld, difference, next_move
from taskwarden.model.intents import Complete, Json, Jump, Reason
from taskwarden.model.notices import Delivery
from taskwarden.model.tasks import Task
from taskwarden.model.watches import AuditEntry, Errand, Memo, Watch
from taskwarden.runtime.context import ChainContext, as_stored
from taskwarden.runtime.ledger import Ledger
from taskwarden.site import Site

_ABOUT_THE_NEW_HOLDER = ("assigned", "escalated")


def objection(site: Site, snapshot: Snapshot, task: Task, person: str) -> Reason | None:
    ctx = ChainContext(site, snapshot, task, None, Look(task.id))
    return ctx.barred(person) or ctx.unfit(person)


class Draft:
    """Follows one task's look, in case it ends in an errand."""

    def __init__(self, site: Site, snapshot: Snapshot, ledger: Ledger, stored: Task, watch: Watch | None) -> None:
        self._site = site
        self._snapshot = snapshot
        self._ledger = ledger
        self._first_delivery = len(ledger.decision.deliveries)
        self._stored = stored
        self._before = watch or Watch(stored.id, holder=stored.holder)
        self._case_state = snapshot.cases[stored.case_id].record.state
        self._turns: dict[TurnKey, Json] = {}
        self._causes: list[TimerFired | Order] = []
        self._finish: Complete | Jump | None = None
        self._handlers: set[str] = set()

    def accept(self, ctx: ChainContext, before: Watch | None) -> Watch:
        turns = {key: self._snapshot.turns.get(key) for key in ctx.turns}
        watch = self._ledger.accept(ctx, before)
        self._turns = turns | self._turns
        self._handlers.update(entry.handler for entry in ctx.audit)
        self._finish = self._finish or ctx.finish
        if not isinstance(ctx.cause, Look):
            self._causes.append(ctx.cause)
        return watch

    def close(self, task: Task, watch: Watch) -> Watch:
        """The watch as it is, if there is nothing to write or SQL will do."""
        stored, snapshot, deliveries = self._stored, self._snapshot, self._ledger.decision.deliveries
        changes = difference(stored, task)
        by_rest = not self._site.settings.engine.by_sql and changes != Withheld()
        if not (by_rest or self._finish or (changes.assignee and task.definition_id in snapshot.listened)):
            return watch
        doubt = objection(self._site, snapshot, task, task.holder) if changes.assignee and task.holder else None
        request = Request(
            task.case_id, stored.rev, task.assignee, task.due, changes, self._finish, doubt.code if doubt else None
        )
        if not any(isinstance(cause, Order) for cause in self._causes):
            taking = [TAKING] if changes.assignee and stored.holder else []
            request = replace(request, brakes=(ALL, *taking, *sorted(self._handlers - {NOTIFY})))
        case_state, memo = snapshot.cases[task.case_id].record.state, self._before.memo
        errand = Errand(
            str(uuid.uuid4()),
            request,
            replace(
                self._before,
                wake_at=None,
                memo=Memo(withheld=memo.withheld, orders=memo.orders, kept_with=memo.kept_with),
            ),
            tuple(deliveries[self._first_delivery :]),
            tuple(self._causes),
            tuple((*key, was, snapshot.turns[key]) for key, was in self._turns.items()),
            None if case_state == self._case_state else (self._case_state, case_state),
        )
        call = Delivery(errand.id, CHANNEL, "call", task.id, None, as_stored(request), snapshot.now)
        deliveries[self._first_delivery :] = [call]
        return replace(watch, wake_at=None, memo=replace(watch.memo, errand=errand))


class Settlement:
    def __init__(self, site: Site, snapshot: Snapshot, ledger: Ledger) -> None:
        self._site = site
        self._snapshot = snapshot
        self._ledger = ledger
        self._decision = ledger.decision

    def answer_to(self, errand: Errand, task_id: str) -> Answer | None:
        snapshot = self._snapshot
        answer = snapshot.answers.get(errand.id)
        if answer or self._site.settings.engine.rest:
            return answer
        move = next_move(errand.request, snapshot.tasks.get(task_id), snapshot.endings.get(task_id), Trace())
        return move if isinstance(move, Answer) else Answer("dropped", Reason("rest_removed"))

    def conclude(self, watch: Watch, errand: Errand, answer: Answer) -> Watch:
        """The watch that the next look starts from."""
        task, request = self._snapshot.tasks.get(watch.task_id), errand.request
        action, reason = "confirm" if answer.outcome == "done" else "abandon", msgspec.json.encode(answer.why).decode()
        self._decision.audit.append(AuditEntry(watch.task_id, request.case_id, "", None, action, None, None, reason))
        self._decision.settled[watch.task_id] = (errand.id, answer.receipt)
        watch = replace(watch, memo=replace(watch.memo, errand=None, withheld=None))
        handed_over = task is not None and task.assignee == request.assignee
        if answer.outcome == "done" or (request.changes.assignee and handed_over and not request.finish):
            self._decision.deliveries += _still_true(errand.deliveries, handed_over)
            return watch
        self._mend_record(watch.task_id, errand, ended=task is None)
        # An engine that refuses one person must not have the whole pool wait for that person's turn.
        if answer.gave_up is None or answer.gave_up[0].kind == "unavailable":
            self._return_turns(errand)
        if answer.outcome == "overtaken":
            return watch
        self._ledger.clear_letter(watch)
        memo = replace(errand.before.memo, deferred=(*errand.causes, *watch.memo.deferred))
        if answer.may_have_released and (pair := request.changes.assignee) and pair[0]:
            memo = replace(memo, withheld=Withheld(assignee=(None, pair[0])))  # so that it is not left with nobody
        return replace(errand.before, case_id=watch.case_id, counted=watch.counted, memo=memo)

    def _return_turns(self, errand: Errand) -> None:
        turns = self._snapshot.turns
        for tenant, pool, was, became in errand.turns:
            if turns.get((tenant, pool)) == became:  # else someone has had a turn since
                turns[tenant, pool] = self._decision.turns[tenant, pool] = was

    def _mend_record(self, task_id: str, errand: Errand, *, ended: bool) -> None:
        """An open task's own look sees to its holder."""
        case_id, changed = errand.request.case_id, errand.request.changes.assignee
        record = before = self._snapshot.records.get(case_id, NO_RECORD)
        if errand.case_state and record.state == errand.case_state[1]:
            record = replace(record, state=errand.case_state[0])
        if ended and changed and (holding := record.holdings.get(task_id)) and holding.assignee == changed[1]:
            holding = replace(holding, assignee=errand.before.holder)
            record = replace(record, holdings=record.holdings | {task_id: holding})
        self._ledger.keep_record(case_id, record, before)


def _still_true(deliveries: Sequence[Delivery], handed_over: bool) -> list[Delivery]:
    return [delivery for delivery in deliveries if handed_over or delivery.kind not in _ABOUT_THE_NEW_HOLDER]
