"""Finds the tasks whose revision or assignee is not the one that we saw.

Checksums by bucket say cheaply where the two sides differ, and only those buckets are joined. The engine's
side comes as a query for `id`, `rev`, `assignee` and `created`.
"""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

from taskwarden.database import Pool
from taskwarden.model.brake import PAUSED

BUCKETS = 1024
ROWS_AT_ONCE = 50_000

_BUCKET = f'hashtext(id collate "C") & {BUCKETS - 1}'
_CHECKSUM = """sum(hashtextextended(id collate "C", rev + coalesce(hashtext(assignee collate "C"), 0)::bigint) >> 24)"""
# A task that was looked at under other settings counts as changed. One that is paused waits for `resume`.
_OURS = f"""select task_id as id, case when rules in ($2, {PAUSED}) then rev else -1 end as rev, assignee
           from taskwarden.watch where shadow = $1"""


async def all_alike(pool: Pool, theirs: str, shadow: bool, rules: int) -> bool:
    """One checksum for each side, at about half the cost of those by bucket."""
    [(alike,)] = await _fetch(
        pool,
        f"select (select {_CHECKSUM} from ({theirs}) t) is not distinct from (select {_CHECKSUM} from ({_OURS}) w)",
        shadow,
        rules,
    )
    return bool(alike)


async def changed_tasks(pool: Pool, theirs: str, shadow: bool, rules: int) -> AsyncIterator[list[str]]:
    """Ids in portions of bounded size, the oldest tasks of each first."""
    sums = f"select {_BUCKET} as bucket, count(*) as size, {_CHECKSUM} as checksum"
    buckets = await _fetch(
        pool,
        f"""select bucket, greatest(a.size, b.size)
            from ({sums} from ({theirs}) t group by 1) a full join ({sums} from ({_OURS}) w group by 1) b
            using (bucket) where (a.size, a.checksum) is distinct from (b.size, b.checksum)""",
        shadow,
        rules,
    )
    while buckets:
        portion, rows = [], 0
        while buckets and rows < ROWS_AT_ONCE:
            bucket, size = buckets.pop()
            portion.append(bucket)
            rows += size
        changed = await _fetch(
            pool,
            f"""select coalesce(t.id collate "C", w.id)
                from (select * from ({theirs}) t where {_BUCKET} = any($3)) t
                full join (select * from ({_OURS}) w where {_BUCKET} = any($3)) w on w.id = t.id collate "C"
                where (t.rev, t.assignee) is distinct from (w.rev, w.assignee) order by t.created, 1""",
            shadow,
            rules,
            portion,
        )
        yield [task_id for (task_id,) in changed]


async def forget_ended_cases(pool: Pool, is_running: str) -> None:
    """`is_running` is a condition on `case_id`."""
    await pool.execute(f"delete from taskwarden.case_record where not {is_running}")


async def _fetch(pool: Pool, sql: str, *arguments: object) -> list[tuple[Any, ...]]:
    async with pool.acquire() as connection, connection.transaction(readonly=True):
        # The engine comes first: take one core, and do not sit on a snapshot if we stall.
        await connection.execute(
            """set local jit = off; set local max_parallel_workers_per_gather = 0; set local work_mem = '32MB';
               set local plan_cache_mode = force_custom_plan;
               set local idle_in_transaction_session_timeout = '2s'"""
        )
        return [tuple(row) for row in await connection.fetch(sql, *arguments)]


async def record_sweep(pool: Pool, shadow: bool, began: datetime) -> None:
    await pool.execute(
        "insert into taskwarden.swept values ($1, $2) on conflict (shadow) do update set began = $2", shadow, began
    )


async def has_swept(pool: Pool, shadow: bool) -> bool:
    return bool(await pool.fetchval("select true from taskwarden.swept where shadow = $1", shadow))
