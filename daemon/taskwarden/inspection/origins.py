"""How past tasks began: the pool that each asked for, who got it first, and what we changed in it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from taskwarden.database import Connection
from taskwarden.engine.trails import TrailReader
from taskwarden.model.people import Pool, pool_named
from taskwarden.model.tasks import Task, Trail
from taskwarden.model.watches import AuditEntry
from taskwarden.store import recollection


class Origin(NamedTuple):
    pool: Pool | None
    person: str | None
    given_at: datetime | None
    our_changes: Sequence[AuditEntry]


async def read_origins(connection: Connection, reader: TrailReader, tasks: Collection[Task]) -> dict[str, Origin]:
    ids = [task.id for task in tasks]
    trails = await reader.read(connection, ids)
    changes: defaultdict[str, list[AuditEntry]] = defaultdict(list)
    for at, entry in await recollection.changes_made(connection, ids):
        changes[entry.task_id].append(entry)
        if entry.action == "assign":
            steps = ((entry.was, None), (entry.became, at))
            trails.setdefault(entry.task_id, []).extend((who, since) for who, since in steps if who)
    return {task.id: _origin(task, trails.get(task.id, []), changes.get(task.id, ())) for task in tasks}


def _origin(task: Task, trail: Trail, changes: Sequence[AuditEntry]) -> Origin:
    pool = pool_named(trail[0][0]) if trail else task.waits_for
    for assignee, since in trail:
        if not pool_named(assignee):
            return Origin(pool, assignee, since, changes)
    return Origin(pool, task.holder, None, changes)


def applicants(task: Task, variables: Mapping[str, Mapping[str, Any]], names: Sequence[str]) -> tuple[str, ...]:
    """`variables` are by instance."""
    scopes = (variables.get(instance, {}) for instance in {task.instance_id, task.case_id})
    return tuple(str(scope[name]) for scope in scopes for name in names if name in scope)
