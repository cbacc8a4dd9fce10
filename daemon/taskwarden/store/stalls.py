"""Finds and ends the transactions of a replica that has frozen.

PostgreSQL does not count a transaction as idle between preparing a statement and running it, or while it sends a
result, so no timeout of its own would end one there.
"""

from collections.abc import Collection
from datetime import datetime
from typing import TypeAlias

import asyncpg

from taskwarden.database import COMMAND_SECONDS, SIGNATURE, Pool
from taskwarden.model.errors import Rejected
from taskwarden.store.schema import MIGRATION_LOCK

Stall: TypeAlias = tuple[int, datetime]  # a backend, and when its statement began

# A large result may flow slowly, but none of our clients waits longer than COMMAND_SECONDS for one.
# A migration is known by its advisory lock.
_STALLED = f"""
    from pg_stat_activity a
    where usename = session_user and datname = current_database() and starts_with(query, '{SIGNATURE}')
      and state = 'active' and wait_event in ('ClientRead', 'ClientWrite')
      and state_change < now() - make_interval(secs => case wait_event when 'ClientRead' then $1::float else $2 end)
      and query !~ 'pg_advisory' and not exists (
          select from pg_locks where pid = a.pid and locktype = 'advisory' and classid = {MIGRATION_LOCK >> 32})"""


async def find(pool: Pool, seconds: float) -> set[Stall]:
    rows = await pool.fetch(f"select pid, state_change {_STALLED}", seconds, COMMAND_SECONDS)
    return {(pid, since) for pid, since in rows}


async def end(pool: Pool, seconds: float, stalls: Collection[Stall]) -> list[int]:
    """Those that have moved on since are left alone."""
    try:
        rows = await pool.fetch(
            f"""select pid, pg_terminate_backend(pid) {_STALLED}
                and (pid, state_change) in (select * from unnest($3::int[], $4::timestamptz[]))""",
            seconds,
            COMMAND_SECONDS,
            *zip(*stalls, strict=True),
        )
    except asyncpg.InsufficientPrivilegeError:
        raise Rejected("Our database role may not call pg_terminate_backend.") from None
    return [pid for pid, ended in rows if ended]
