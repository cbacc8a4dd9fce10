"""What waits for a known reason, and what would not show by its assignee."""

from taskwarden.inspection.processes import Processes, case_report
from taskwarden.store import brake
from taskwarden.testing import ManualClock
from tests.fixtures.daemon import driven
from tests.inspection.support import MINUTE, beside, findings, rows, waiting
from tests.runtime.support import clerks, new_task


async def offer(engine, task, group):
    await engine.pool.execute(
        "insert into act_ru_identitylink (id_, type_, group_id_, task_id_) values ($1, 'candidate', $2, $1)",
        task,
        group,
    )


async def test_a_pause_is_one_finding_and_causes_no_other(engine, database_url):
    settings = '[channels.ops]\ntype = "webhook"\nurl = "http://127.0.0.1:1/"'
    async with driven(database_url, settings, clock=ManualClock(), people=clerks("a")) as warden, beside(warden) as doc:
        await warden.look(await new_task(engine))
        await brake.pause(warden.pool, "all", "root", warden.clock.now())
        await warden.look(await new_task(engine))
        await warden.advance(20 * MINUTE)
        assert await findings(doc) == {"paused": ["all"]}


async def test_a_groups_task_that_nobody_can_take_is_found(engine, database_url):
    settings = '[[pools]]\nmatch = { role = "clerk", department = "north" }\ngroups = ["desk"]'
    task = await new_task(engine, None, starter="a")
    await offer(engine, task, group="desk")
    async with driven(database_url, settings, clock=ManualClock(), people=clerks("a")) as warden, beside(warden) as doc:
        await warden.look(task)
        assert await findings(doc) == {"unassignable": [task]}
        assert (await case_report(doc, task)).case.waiting.stuck


async def test_a_case_says_when_a_pause_is_why_it_waits(engine, database_url):
    settings = """[[policies]]\nsteps = [{ at = "due", do = "remind" }]
                  [[pools]]\nmatch = { role = "clerk", department = "north" }\ngroups = ["desk"]"""
    async with driven(database_url, settings, clock=ManualClock(), people=clerks("a")) as warden, beside(warden) as doc:
        now = warden.clock.now()
        pooled, grouped = await new_task(engine), await new_task(engine, None)
        late, in_time = await new_task(engine, "a", due=now + MINUTE), await new_task(engine, "a")
        await offer(engine, grouped, group="desk")

        async def paused():
            sentences = {task: await waiting(doc, task) for task in (pooled, grouped, late, in_time)}
            return {task for task, sentence in sentences.items() if "paused" in sentence}

        await brake.pause(warden.pool, "notify", "root", now)
        assert await paused() == set()
        await brake.pause(warden.pool, "allocate", "root", now)
        assert await waiting(doc, pooled) == (
            "Waiting for “review” to be given to someone in #clerk#north. "
            "Taskwarden's work on it is paused (allocate) until `taskwarden resume`."
        )
        assert [row.task_ids for row in await rows(doc, Processes()) if row.waiting.stuck] == [[pooled]]
        await brake.pause(warden.pool, "all", "root", now)
        warden.clock.advance(2 * MINUTE)
        await warden.look(pooled, grouped, late, in_time)
        assert await paused() == {pooled, grouped, late}
        await brake.resume(warden.pool, "all", warden.clock.now())
        assert await paused() == set()


async def test_shadow_mode_is_not_shown_the_live_dead_letters(database_url):
    async with driven(database_url, people=clerks("a")) as warden:
        await warden.send(b"?")
    async with driven(database_url, "shadow = true") as warden, beside(warden) as doc:
        assert await findings(doc) == {}
