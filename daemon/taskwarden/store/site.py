"""The site's one row, through which all writers agree.

A batch is valid only if nothing was written since its snapshot, that is, while the stamp is the one that it
read. A writer that lost this race reserves the next write. A reservation only keeps things fair: it
expires, and it is the stamp that keeps them right.
"""

import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from taskwarden.database import Connection, Pool, Statement
from taskwarden.model.errors import SettingsError

NEXT_SERIAL = "(select serial + 1 from site)"  # within a write


class SiteRow(NamedTuple):
    stamp: int
    serial: int
    reserved: bool
    directory_version: int
    now: datetime
    swept: datetime | None
    shadow_swept: datetime | None
    offset_at: datetime | None  # None until the engine's offset from UTC has been measured
    offset_minutes: list[int]
    offset_task_ids: list[str]
    engine_checksum: int | None


def new_stamp() -> int:
    return secrets.randbits(63)


async def read(connection: Connection | Pool, engine_checksum: str = "null") -> SiteRow:
    """`engine_checksum` is an expression that comes along to save a round trip."""
    row = await connection.fetchrow(
        f"""select stamp, serial, coalesce(reserved_until > clock_timestamp(), false), directory_version,
                  clock_timestamp(), (select began from taskwarden.swept where not shadow),
                  (select began from taskwarden.swept where shadow), o.at, o.minutes, o.task_ids,
                  {engine_checksum}
           from taskwarden.site left join taskwarden.engine_offset o using (only_row)"""
    )
    assert row is not None
    return SiteRow(*row)


async def reserve(connection: Connection, seconds: float, own: int | None) -> int | None:
    """The stamp of a new reservation, or None while another writer has one."""
    stamp: int | None = await connection.fetchval(
        """update taskwarden.site set stamp = $1, reserved_until = clock_timestamp() + make_interval(secs => $2)
           where reserved_until is null or reserved_until <= clock_timestamp() or stamp = $3 returning stamp""",
        new_stamp(),
        seconds,
        own,
    )
    return stamp


def lock(statement: Statement, stamp: int) -> str:
    """Add the first step of a write. Returns the condition that its snapshot is still valid."""
    expected = statement.value(stamp, "bigint")
    statement.step("site", f"select serial from taskwarden.site where stamp = {expected} for no key update skip locked")
    return "exists (select from site)"


def announce(statement: Statement, stamp: int, bases: Sequence[int]) -> str:
    """Let the next write wait for this one. Returns the condition that the site has one of these stamps."""
    own, expected = statement.value(stamp, "bigint"), statement.value(bases, "bigint[]")
    statement.step(
        "announced", f"select pg_try_advisory_xact_lock({own}) from taskwarden.site where stamp = any({expected})"
    )
    return "exists (select from announced)"


def follow(statement: Statement, gate: str, stamp: int) -> str:
    """As `lock`, once `gate` holds and the write that leaves `stamp` has ended. If that one failed, so does this."""
    statement.step("site", f"select taskwarden.follow({statement.value(stamp, 'bigint')}) as serial where {gate}")
    return "exists (select from site)"


def restamp(statement: Statement, gate: str, stamp: int) -> None:
    statement.step(
        "restamped",
        f"""update taskwarden.site set stamp = {statement.value(stamp, "bigint")}, serial = serial + 1,
            reserved_until = null where {gate}""",
    )


async def interrupt(connection: Connection) -> None:
    """Within a transaction: become the only writer, and void every snapshot taken before its commit."""
    await connection.execute("update taskwarden.site set stamp = $1, reserved_until = null", new_stamp())


async def bind_to_engine(pool: Pool, schema: str) -> None:
    await pool.execute("update taskwarden.site set engine_schema = $1 where engine_schema is null", schema)
    await require_engine(pool, schema)


async def require_engine(connection: Connection | Pool, schema: str) -> None:
    """Two engines must not share our tables: each one's sweep would take the other's tasks for gone."""
    bound = await connection.fetchval("select engine_schema from taskwarden.site")
    if bound not in (None, schema):
        raise SettingsError(f"Taskwarden's tables in this database serve the engine in schema {bound}, not {schema}.")


async def go_live(
    pool: Pool, shadow: bool, rules: Sequence[str], now: datetime, *, forget_others: bool
) -> dict[str, datetime]:
    """When each rule went live; for a new one that is now."""
    if forget_others:
        await pool.execute("delete from taskwarden.rule where shadow = $1 and key <> all($2)", shadow, rules)
    await pool.execute(
        "insert into taskwarden.rule select $1, unnest($2::text[]), $3 on conflict do nothing",
        shadow,
        rules,
        now,
    )
    return await live_since(pool, shadow)


async def live_since(connection: Connection | Pool, shadow: bool) -> dict[str, datetime]:
    return dict(map(tuple, await connection.fetch("select key, since from taskwarden.rule where shadow = $1", shadow)))
