"""Calls `decide` so that a task which ends the process, or runs out of time, costs the others little.

Every replica looks at a due task within a second, so none may learn of such a task by dying of it.
"""

import asyncio
import time
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from weakref import WeakKeyDictionary

import structlog

from taskwarden.model.causes import Look
from taskwarden.model.decisions import BY_RESTART, BY_RETRY, BY_SWEEP, BY_TIMER, Arrival, Decision, Snapshot
from taskwarden.model.errors import TaskwardenError
from taskwarden.model.failures import cause_of
from taskwarden.model.tasks import Task
from taskwarden.runtime.chains import MOST_LOSSES, NOT_TRIED, OVERSIGHT, Loss, Oversight
from taskwarden.runtime.child import CannotStart, Child, Ended
from taskwarden.runtime.decide import decide
from taskwarden.runtime.time_limits import interrupting
from taskwarden.site import Site

REMEMBERED_SECONDS = 60.0
STEP_IN_DOUBT_FOR = timedelta(minutes=10)
RESTART_PAUSE = 2.0
_UNASKED = (BY_TIMER, BY_SWEEP, BY_RESTART)  # the origins of a further attempt

log = structlog.get_logger()


class _Memory(NamedTuple):
    """So that a batch which is decided again, as when another replica wrote first, does not pay again."""

    task: Task
    at: datetime
    loss: Loss | None  # None: it is put off
    until: float


class Decider:
    """One batch at a time. The site's own plugins run in a child process; with none, all runs here."""

    def __init__(self, site: Site, *, previews: bool = False) -> None:
        self.child = Child(site) if site.has_own_plugins else None
        self._previews = previews
        self._memories: dict[str, _Memory] = {}
        self._last_lost: dict[tuple[str, str | None], tuple[str, datetime]] = {}  # by process and step
        self._resting_until: datetime | None = None
        self.turn = asyncio.Lock()

    def close(self) -> None:
        if self.child:
            self.child.close()

    def forget(self, task_ids: Iterable[str]) -> None:
        """Once their lot is committed, the next look is a real one."""
        if self._memories:
            for task_id in task_ids:
                self._memories.pop(task_id, None)

    async def decide(
        self, site: Site, snapshot: Snapshot, arrivals: Sequence[Arrival], budget: float | None = None
    ) -> Decision:
        """Raises TaskwardenError if deciding fails and no one task can be blamed."""
        began, ends = time.monotonic(), 0
        self._let_suspects_rest(snapshot, arrivals)
        while True:
            lost = self._recall(snapshot, arrivals)
            try:
                decision, overran = await self._attempt(site, snapshot, arrivals, budget, lost)
                break
            except Ended as ended:
                ends += 1
                task_id = ended.mark.task_id
                log.error("plugin_process_ended", task=task_id, cause=str(ended))
                is_blameless = task_id is None or (task_id in lost and not lost[task_id].in_handler)
                if is_blameless and ends > 1:
                    raise
                if task_id:
                    loss = Loss(str(ended), in_handler=bool(ended.mark.handler))
                    self._lose(snapshot, task_id, loss, ended.untried, all_in_doubt=ends >= MOST_LOSSES)
        for task_id in overran:
            self._lose(snapshot, task_id, Loss(decision.failures[task_id]), decision.undecided)
        if (ends or overran) and not self._previews:
            self._resting_until = snapshot.now + 2 * timedelta(seconds=time.monotonic() - began)
        return decision

    async def _attempt(
        self, site: Site, snapshot: Snapshot, arrivals: Sequence[Arrival], budget: float | None, lost: dict[str, Loss]
    ) -> tuple[Decision, list[str]]:
        while self.child:
            try:
                return await self.child.decide(snapshot, arrivals, budget, lost)
            except CannotStart as error:
                if self._previews:
                    raise
                log.error("plugin_process_unavailable", cause=str(error))  # which is no task's fault
                await asyncio.sleep(RESTART_PAUSE)
        overseen = OVERSIGHT.set(oversight := Oversight(lost))
        try:
            with interrupting():
                return await decide(site, snapshot, arrivals, budget), oversight.overran
        except Exception as error:
            log.exception("deciding_failed")
            raise TaskwardenError(cause_of(error)) from error
        finally:
            OVERSIGHT.reset(overseen)

    def _lose(
        self, snapshot: Snapshot, task_id: str, loss: Loss, untried: Collection[str], *, all_in_doubt: bool = False
    ) -> None:
        """From the second such task of a step on, those of that step which would come after it give way."""
        task = snapshot.tasks[task_id]
        self._remember(snapshot, task, loss)
        step = task.process, task.step
        earlier, at = self._last_lost.get(step, (task_id, snapshot.now))
        self._last_lost[step] = task_id, snapshot.now
        step_in_doubt = earlier != task_id and snapshot.now - at < STEP_IN_DOUBT_FOR
        for other in (snapshot.tasks[other_id] for other_id in untried if other_id not in self._memories):
            if all_in_doubt or (step_in_doubt and (other.process, other.step) == step):
                self._remember(snapshot, other, Loss(NOT_TRIED, in_handler=False) if self._previews else None)

    def _remember(self, snapshot: Snapshot, task: Task, loss: Loss | None) -> None:
        self._memories[task.id] = _Memory(task, snapshot.now, loss, time.monotonic() + REMEMBERED_SECONDS)

    def _recall(self, snapshot: Snapshot, arrivals: Sequence[Arrival]) -> dict[str, Loss]:
        """The batch's tasks that are known to be lost. Those that are put off leave the snapshot."""
        if not self._memories:
            return {}
        now = time.monotonic()
        self._memories = {task_id: memory for task_id, memory in self._memories.items() if memory.until > now}
        known = {
            task_id: memory.loss
            for task_id, memory in self._memories.items()
            if snapshot.tasks.get(task_id) == memory.task and memory.at <= snapshot.now
        }
        # An operator waits to hear how these went.
        asked = {arrival.cause.task_id for arrival in arrivals if arrival.origin == BY_RETRY}
        _put_off(snapshot, {task_id for task_id, loss in known.items() if loss is None} - asked)
        return {task_id: loss for task_id, loss in known.items() if loss}

    def _let_suspects_rest(self, snapshot: Snapshot, arrivals: Sequence[Arrival]) -> None:
        """For as long as the last loss took, so that a pile leaves half of the time to other work."""
        if self._resting_until and snapshot.now < self._resting_until:
            suspects = {
                task.id
                for task in snapshot.tasks.values()
                if (task.process, task.step) in self._last_lost
                and (watch := snapshot.watches.get(task.id))
                and (watch.memo.failure or watch.memo.unreachable_since)
            }
            wanted = {arrival.cause.task_id for arrival in arrivals if arrival.origin not in _UNASKED}
            _put_off(snapshot, suspects - wanted - self._memories.keys())


def _put_off(snapshot: Snapshot, task_ids: Collection[str]) -> None:
    """Like a busy task, each gets a later look and spends no attempt."""
    for task_id in task_ids:
        del snapshot.tasks[task_id]
    snapshot.troubles = {**snapshot.troubles, **dict.fromkeys(task_ids)}


_for_previews: WeakKeyDictionary[Site, Decider] = WeakKeyDictionary()


async def preview(site: Site, snapshot: Snapshot, arrivals: Sequence[Arrival]) -> Decision:
    """The snapshot becomes what would be read after the commit. Allocation never waits for a preview's process."""
    if (decider := _for_previews.get(site)) is None:
        decider = _for_previews[site] = Decider(site, previews=True)
    async with decider.turn:
        decision = await decider.decide(site, snapshot, arrivals)
    (snapshot.apply if decider.child else snapshot.apply_watches)(decision)
    return decision


def looks(task_ids: Iterable[str]) -> list[Arrival]:
    return [Arrival(Look(task_id), "preview") for task_id in task_ids]


def end_previews(site: Site) -> None:
    if decider := _for_previews.pop(site, None):
        decider.close()
