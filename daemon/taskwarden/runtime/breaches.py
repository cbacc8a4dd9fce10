"""Puts on record the breaches of four eyes that people or a model make, and tells of an applicant who approves."""

from datetime import datetime

from taskwarden.model.brake import NOTIFY
from taskwarden.model.cases import Breach
from taskwarden.model.causes import Look
from taskwarden.model.decisions import Snapshot
from taskwarden.model.four_eyes import BREACHES_LIVE
from taskwarden.model.hands import APPLICANT, STARTER
from taskwarden.model.intents import Json, Reason
from taskwarden.model.notices import Notice
from taskwarden.model.tasks import Task
from taskwarden.model.watches import Watch
from taskwarden.runtime.context import ChainContext
from taskwarden.runtime.ledger import Ledger
from taskwarden.site import Site

RECORDER = "four_eyes"  # in the audit, in place of a handler


class Breaches:
    """It works beside the chains, so that neither a pause nor a failing handler can hide a breach."""

    def __init__(self, site: Site, snapshot: Snapshot, ledger: Ledger) -> None:
        self._site = site
        self._snapshot = snapshot
        self._ledger = ledger

    async def judge_past(self) -> None:
        past = self._snapshot.past
        tasks = {task_id: task for task_id, (task, _) in past.items()}
        for case_id in dict.fromkeys(task.case_id for task in tasks.values()):
            for task, person, why in self._ledger.hands(case_id).past_breaches(tasks):
                if (task.id, person) not in self._snapshot.breaches:
                    await self._record(task, person, why, made_by=past[task.id][1])

    async def judge_open(self, task: Task, holder: str, watch: Watch | None) -> None:
        known, hands = self._snapshot.breaches, self._ledger.hands(task.case_id)
        if (task.id, holder) in known:
            return
        seen_with_holder = watch is not None and watch.holder == holder
        we_chose = seen_with_holder and watch is not None and watch.given_by is not None
        # Of a pair, one is the breach: not the task that we gave out, and not a second one.
        why = hands.breach(
            holder, task, but=lambda other: (other.task_id, holder) in known or (we_chose and other.is_open)
        )
        if why:
            changed_hands = watch is not None and watch.case_id is not None and not seen_with_holder
            await self._record(task, holder, why, made_by=self._snapshot.now if changed_hands else task.created)

    async def _record(self, task: Task, person: str, why: Reason, *, made_by: datetime) -> None:
        snapshot, decision = self._snapshot, self._ledger.decision
        told = why in (STARTER, APPLICANT) and made_by >= snapshot.live_since.get(BREACHES_LIVE, snapshot.now)
        breach = Breach(task.case_id, task.id, person, task.process, task.step, why.code, told)
        snapshot.breaches[task.id, person] = breach
        decision.breaches.append(breach)
        ctx = ChainContext(self._site, snapshot, task, None, Look(task.id), self._ledger.hands(task.case_id))
        ctx.handler = RECORDER
        ctx.note("breach", Reason("breach", {"holder": person, "why": why, "administrators": told}))
        if told:
            ctx.tell_administrators(Notice("breach", None, {"holder": person} | self._waits_for_digest(task)))
            if notify := self._site.handlers.get(NOTIFY):
                await notify.handle(ctx)
        self._ledger.accept_words(ctx)

    def _waits_for_digest(self, task: Task) -> dict[str, Json]:
        """Only a step's first of the day goes at once."""
        step, today = (task.process, task.step), self._snapshot.now.astimezone(self._site.zone).date()
        if self._snapshot.breach_told_on.get(step) == today:
            return {"in_digest": True}
        self._snapshot.breach_told_on[step] = self._ledger.decision.breach_told_on[step] = today
        return {}
