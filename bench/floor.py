"""The floor: the rows that an allocation reads, locks and writes, by plain SQL and with no deciding.

Each task's person is known beforehand, so nothing is checked, no turn or load is kept, and batches wait for no
other. The clock starts when the connections are open, and both cores work at once.
"""

import asyncio
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import asyncpg

from bench.harness import Measurement
from taskwarden.runtime.backlog import BATCH

CONNECTIONS = (2, 4)
SESSION = dict.fromkeys(("enable_seqscan", "enable_bitmapscan", "enable_hashjoin", "enable_mergejoin", "jit"), "off")

READ = """
select t.id_, t.rev_, t.assignee_, t.due_date_, p.start_user_id_,
       array(select assignee_ from act_hi_taskinst where proc_inst_id_ = p.id_)
from act_ru_task t join act_ru_execution p on p.id_ = t.proc_inst_id_ where t.id_ = any($1::text[])
"""

WRITE = """
with locked as (
    select c.*, t.ctid as place, t.assignee_ as pool
    from unnest($1::text[], $2::text[]) with ordinality c (id, person, n)
    join act_ru_task t on t.id_ = id join act_ru_execution p on p.id_ = t.proc_inst_id_
    for no key update of t, p skip locked),
task as (
    update act_ru_task set assignee_ = person, rev_ = rev_ + 1 from locked where ctid = place
    returning id, person, pool, rev_ as rev, due_date_ as due, proc_inst_id_ as instance,
              $3 || lpad(n::text, 4, '0') as new_id),
watch as (
    insert into taskwarden.watch (shadow, task_id, rev, rules, case_id, pool, holder, waiting, wake_at, held, counted)
    select false, id, rev, 0, instance, pool, person, false, due, false, false from task),
audit as (
    insert into taskwarden.audit
    select false, 1, now(), 0, id, instance, 'allocate', null, 'assign', pool, person, '{"code":"allocated"}'
    from task),
activity as (
    update act_ru_actinst set assignee_ = person, rev_ = rev_ + 1 from task where task_id_ = id
    returning id_ as activity, person),
past_activity as (update act_hi_actinst set assignee_ = person, rev_ = rev_ + 1 from activity where id_ = activity),
past_task as (
    update act_hi_taskinst set assignee_ = person, rev_ = rev_ + 1, last_updated_time_ = now()
    from task where id_ = id),
participant as (
    insert into act_ru_identitylink (id_, rev_, type_, user_id_, proc_inst_id_)
    select new_id || 'a', 1, 'participant', person, instance from task),
past_links as (
    insert into act_hi_identitylink (id_, type_, user_id_, proc_inst_id_, task_id_, create_time_)
    select new_id || 'a', 'participant', person, instance, null, now() from task
    union all select new_id || 'b', 'assignee', person, null, id, now() from task)
insert into act_hi_comment (id_, type_, time_, task_id_, action_, message_)
select new_id || 'c', 'event', now(), id, 'AddUserLink', person || '_|_assignee' from task
"""


class Choice(NamedTuple):
    task: str
    person: str
    case: str


async def write(url: str, choices: Sequence[Choice], connections: int) -> Measurement:
    batches = list(_batches(choices))
    async with asyncpg.create_pool(url, min_size=connections, max_size=connections, server_settings=SESSION) as pool:

        async def one_batch(number: int) -> None:
            tasks, people, _ = zip(*batches[number], strict=True)
            async with pool.acquire() as connection:
                await connection.fetch(READ, tasks)
                await connection.execute(WRITE, tasks, people, f"{number:031}")

        await pool.execute("checkpoint")
        began = time.perf_counter()
        await asyncio.gather(*map(one_batch, range(len(batches))))
        return Measurement(time.perf_counter() - began)


def _batches(choices: Sequence[Choice]) -> Iterator[list[Choice]]:
    """A countersign stays in one, or two batches would each find its case locked by the other."""
    batch: list[Choice] = []
    for _, of_case in groupby(choices, lambda choice: choice.case):
        if len(batch) >= BATCH:
            yield batch
            batch = []
        batch += of_case
    yield batch
