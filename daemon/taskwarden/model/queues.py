"""Tasks that wait for room.

A batch takes with it the heads of every queue that it could bear on, and the waiting tasks of a batch are
decided most urgent first. So room goes at once to the right task, and a newcomer does not jump the queue.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime

from taskwarden.model.decisions import Snapshot
from taskwarden.model.people import Pool
from taskwarden.model.tasks import Task
from taskwarden.model.watches import Watch

SPARE_HEADS = 4  # in case whoever has room may not take the first
_NEVER = datetime.max.replace(tzinfo=UTC)


def urgency(task: Task) -> tuple[int, datetime, datetime]:
    return -task.priority, task.due or _NEVER, task.created


def precedence(task: Task | None, watch: Watch | None = None) -> tuple[object, ...]:
    """Tasks that have ended or are held come first, as they may make room."""
    return () if task is None or (task.holder and not (watch and watch.waiting)) else urgency(task)


def heads_wanted(snapshot: Snapshot, task_ids: Iterable[str]) -> dict[str, int]:
    """By pool: how many of its queue could get room, or lose it, through a look at these tasks."""
    wanted: Counter[Pool] = Counter()
    for task_id in task_ids:
        task, watch = snapshot.tasks.get(task_id), snapshot.watches.get(task_id)
        if watch and watch.holder:
            wanted.update(snapshot.directory.pools_served_by(watch.holder))
        if task and (pool := task.waits_for):
            wanted.update(snapshot.directory.parts_of(pool))
    return {str(pool): count + SPARE_HEADS for pool, count in wanted.items()}
