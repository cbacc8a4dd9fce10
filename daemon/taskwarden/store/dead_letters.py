"""Work that we gave up on, kept with its bytes, origin and cause."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import astuple

from taskwarden.database import Connection, Pool, Statement
from taskwarden.model.watches import DeadLetter

Letter: TypeAlias = dict[str, Any]  # a row

_COLUMNS = "id text, kind text, task_id text, origin text, body bytea, cause text, attempts int, retry_at timestamptz"


class LetterRow(Struct, frozen=True):
    id: str
    kind: str
    task_id: str | None
    origin: str
    cause: str
    attempts: int
    first_at: datetime
    last_at: datetime
    retry_at: datetime | None


_LISTED = ", ".join(LetterRow.__struct_fields__)


def write(statement: Statement, gate: str, now: str, letters: Iterable[DeadLetter]) -> None:
    rows = statement.rows("d", f"{_COLUMNS}, shadow bool", map(astuple, letters))
    statement.step(
        "buried",
        f"""insert into taskwarden.dead_letter
            select id, kind, task_id, origin, body, cause, attempts, retry_at, {now}, {now}, shadow
            from {rows} where {gate}
            on conflict (id) do update set cause = excluded.cause, attempts = excluded.attempts,
                                           retry_at = excluded.retry_at, last_at = excluded.last_at""",
    )


def clear(statement: Statement, gate: str, ids: Collection[str]) -> None:
    listed = statement.value(list(ids), "text[]")
    statement.step("cleared", f"delete from taskwarden.dead_letter where id = any({listed}) and {gate}")


async def listing(pool: Pool, shadow: bool = False) -> list[Letter]:
    rows = await pool.fetch(
        f"select {_LISTED} from taskwarden.dead_letter where shadow = $1 order by first_at, id", shadow
    )
    return [dict(row) for row in rows]


async def page(connection: Connection, shadow: bool, after: str | None, most: int) -> list[LetterRow]:
    """By id, which stays put while a letter is tried again."""
    rows = await connection.fetch(
        f"select {_LISTED} from taskwarden.dead_letter where shadow = $1 and id > $2 order by id limit $3",
        shadow, after or "", most,
    )  # fmt: skip
    return [LetterRow(*row) for row in rows]


async def count_by_kind(connection: Connection | Pool, shadow: bool) -> dict[str, int]:
    rows = await connection.fetch(
        "select kind, count(*) from taskwarden.dead_letter where shadow = $1 group by 1", shadow
    )
    return dict(map(tuple, rows))


async def find(pool: Pool, letter_id: str, shadow: bool = False) -> Letter | None:
    row = await pool.fetchrow(
        f"select {_LISTED}, body from taskwarden.dead_letter where id = $1 and shadow = $2", letter_id, shadow
    )
    return None if row is None else dict(row)


async def discard(connection: Connection | Pool, ids: Collection[str]) -> None:
    await connection.execute("delete from taskwarden.dead_letter where id = any($1)", ids)


async def tasks_to_try_again(pool: Pool, shadow: bool) -> list[str]:
    rows = await pool.fetch(
        "select task_id from taskwarden.dead_letter where kind = 'task' and retry_at is not null and shadow = $1",
        shadow,
    )
    return [task_id for (task_id,) in rows]
