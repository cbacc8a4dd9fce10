"""Puts on record the breaches of four eyes that people or a model make, and tells of an applicant who approves."""

from datetime import datetime

from taskwarden.model.brake import NOTIFY
from taskwarden.model.cases import Breach, Holding, breach_key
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


class Breaches:
    """It works beside the chains, so that neither a pause nor a failing handler can hide a breach."""

    def __init__(self, site: Site, snapshot: Snapshot, ledger: Ledger) -> None:
        self._site = site
        self._snapshot = snapshot
        self._ledger = ledger
        self._audit_before_look = 0

    async def judge_past(self) -> None:
        past = self._snapshot.past
        tasks = {task_id: task for task_id, (task, _) in past.items()}
        known = self._snapshot.breaches

        def was_in_order(other: Holding, person: str) -> bool:
            return other.task_id not in tasks and breach_key(other.task_id, person) not in known

        for case_id in dict.fromkeys(task.case_id for task in tasks.values()):
            for task, person, why in self._ledger.hands(case_id).past_breaches(tasks, was_in_order):
                if breach_key(task.id, person) not in known:
                    await self._record(task, self._note(task, person, why, made_by=past[task.id][1]), why)

    def find_open(self, task: Task) -> Reason | None:
        """Before the task's look, in which handlers then see the breach. `record_open` follows that look."""
        snapshot, holder = self._snapshot, task.holder
        known, watch = snapshot.breaches, snapshot.watches.get(task.id)
        if holder is None or (watch and watch.memo.errand) or breach_key(task.id, holder) in known:
            return None
        seen_with_holder = watch is not None and watch.holder == holder
        we_chose = seen_with_holder and watch is not None and watch.given_by is not None
        # Of a pair, one is the breach: not the task that we gave out, and not a second one.
        why = self._ledger.hands(task.case_id).breach(
            holder, task, but=lambda other: breach_key(other.task_id, holder) in known or (we_chose and other.is_open)
        )
        if why:
            changed_hands = watch is not None and watch.case_id is not None and not seen_with_holder
            self._note(task, holder, why, made_by=snapshot.now if changed_hands else task.created)
            self._audit_before_look = len(self._ledger.decision.audit)
        return why

    async def record_open(self, task: Task, why: Reason) -> None:
        """A route that replaces the application's choice is there to keep this from happening, and has done so."""
        key, audit = breach_key(task.id, task.holder or ""), self._ledger.decision.audit
        look = audit[self._audit_before_look :]
        moves = [entry for entry in look if entry.action == "assign"]
        if moves and "route" in reason_of(moves[0]).facts:
            del self._snapshot.breaches[key]
            return
        del audit[self._audit_before_look :]
        await self._record(task, self._snapshot.breaches[key], why, moves[-1].became if moves else None)
        audit += look

    def _note(self, task: Task, person: str, why: Reason, *, made_by: datetime) -> Breach:
        snapshot = self._snapshot
        told = why in (STARTER, APPLICANT) and made_by >= snapshot.live_since.get(BREACHES_LIVE, snapshot.now)
        breach = Breach(task.case_id, task.id, person, task.process, task.step, why.code, told)
        return snapshot.breaches.setdefault(breach_key(task.id, person), breach)

    async def _record(self, task: Task, breach: Breach, why: Reason, moved_to: str | None = None) -> None:
        self._ledger.decision.breaches.append(breach)
        ctx = ChainContext(self._site, self._snapshot, task, None, Look(task.id), self._ledger.hands(task.case_id))
        ctx.handler = RECORDER
        ctx.note("breach", Reason("breach", {"holder": breach.person, "why": why, "administrators": breach.told}))
        if breach.told:
            facts = {"holder": breach.person} | ({"to": moved_to} if moved_to else {}) | self._waits_for_digest(task)
            ctx.tell_administrators(Notice("breach", None, facts))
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
