"""Puts on record the breaches of four eyes that people or a model make, and tells of an applicant who approves."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from functools import partial

import structlog

from taskwarden.model.brake import NOTIFY
from taskwarden.model.cases import Breach, Case, Holding
from taskwarden.model.causes import Look
from taskwarden.model.decisions import Snapshot
from taskwarden.model.four_eyes import BREACHES_LIVE
from taskwarden.model.hands import APPLICANT, STARTER
from taskwarden.model.intents import Json, Reason
from taskwarden.model.notices import Notice
from taskwarden.model.tasks import Task
from taskwarden.model.wording import reason_of
from taskwarden.runtime.context import ChainContext
from taskwarden.runtime.ledger import Ledger
from taskwarden.site import Site

RECORDER = "four_eyes"  # in the audit, in place of a handler

log = structlog.get_logger()


class Breaches:
    """It works beside the chains, so that neither a pause nor a failing handler can hide a breach."""

    def __init__(self, site: Site, snapshot: Snapshot, ledger: Ledger) -> None:
        self._site = site
        self._snapshot = snapshot
        self._ledger = ledger

    async def judge_past(self) -> None:
        snapshot = self._snapshot
        tasks = {task_id: task for task_id, (task, _) in snapshot.past.items()}
        for case_id in dict.fromkeys(task.case_id for task in tasks.values()):
            was_in_order = partial(self._was_in_order, snapshot.cases[case_id])
            for task, person, why in self._ledger.hands(case_id).past_breaches(tasks, was_in_order, snapshot.breach):
                if not snapshot.breach(task.id, person):
                    await self._record(task, self._note(task, person, why, made_by=snapshot.past[task.id][1]), why)

    def _was_in_order(self, case: Case, other: Holding, person: str) -> bool:
        """Whether we have seen the other task before, and found nothing against this person's having it."""
        seen_before = other.task_id in case.record.holdings and other.task_id not in self._snapshot.past
        return seen_before and not self._snapshot.breach(other.task_id, person)

    @asynccontextmanager
    async def around_look(self, task: Task, holder: str, why: Reason) -> AsyncIterator[None]:
        """The look's handlers see the breach, and the notice can say what they did about it."""
        snapshot, audit = self._snapshot, self._ledger.decision.audit
        watch = snapshot.watches.get(task.id)
        changed_hands = watch is not None and watch.case_id is not None and watch.holder != holder
        breach = self._note(task, holder, why, made_by=snapshot.now if changed_hands else task.created)
        before = len(audit)
        yield
        look = audit[before:]
        moves = [entry for entry in look if entry.action == "assign"]
        if moves and "route" in reason_of(moves[0]).facts:  # it replaces the application's choice to prevent just this
            del snapshot.breaches[task.id, snapshot.directory.identity(holder)]
            return
        del audit[before:]
        await self._record(task, breach, why, moves[-1].became if moves else None)
        audit += look

    def find_open(self, task: Task, holder: str) -> Reason | None:
        """Why the holder should not have the task, if that is news."""
        snapshot, watch = self._snapshot, self._snapshot.watches.get(task.id)
        errand = watch.memo.errand if watch else None
        awaits_answer = errand and errand.id not in snapshot.answers and self._site.settings.engine.rest
        if awaits_answer or snapshot.breach(task.id, holder):  # the answer brings another look
            return None
        we_chose = watch is not None and watch.holder == holder and watch.given_by is not None
        # Of a pair, one is the breach: not the task that we gave out, and not a second one.
        return self._ledger.hands(task.case_id).breach(
            holder, task, but=lambda other: (we_chose and other.is_open) or bool(snapshot.breach(other.task_id, holder))
        )

    def _note(self, task: Task, person: str, why: Reason, *, made_by: datetime) -> Breach:
        snapshot = self._snapshot
        told = why in (STARTER, APPLICANT) and made_by >= snapshot.live_since.get(BREACHES_LIVE, snapshot.now)
        snapshot.add_breach(breach := Breach(task.case_id, task.id, person, task.process, task.step, why.code, told))
        return breach

    async def _record(self, task: Task, breach: Breach, why: Reason, moved_to: str | None = None) -> None:
        self._ledger.decision.breaches.append(breach)
        ctx = ChainContext(self._site, self._snapshot, task, None, Look(task.id), self._ledger.hands(task.case_id))
        ctx.handler = RECORDER
        ctx.note("breach", Reason("breach", {"holder": breach.person, "why": why, "administrators": breach.told}))
        if breach.told:
            facts = {"holder": breach.person} | ({"to": moved_to} if moved_to else {}) | self._waits_for_digest(task)
            ctx.tell_administrators(Notice("breach", None, facts))
            if notify := self._site.handlers.get(NOTIFY):
                try:
                    await notify.handle(ctx)
                except Exception:
                    log.exception("handler_failed", handler=NOTIFY, task=task.id)
        self._ledger.accept_words(ctx)

    def _waits_for_digest(self, task: Task) -> dict[str, Json]:
        """Only a step's first of the day goes at once."""
        step, today = (task.process, task.step), self._snapshot.now.astimezone(self._site.zone).date()
        if self._snapshot.breach_told_on.get(step) == today:
            return {"in_digest": True}
        self._snapshot.breach_told_on[step] = self._ledger.decision.breach_told_on[step] = today
        return {}
