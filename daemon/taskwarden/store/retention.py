"""Deletes old rows of our own tables, a few at a time, and reads the audit out."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

from taskwarden.database import Pool

PAGES_AT_ONCE = 200
SCANS_RANGES_FROM = 14  # an older PostgreSQL would read the whole table for each range of pages
ROWS_AT_ONCE = 5000
AUDIT_COLUMNS = ("at", "task_id", "case_id", "handler", "ordered_by", "action", "was", "became", "reason")

_IN_RANGE = "ctid >= format('(%s,0)', $1::int)::tid and ctid < format('(%s,0)', $2::int)::tid"
# No row takes less than 28 bytes of its page.
_AT_EACH_PLACE = """ctid = any(array(
    select format('(%s,%s)', page, line)::tid
    from generate_series($1::int, $2::int - 1) page,
         generate_series(1, current_setting('block_size')::int / 28) line))"""
_IS_OPEN = "exists (select from taskwarden.watch w where w.task_id = x.task_id)"
_OLD = {
    "outcome": "at < $3",
    "taking": "minute < $3",
    "act": "at < $3",
    "audit": f"at < $3 and not {_IS_OPEN}",
    "receipt": f"at < $3 and not {_IS_OPEN}",
}


async def prune(pool: Pool, table: str, before: datetime) -> int:
    """It goes by pages: an index on the time would cost every write more than it saves here."""
    [(pages, version)] = await pool.fetch(
        """select pg_relation_size($1::text::regclass) / current_setting('block_size')::int,
                  current_setting('server_version_num')::int / 10000""",
        f"taskwarden.{table}",
    )
    on_pages, deleted = _IN_RANGE if version >= SCANS_RANGES_FROM else _AT_EACH_PLACE, 0
    for page in range(0, pages, PAGES_AT_ONCE):
        status = await pool.execute(
            f"delete from taskwarden.{table} x where {on_pages} and {_OLD[table]}",
            page,
            min(page + PAGES_AT_ONCE, pages),
            before,
        )
        deleted += int(status.split()[-1])
    return deleted


async def audit_rows(
    pool: Pool, shadow: bool, since: datetime | None, until: datetime | None
) -> AsyncIterator[dict[str, Any]]:
    """Task by task, in short transactions."""
    key: tuple[Any, ...] = ("", 0, 0)
    while rows := await pool.fetch(
        f"""select {", ".join(AUDIT_COLUMNS)}, serial, position, shadow from taskwarden.audit
            where (task_id, serial, position) > ($1, $2, $3) order by task_id, serial, position limit $4""",
        *key,
        ROWS_AT_ONCE,
    ):
        for row in rows:
            if (
                row["shadow"] == shadow
                and (since is None or row["at"] >= since)
                and (until is None or row["at"] < until)
            ):
                yield {name: row[name] for name in AUDIT_COLUMNS}
        key = rows[-1]["task_id"], rows[-1]["serial"], rows[-1]["position"]
