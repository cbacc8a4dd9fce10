"""Runs `decide` on a snapshot whose clock is moved in memory. Nothing is written."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from taskwarden.model.decisions import Decision, Snapshot
from taskwarden.runtime.decide import decide
from taskwarden.runtime.decider import looks, preview
from taskwarden.site import Site

NEVER = datetime(8000, 1, 1, tzinfo=UTC)
MOST_LOOKS = 5000
ENDINGS = ("complete", "jump")  # the actions after which a task is gone


async def look_at(site: Site, snapshot: Snapshot, moment: datetime, task_ids: Sequence[str]) -> Decision:
    """As `preview`, but always in this process, for a simulation that asks once for each task."""
    _move_to(snapshot, moment, task_ids)
    decision = await decide(site, snapshot, looks(task_ids))
    snapshot.apply_watches(decision)
    return decision


def _move_to(snapshot: Snapshot, moment: datetime, task_ids: Sequence[str]) -> None:
    watches = snapshot.watches
    for task_id in task_ids:
        # A waiting task gets regular looks in case an event was lost, and in memory none is.
        if (watch := watches.get(task_id)) and watch.waiting:
            watches[task_id] = replace(watch, wake_at=NEVER)
    snapshot.now, snapshot.imagined = moment, True


async def foresee(site: Site, snapshot: Snapshot, task_id: str) -> tuple[list[Decision], bool]:
    """Each look that the task gets from now on if nobody touches it, and whether more would follow."""
    snapshot.live_since = dict.fromkeys(site.rule_keys(), snapshot.now) | dict(snapshot.live_since)
    decisions: list[Decision] = []
    moment, watch = snapshot.now, snapshot.watches.get(task_id)
    if watch and watch.memo.errand and watch.memo.errand.request.finish:
        return [], False
    while len(decisions) < MOST_LOOKS:
        _move_to(snapshot, moment, [task_id])
        decisions.append(decision := await preview(site, snapshot, looks([task_id])))
        snapshot.placeholders = {}
        wake = snapshot.watches[task_id].wake_at
        ended = any(entry.task_id == task_id and entry.action in ENDINGS for entry in decision.audit)
        if ended or task_id in decision.failures or not snapshot.may_fire or wake is None or wake >= NEVER:
            return decisions, False
        moment = max(moment, wake)
    return decisions, True
