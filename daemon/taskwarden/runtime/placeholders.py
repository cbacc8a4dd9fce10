"""In shadow mode, finds the pool of a task that the site's present way has already given to someone."""

from collections.abc import Sequence
from typing import Any

import msgspec

from taskwarden.database import Connection
from taskwarden.engine.trails import TrailReader
from taskwarden.model.decisions import Arrival, Snapshot
from taskwarden.model.events import could_be_id
from taskwarden.model.people import Pool, pool_named


class _Event(msgspec.Struct):
    assignee: Any = None
    entity: Any = None


async def recover_placeholders(
    connection: Connection, reader: TrailReader, snapshot: Snapshot, arrivals: Sequence[Arrival]
) -> dict[str, Pool]:
    watches = snapshot.watches
    unknown = {
        id_ for id_, task in snapshot.tasks.items() if task.holder and not (id_ in watches and watches[id_].pool)
    }
    earlier = [(a.cause.task_id, _assignee_in(a.body)) for a in arrivals if a.body and a.cause.task_id in unknown]
    if unknown:
        trails = await reader.read(connection, unknown)
        earlier += ((task_id, assignee) for task_id, trail in trails.items() for assignee, _ in trail)
    return {task_id: pool for task_id, assignee in reversed(earlier) if (pool := pool_named(assignee))}


def _assignee_in(body: bytes) -> str | None:
    try:
        event = msgspec.json.decode(body, type=_Event)
    except (ValueError, RecursionError):
        return None
    assignee = event.entity.get("assignee") if isinstance(event.entity, dict) else event.assignee
    return assignee if isinstance(assignee, str) and could_be_id(assignee) else None
