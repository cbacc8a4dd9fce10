"""Tables that a site or an upgrade has changed."""

import pytest

from taskwarden.model.errors import TaskwardenError
from tests.fixtures.daemon import driven
from tests.runtime.support import POOL, SECOND, assignees, clerks, new_task

HISTORY = ("act_hi_taskinst", "act_hi_actinst", "act_hi_identitylink", "act_hi_procinst")


async def test_partitioned_history_is_history_and_only_the_tasks_own_rows_change(engine, database_url):
    for table in HISTORY:
        await engine.pool.execute(
            f"""alter table {table} rename to plain;
                create table {table} (like plain including defaults) partition by hash (id_); drop table plain;"""
            + "".join(
                f"create table {table}_{n} partition of {table} for values with (modulus 4, remainder {n});"
                for n in range(4)
            )
        )
    bystanders = [await new_task(engine, "x") for _ in range(12)]
    await engine.complete(await engine.create_task(case := await engine.start(), "accept", "a"))
    tasks = [await engine.create_task(case, "review", POOL), await new_task(engine)]
    bystanders += [await new_task(engine, "x") for _ in range(40)]
    async with driven(database_url, people=clerks("a", "b")) as warden:
        await warden.look(*tasks)
    assert await assignees(engine, *tasks) == ["b", "a"]
    for table, key in (("act_hi_taskinst", "id_"), ("act_hi_actinst", "task_id_")):
        shown = dict(map(tuple, await engine.pool.fetch(f"select {key}, assignee_ from {table}")))
        assert [shown[task] for task in (*tasks, *bystanders)] == ["b", "a", *"x" * len(bystanders)]


async def test_a_column_that_comes_is_read_at_once(engine, database_url):
    await engine.pool.execute("alter table act_hi_taskinst drop completed_by_")
    async with driven(database_url, people=clerks("a", "b")) as warden:
        await warden.look(first := await engine.create_task(case := await engine.start(), "review", "x"))
        await engine.complete(first)
        task = await engine.create_task(case, "approve", POOL)
        await engine.pool.execute("alter table act_hi_taskinst add completed_by_ varchar(255) default 'a'")
        await warden.look(task)
    assert await engine.assignee(task) == "b"


@pytest.mark.parametrize("column", ["completed_by_", "last_updated_time_"], ids=["read", "written"])
async def test_a_column_that_goes_costs_no_task(engine, database_url, clock, column):
    first, second = await new_task(engine), await new_task(engine)
    async with driven(database_url, people=clerks("a", "b"), clock=clock) as warden:
        await warden.look(first)
        await engine.pool.execute(f"alter table act_hi_taskinst drop {column}")
        await warden.look(second)
        await warden.advance(5 * SECOND)
    assert await engine.assignee(second) == "b"


async def test_camunda_is_refused_by_name(engine, database_url):
    await engine.pool.execute("alter table act_ru_task drop scope_id_, add follow_up_date_ timestamp")
    with pytest.raises(TaskwardenError, match="Camunda 7 or a fork"):
        async with driven(database_url):
            pass


async def test_the_sweep_notices_an_assignee_that_changed_under_the_same_revision(engine, database_url):
    task = await new_task(engine, "x")
    async with driven(database_url, people=clerks("a")) as warden:
        assert [await warden.worker.sweep.once() for _ in range(2)] == [1, 0]
        await engine.pool.execute("update act_ru_task set assignee_ = $1", POOL)
        assert [await warden.worker.sweep.once() for _ in range(2)] == [1, 0]
    assert await engine.assignee(task) == "a"


@pytest.mark.parametrize(
    ("meanwhile", "holder"),
    [
        ("update act_ru_task set assignee_ = 'x' where task_def_key_ = 'review'", "x"),
        ("update act_ru_task set assignee_ = 'A' where task_def_key_ = 'audit'", "b"),
        (
            """update act_hi_taskinst set end_time_ = start_time_ where task_def_key_ = 'audit';
               insert into act_ru_identitylink (id_, type_, user_id_, proc_inst_id_)
                   select 'link', 'participant', 'a', proc_inst_id_ from act_ru_task limit 1;
               delete from act_ru_task where task_def_key_ = 'audit'""",
            "b",
        ),
    ],
    ids=["own SQL", "another letter case", "completed unclaimed"],
)
async def test_the_write_notices_what_happened_since_the_read(engine, database_url, clock, meanwhile, holder):
    task = await engine.create_task(case := await engine.start(), "review", POOL)
    await engine.create_task(case, "audit")
    async with driven(database_url, people=clerks("a", "b"), clock=clock) as warden:
        writer, pending = warden.worker.pipeline._writer, [meanwhile]

        async def interfere_and_write(*arguments, write=writer.write):
            while pending:
                await engine.pool.execute(pending.pop())
            return await write(*arguments)

        writer.write = interfere_and_write
        await warden.look(task)
        await warden.advance(SECOND)
    assert await engine.assignee(task) == holder
