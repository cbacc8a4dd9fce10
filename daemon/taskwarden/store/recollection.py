"""Reads back what we decided about tasks."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from taskwarden.database import Connection, Pool
from taskwarden.model.watches import AuditEntry
from taskwarden.store.audit import ENTRY, STANDS


class Recorded(NamedTuple):
    at: datetime
    shadow: bool
    entry: AuditEntry


async def of_task(pool: Pool, task_id: str) -> list[Recorded]:
    rows = await pool.fetch(
        f"select at, shadow, {ENTRY} from taskwarden.audit where task_id = $1 order by serial, position", task_id
    )
    return [Recorded(at, shadow, AuditEntry(*entry)) for at, shadow, *entry in rows]


async def ahead_in_queue(pool: Pool, shadow: bool, task_id: str) -> list[str]:
    """The tasks that would get room before this one, the most urgent first."""
    rows = await pool.fetch(
        """select other.task_id from taskwarden.queue own join taskwarden.queue other using (pool, shadow)
           where own.task_id = $2 and shadow = $1
             and (-other.priority::bigint, coalesce(other.due, 'infinity'), other.created)
               < (-own.priority::bigint, coalesce(own.due, 'infinity'), own.created)
           order by other.priority desc, other.due, other.created""",
        shadow,
        task_id,
    )
    return list(dict.fromkeys(other for (other,) in rows))


async def changes_made(connection: Connection, task_ids: Collection[str]) -> list[tuple[datetime, AuditEntry]]:
    """What we really changed in these tasks, in order."""
    rows = await connection.fetch(
        f"""select at, {ENTRY} from taskwarden.audit change
            where task_id = any($1) and not shadow and action in ('assign', 'set_due', 'set_priority') and {STANDS}
            order by serial, position""",
        task_ids,
    )
    return [(at, AuditEntry(*entry)) for at, *entry in rows]


async def shadow_choices(
    connection: Connection, after: str, limit: int, since: datetime | None, until: datetime | None
) -> tuple[list[Recorded], str | None]:
    """For each of a page of tasks, our first choice in shadow mode, or else our leaving it to wait.

    Also returns the id after which the next page begins.
    """
    last = await connection.fetchval(
        """select max(task_id)
           from (select task_id from taskwarden.audit where task_id > $1 and shadow order by 1 limit $2) page""",
        after,
        limit,
    )
    rows = await connection.fetch(
        f"""select * from (
                select distinct on (task_id) at, {ENTRY} from taskwarden.audit
                where task_id > $1 and task_id <= $2 and shadow and handler = 'allocate'
                  and (action = 'wait' or action = 'assign' and became not like '#%#%')
                order by task_id, action, serial, position) first
            where at >= coalesce($3::timestamptz, '-infinity') and at < coalesce($4::timestamptz, 'infinity')""",
        after,
        last,
        since,
        until,
    )
    return [Recorded(at, True, AuditEntry(*entry)) for at, *entry in rows], last


async def decisions(
    connection: Connection, shadow: bool, ids: Collection[str], most: int
) -> list[tuple[datetime, AuditEntry]]:
    """The latest entries of the audit on these tasks, oldest first."""
    rows = await connection.fetch(
        f"""select at, {ENTRY} from taskwarden.audit
            where task_id = any($2) and shadow = $1 order by serial desc, at desc, position desc limit $3""",
        shadow,
        ids,
        most,
    )
    return [(at, AuditEntry(*entry)) for at, *entry in reversed(rows)]
