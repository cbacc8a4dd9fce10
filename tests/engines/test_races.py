"""One call of the engine, stopped in mid-transaction while we write."""

import asyncio

import asyncpg
import pytest

from stack.bpmn import Parallel, UserTask, process
from stack.client import EngineError
from taskwarden.plugin import Handler
from tests.engines.locks import BEFORE_ANY_LOCK, BEFORE_COMMIT, BEFORE_THE_TASK, ServerLog, blocked, stalled, watched
from tests.engines.support import HOUR, POOL, WITH_HISTORY, left_behind, only, warden_of
from tests.fixtures.daemon import eventually


async def waiting_task(engine, *later):
    await engine.deploy(process("claim", UserTask("review", POOL), *later))
    [task] = await engine.tasks(await engine.start("claim"))
    return task


@only(*WITH_HISTORY)
@pytest.mark.parametrize("place", [BEFORE_THE_TASK, BEFORE_COMMIT], ids=["history-locked", "all-locked"])
async def test_a_completion_in_flight_is_neither_waited_for_nor_disturbed(real, database, postgres, place):
    log = ServerLog(postgres)
    async with warden_of(real, url=watched(real.database_url)) as warden:
        task = await waiting_task(real)
        [other] = await real.tasks(await real.start("claim"))
        async with stalled(database, place, real.complete(task.id)) as completion:
            await warden.look(task.id, other.id)
        await completion
        await warden.advance(HOUR)
        assert [(row["task_id"], row["became"]) for row in await warden.rows("audit")] == [(other.id, "u1")]
    assert (log.waits(), log.deadlocks()) == ([], 0)


async def test_a_completion_that_has_locked_nothing_yet_is_told_to_repeat(real, database):
    async with warden_of(real) as warden:
        task = await waiting_task(real, UserTask("approve"))
        async with stalled(database, BEFORE_ANY_LOCK, real.complete(task.id)) as completion:
            await warden.look(task.id)
        with pytest.raises(EngineError, match="OptimisticLocking"):
            await completion
    await real.complete(task.id)
    [last] = await real.tasks()
    await real.complete(last.id)
    assert await left_behind(database) == []


async def test_someone_who_takes_a_task_while_we_write_keeps_it(real, database, postgres):
    log = ServerLog(postgres)
    async with warden_of(real, url=watched(real.database_url)) as warden:
        task = await waiting_task(real)
        async with stalled(database, BEFORE_COMMIT, real.set_assignee(task.id, "u4")) as taking:
            await warden.look(task.id)
        await taking
        await warden.advance(HOUR)
        assert (await real.task(task.id)).assignee == "u4"
        assert await warden.rows("audit") == await warden.rows("turn") == []
    assert log.waits() == []


async def test_a_completion_on_another_branch_is_not_waited_for(real, database, postgres):
    log = ServerLog(postgres)
    await real.deploy(process("claim", Parallel("both", [[UserTask("a", "u1")], [UserTask("b", POOL)]])))
    async with warden_of(real, url=watched(real.database_url)) as warden:
        first, second = await real.tasks(await real.start("claim"))
        async with stalled(database, BEFORE_COMMIT, real.complete(first.id)) as completion:
            await warden.look(second.id)
        await completion
        await warden.advance(HOUR)
        assert (await real.task(second.id)).assignee == "u2"
    assert log.waits() == []
    await real.complete(second.id)
    assert await left_behind(database) == []


@only("flowable-7", "activiti-6")
async def test_the_log_shows_the_wait_and_the_deadlock_of_a_plain_update(real, database, postgres):
    """So the silence of the log in the other tests means something."""
    log, task = ServerLog(postgres), await waiting_task(real)
    plain = await asyncpg.connect(watched(real.database_url))
    statements = "update act_ru_task set assignee_ = 'u1'; update act_hi_taskinst set assignee_ = 'u1'"
    async with stalled(database, BEFORE_THE_TASK, real.complete(task.id)) as completion:
        writing = asyncio.create_task(plain.execute(statements))
        await blocked(database, "transactionid")
        await eventually(log.waits)
    with pytest.raises(EngineError, match="deadlock detected"):
        await completion
    await writing
    await plain.close()
    assert log.deadlocks() == 1


async def test_someone_who_takes_a_task_between_our_read_and_our_write_keeps_it(real):
    class Meanwhile(Handler):
        async def handle(self, ctx):
            await real.set_assignee(ctx.task.id, "u4")

    chain = '[[chains]]\nhandlers = ["allocate", "meanwhile"]'
    async with warden_of(real, chain, handlers={"meanwhile": Meanwhile}) as warden:
        task = await waiting_task(real)
        await warden.look(task.id)
        assert (await real.task(task.id)).assignee == "u4"
        assert await warden.rows("audit") == await warden.rows("turn") == []
