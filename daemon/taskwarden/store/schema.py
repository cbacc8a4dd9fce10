"""Creates and upgrades our schema, from numbered SQL files."""

from importlib.resources import files

import asyncpg

from taskwarden.database import Connection, Pool
from taskwarden.model.errors import TaskwardenError

MIGRATION_LOCK = 0x7461736B77617264  # "taskward"
MIGRATION_SECONDS = 24 * 3600  # an index on years of audit takes far longer than our other statements may


def _migrations() -> list[tuple[int, str]]:
    scripts = files("taskwarden.store").joinpath("migrations").iterdir()
    return sorted((int(script.name[:3]), script.read_text(encoding="utf-8")) for script in scripts)


async def _version(connection: Connection | Pool) -> int:
    if await connection.fetchval("select to_regclass('taskwarden.migration')") is None:
        return 0
    version: int = await connection.fetchval("select max(version) from taskwarden.migration")
    if version > (known := _migrations()[-1][0]):
        raise TaskwardenError(
            f"Taskwarden's schema is at version {version}, and this release knows only {known}: upgrade it."
        )
    return version


async def migrate(pool: Pool) -> list[int]:
    """Apply what is missing, all or nothing, and return its numbers. Safe from several replicas at once."""
    # Whatever the server's default, a replica that waited for the lock must see what the other one did.
    async with pool.acquire() as connection, connection.transaction(isolation="read_committed"):
        await connection.execute("select pg_advisory_xact_lock($1)", MIGRATION_LOCK, timeout=MIGRATION_SECONDS)
        if (version := await _version(connection)) == 0:
            await _create_schema(connection)
        missing = [(number, script) for number, script in _migrations() if number > version]
        for number, script in missing:
            await connection.execute(script, timeout=MIGRATION_SECONDS)
            await connection.execute("insert into taskwarden.migration values ($1)", number)
    return [number for number, _ in missing]


async def _create_schema(connection: Connection) -> None:
    role = await connection.fetchval("select quote_ident(current_user)")
    try:
        # IF NOT EXISTS would still ask for the right to create schemas.
        if not await connection.fetchval("select exists (select from pg_namespace where nspname = 'taskwarden')"):
            await connection.execute("create schema taskwarden")
        await connection.execute(
            "create table taskwarden.migration (version integer primary key, at timestamptz default now())"
        )
    except asyncpg.InsufficientPrivilegeError:
        raise TaskwardenError(
            f"The role {role} may not create Taskwarden's schema:"
            f" have an administrator run `create schema taskwarden authorization {role};`."
        ) from None


async def require_current(connection: Connection | Pool) -> None:
    version = await _version(connection)
    if version < _migrations()[-1][0]:
        state = "is out of date" if version else "is missing"
        raise TaskwardenError(f"Taskwarden's own schema {state}: run `taskwarden migrate`.")
