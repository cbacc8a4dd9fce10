"""What the overview, the lists and the doctor ask of our own tables as a whole."""

from collections.abc import Collection
from datetime import datetime, timedelta

from taskwarden.database import Connection


async def first_outcome(connection: Connection, shadow: bool) -> datetime | None:
    at: datetime | None = await connection.fetchval("select min(at) from taskwarden.outcome where shadow = $1", shadow)
    return at


async def outcomes_by_period(
    connection: Connection, shadow: bool, starts: list[datetime], length: timedelta
) -> dict[datetime, tuple[int, int]]:
    """By the start of each period that has any: its timeouts, and its deadlines met."""
    rows = await connection.fetch(
        """select width_bucket(at, $2::timestamptz[]),
                  count(*) filter (where outcome = 'timeout'), count(*) filter (where outcome = 'met')
           from taskwarden.outcome where shadow = $1 and at >= $3 and at < $4 group by 1""",
        shadow, starts, starts[0], starts[-1] + length,
    )  # fmt: skip
    return {starts[place - 1]: (timeouts, met) for place, timeouts, met in rows}


async def a_task_of_each(connection: Connection, shadow: bool, pools: Collection[str]) -> dict[str, str]:
    rows = await connection.fetch(
        "select pool, max(task_id) from taskwarden.watch where pool = any($2) and shadow = $1 group by 1", shadow, pools
    )
    return dict(map(tuple, rows))


def from_pool(shadow: bool, pool: str) -> str:
    """A query for the open tasks that came from a pool, which is given as an SQL expression."""
    return f'select task_id collate "default" from taskwarden.watch where pool = {pool} and shadow = {shadow}'


# The holders whom the engine has forgotten: case, task, step and person. A holding is stored as an array.
RECORDED_HOLDERS = """
    select case_id collate "default" as case_id, h.key as task, h.value ->> 2 as step, person
    from taskwarden.case_record, json_each(record::json -> 'holdings') h,
         unnest(array[h.value ->> 3, h.value ->> 4]) person
    where beyond_history and not shadow and person is not null"""
# The cases with a breach on record, which the engine may have forgotten too.
BREACHED_CASES = 'select case_id collate "default" from taskwarden.breach where not shadow'
