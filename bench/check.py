"""Checks what a side has left in the engine's tables, by SQL that shares nothing with Taskwarden."""

from collections.abc import Sequence

from bench.harness import BenchError, connected

# The procedure ($1) knows less: it cannot climb, and bars neither a starter nor the other signers of a countersign.
FAULTS = """
with task as (
    select w.placeholder, t.assignee_ as holder, h.assignee_ as holder_in_history, c.level, i.start_user_id_ as starter,
           array(select assignee_::text from act_hi_taskinst other
                 where other.proc_inst_id_ = t.proc_inst_id_ and other.id_ <> t.id_
                   and not ($1 and other.task_def_key_ = t.task_def_key_)) as others,
           $1 and t.assignee_ = w.placeholder as left_waiting
    from bench.waiting w
    left join act_ru_task t on t.id_ = w.task
    left join act_hi_taskinst h on h.id_ = w.task
    left join act_hi_procinst i on i.id_ = t.proc_inst_id_
    left join bench.member m on m.person = t.assignee_
    left join bench.climb c on (c.placeholder, c.department, c.role) = (w.placeholder, m.department, m.role)
    where $2::text[] is null or w.task in (select unnest($2)))
select count(*) filter (where left_waiting or level > 0) as beyond_their_pool,
       count(*) filter (where level is null and left_waiting is not true) as "not with a member of their pool",
       count(*) filter (where holder_in_history is distinct from holder) as "with another holder in history",
       count(*) filter (where holder = any(others)) as "with the holder of another step",
       count(*) filter (where not $1 and holder = starter) as "with their starter",
       count(*) filter (where (left_waiting or level > 0) and exists (
           select from bench.climb below
           where below.placeholder = task.placeholder and below.level < coalesce(task.level, 1)
             and (select bool_or(m.person <> all(others) and ($1 or m.person <> starter)) from bench.member m
                  where m.department = below.department and m.role = below.role)
       )) as "past someone who could take them"
from task
"""


async def verify(url: str, side: str, *, procedure: bool = False, only: Sequence[str] | None = None) -> int:
    """Returns how many tasks nobody in their own pool could take. They have climbed, or under the procedure wait."""
    async with connected(url) as connection:
        await connection.execute("set jit = off")
        [row] = await connection.fetch(FAULTS, procedure, only)
    counts: dict[str, int] = dict(row)
    beyond = counts.pop("beyond_their_pool")
    if faults := [f"{count:,} tasks {fault}" for fault, count in counts.items() if count]:
        raise BenchError(f"{side} left {', '.join(faults)}.")
    return beyond
