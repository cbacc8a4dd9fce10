"""The brake, where changes wait in the outbox."""

import pytest

from taskwarden.runtime.orders import give_back
from taskwarden.store import brake
from tests.rest.support import HOUR, policy
from tests.runtime.support import new_task

ESCALATE = policy('{ do = "escalate" }')


@pytest.mark.parametrize("name", ["all", "taking", "escalate"])
async def test_a_call_that_still_waits_is_taken_back_by_a_pause_and_made_on_resume(cloud, engine, name):
    async with cloud.open(ESCALATE) as warden:
        began = warden.clock.now()
        await warden.handle(task := await new_task(engine))
        holder, cloud.relay.refusal = await engine.assignee(task), 503
        await warden.flush(1.1 * HOUR)
        await brake.pause(warden.pool, name, "root", warden.clock.now())
        cloud.relay.refusal = None
        await warden.keep_trying()
        assert await engine.assignee(task) == holder
        await warden.pool.execute(  # a shadow daemon has its say between our call and its end
            """insert into taskwarden.audit (shadow, serial, at, position, task_id, handler, action, reason)
               select true, serial, at, -1, task_id, handler, 'wait', reason from taskwarden.audit
               where action = 'abandon'"""
        )
        assert await brake.takings_since(warden.pool, began) == []
        await brake.resume(warden.pool, "all", warden.clock.now())
        await warden.keep_trying()
        assert await engine.assignee(task) != holder


async def test_an_undo_reaches_the_engine_while_all_is_paused(cloud, engine):
    async with cloud.open(ESCALATE) as warden:
        began = warden.clock.now()
        await warden.handle(task := await new_task(engine))
        holder = await engine.assignee(task)
        await warden.flush(1.1 * HOUR)
        await brake.pause(warden.pool, "all", "root", warden.clock.now())
        assert await give_back(warden.worker, await brake.takings_since(warden.pool, began), "root") == 1
        await warden.keep_trying()
        assert await engine.assignee(task) == holder
