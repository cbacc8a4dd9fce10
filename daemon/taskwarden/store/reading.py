"""Short read-only transactions for those who only look, and whether they can read our schema."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal, TypeAlias

import asyncpg

from taskwarden.database import Connection, Pool
from taskwarden.model.errors import TaskwardenError
from taskwarden.store import schema

SchemaState: TypeAlias = Literal["ready", "missing", "unreadable", "outdated"]

_PLANS = ("enable_seqscan", "enable_hashjoin", "enable_mergejoin")


class TooSlow(TaskwardenError):
    """A query reached its time limit."""


@asynccontextmanager
async def read_only(pool: Pool, seconds: float) -> AsyncIterator[Connection]:
    """One snapshot, in which each statement has this long. Nothing is left set, as a pooler needs."""
    try:
        async with pool.acquire() as connection, connection.transaction(isolation="repeatable_read", readonly=True):
            await connection.execute(
                f"""set local statement_timeout = {round(seconds * 1000)}; set local lock_timeout = '1s';
                    set local idle_in_transaction_session_timeout = '10s'; set local jit = off;
                    set local plan_cache_mode = force_custom_plan; set local work_mem = '64MB'"""
            )
            yield connection
    except asyncpg.QueryCanceledError:
        raise TooSlow(f"The database took more than {seconds:g} s to answer: ask for less.") from None
    except asyncpg.LockNotAvailableError:
        raise TooSlow("A table is locked, as for a change of its schema: try again later.") from None
    except asyncpg.DataError:
        raise TaskwardenError("A filter or cursor holds something that the database cannot compare.") from None


async def go_by_key(connection: Connection) -> None:
    """For the rest of the transaction. The planner overrates a recursive query, and would scan whole tables."""
    await connection.execute("; ".join(f"set local {plan} = off" for plan in _PLANS))


async def schema_state(connection: Connection) -> SchemaState:
    readable = await connection.fetchval(
        """select bool_and(has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select'))
           from pg_namespace n join pg_class c on c.relnamespace = n.oid and relkind = 'r'
           where nspname = 'taskwarden'"""
    )
    if not readable:
        return "missing" if readable is None else "unreadable"
    try:
        await schema.require_current(connection)
    except TaskwardenError:
        return "outdated"
    return "ready"
