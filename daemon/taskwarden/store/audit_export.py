"""The audit of a period, task by task, in short transactions."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any, TypeAlias

from taskwarden.database import Connection, Pool
from taskwarden.store.reading import read_only

COLUMNS = ("at", "task_id", "case_id", "handler", "ordered_by", "action", "was", "became", "reason")
ROWS_AT_ONCE = 5000
SECONDS = 100  # for each statement

Row: TypeAlias = dict[str, Any]
Key: TypeAlias = tuple[str, int, int]


async def pages(pool: Pool, shadow: bool, since: datetime | None, until: datetime | None) -> AsyncIterator[list[Row]]:
    after: Key | None = ("", 0, 0)
    while after:
        async with read_only(pool, SECONDS) as connection:
            rows, after = await page(connection, shadow, since, until, after)
        yield rows


async def page(
    connection: Connection, shadow: bool, since: datetime | None, until: datetime | None, after: Key
) -> tuple[list[Row], Key | None]:
    """Also returns where the next begins. A short period is found by its time, and a long one by the key."""
    rows = await connection.fetch(
        f"""select {", ".join(COLUMNS)}, serial, position from taskwarden.audit
            where (task_id, serial, position) > ($1, $2, $3) and shadow = $4
              and ($5::timestamptz is null or at >= $5) and ($6::timestamptz is null or at < $6)
            order by task_id, serial, position limit {ROWS_AT_ONCE}""",
        *after, shadow, since, until,
    )  # fmt: skip
    last = (rows[-1]["task_id"], rows[-1]["serial"], rows[-1]["position"]) if len(rows) == ROWS_AT_ONCE else None
    return [dict(zip(COLUMNS, row, strict=False)) for row in rows], last
