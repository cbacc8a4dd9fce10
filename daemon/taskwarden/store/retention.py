"""Deletes old rows of our own tables, a few at a time."""

from datetime import datetime

from taskwarden.database import Pool

PAGES_AT_ONCE = 200
SCANS_RANGES_FROM = 14  # an older PostgreSQL would read the whole table for each range of pages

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
    "audit": f"at < $3 and action <> 'breach' and not {_IS_OPEN}",
    "receipt": f"at < $3 and not {_IS_OPEN}",
}


async def prune(pool: Pool, table: str, before: datetime) -> int:
    """It goes by pages, which needs no index on the time and passes each row that stays only once."""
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
