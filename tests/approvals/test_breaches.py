"""Breaches that people or a model make are recorded, and the applicant as approver is told of."""

from datetime import timedelta

import pytest

from stack.bpmn import UserTask, process
from taskwarden.runtime.retention import Retention
from taskwarden.store import brake
from tests.approvals.support import DIRECTORY, NOTICES, POOL, breaches, told
from tests.fixtures.daemon import driven, event, eventually, serving
from tests.fixtures.network import served
from tests.inspection.support import beside, findings
from tests.notices.support import Receiver

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
REASSIGN = '[four_eyes]\non_breach = "reassign"\n'


@pytest.fixture
def start(engine, database_url, clock):
    clock.move_to(clock.now().replace(hour=1, microsecond=0))
    return lambda settings="": driven(database_url, NOTICES + settings, clock=clock, **DIRECTORY)


async def own_approval(engine, step="approve"):
    return await engine.create_task(await engine.start(starter="ann"), step, "ann")


@pytest.mark.parametrize("first_is", ["open", "completed", "completed unseen"])
async def test_one_person_at_two_steps_is_only_recorded_and_once(engine, start, clock, first_is):
    async with start(REASSIGN) as warden:
        first = await engine.create_task(case := await engine.start(), "review", "p1")
        if first_is != "completed unseen":
            await warden.look(first)
        if first_is != "open":
            await engine.complete(first)
        clock.advance(HOUR)
        await warden.look(second := await engine.create_task(case, "approve", "P1"))
        await warden.look(first, second)
        await engine.complete(second)
        await warden.worker.sweep.once()
        assert (await breaches(warden), await told(warden)) == ([("approve", "P1", False)], [])


async def test_the_task_that_we_gave_out_is_not_the_breach(engine, start):
    async with start() as warden:
        await warden.look(ours := await engine.create_task(case := await engine.start(), "review", POOL))
        await warden.look(ours, await engine.create_task(case, "approve", "p1"))
        assert await breaches(warden) == [("approve", "p1", False)]


async def test_an_applicant_who_completes_anothers_task_is_a_breach(engine, start):
    async with start() as warden:
        await warden.look(task := await engine.create_task(await engine.start(starter="ann"), "approve", POOL))
        await engine.complete(task)
        await engine.pool.execute("update act_hi_taskinst set completed_by_ = 'ann'")
        await warden.send(event(task, "TASK_COMPLETED"))
        assert await breaches(warden) == [("approve", "ann", True)]


@pytest.mark.parametrize(
    ("settings", "placeholder", "moved_to"),
    [
        (REASSIGN, True, "p2"),
        (REASSIGN, False, "head"),
        (REASSIGN + '[[routes]]\nrole = "board"', False, "director"),
        ("", False, "ann"),
    ],
    ids=["pool", "manager", "route", "only told"],
)
async def test_where_an_approval_goes_from_its_applicant(engine, start, settings, placeholder, moved_to):
    async with start(settings) as warden:
        task = await engine.create_task(await engine.start(starter="ann"), "approve", POOL if placeholder else "sam")
        await warden.look(task)
        await engine.assign(task, "ann")
        await warden.look(task)
        assert (await engine.assignee(task), await told(warden)) == (moved_to, ["breach admin"])
        assert sum(row["tasks"] for row in await warden.rows("taking")) == (moved_to != "ann")


async def test_a_pause_holds_the_move_but_not_the_record(engine, start, clock):
    async with start(REASSIGN) as warden:
        await brake.pause(warden.pool, "all", "me", clock.now())
        await warden.look(task := await own_approval(engine))
        assert (await engine.assignee(task), await breaches(warden)) == ("ann", [("approve", "ann", True)])
        await brake.resume(warden.pool, "all", clock.now())
        await warden.fire_timers()
        assert (await engine.assignee(task), await told(warden)) == ("head", ["breach admin"])


async def test_a_breach_from_before_we_went_live_is_neither_told_nor_moved(engine, start, clock):
    old, done = await own_approval(engine), await own_approval(engine, "sign")
    await engine.complete(done)
    clock.advance(HOUR)
    async with start(REASSIGN) as warden, beside(warden) as doctor:
        await warden.look(old, done)
        assert await breaches(warden) == [("approve", "ann", False), ("sign", "ann", False)]
        assert (await engine.assignee(old), await told(warden)) == ("ann", [])
        assert await findings(doctor) == {"four_eyes_open": [old], "four_eyes_done": [done]}


async def test_a_breach_outlasts_the_audits_retention(engine, start, clock):
    async with start('[retention]\naudit = "P1D"') as warden:
        await warden.look(task := await own_approval(engine))
        await engine.complete(task)
        await warden.look(task)
        clock.advance(9 * DAY)
        await Retention(warden.worker.site, warden.worker.database).once()
        assert [row["action"] for row in await warden.rows("audit")] == ["breach"]


async def test_a_steps_first_of_the_day_is_told_at_once_and_the_rest_in_a_digest(engine, database_url, clock):
    clock.move_to(clock.now().replace(hour=1, microsecond=0))
    receiver = Receiver(clock)

    async def arrivals(count):
        await eventually(lambda: len(receiver.taken) >= count)
        return [body["kind"] for body in receiver.taken]

    async with served(receiver.handle) as url:
        settings = f'administrators = ["admin"]\n[channels.oa]\ntype = "webhook"\nurl = "{url}"\nnotices = "breach"'
        async with serving(database_url, settings, clock=clock, **DIRECTORY) as service:
            for step in ("approve", "approve", "approve", "sign"):
                await service.daemon.worker.sweep.feed([await own_approval(engine, step)], "test")
            assert await arrivals(2) == ["breach"] * 2
            assert "is or was with ann, whose own case this is" in receiver.taken[0]["text"]
            clock.advance(HOUR)
            assert (await arrivals(3))[2:] == ["digest"]
            assert receiver.taken[2]["totals"] == {"breach": 2}
            clock.advance(DAY)
            await service.daemon.worker.sweep.feed([await own_approval(engine)], "test")
            assert (await arrivals(4))[3:] == ["breach"]


@pytest.mark.parametrize(("moved_after", "blamed"), [(HOUR / 2, "p2"), (2 * HOUR, "p1")])
@pytest.mark.parametrize("ended", [False, True])
async def test_a_timeout_is_its_holders_at_the_deadline_though_we_were_down(
    engine, start, clock, moved_after, blamed, ended
):
    async with start() as warden:
        task = await engine.create_task(await engine.start(), "review", POOL, due=(began := clock.now()) + HOUR)
        await warden.look(task)
        clock.advance(moved_after)
        await engine.assign(task, "p2")
        clock.move_to(began + 3 * HOUR)
        await engine.assign(task, "p3")
        if ended:
            await engine.complete(task)
        await warden.fire_timers()
        assert [(row["outcome"], row["holder"]) for row in await warden.rows("outcome")] == [("timeout", blamed)]


async def test_a_route_that_replaces_the_applicant_at_once_has_prevented_the_breach(engine, start):
    async with start(REASSIGN + '[[routes]]\nrole = "board"\nreplace = true') as warden:
        await warden.look(task := await own_approval(engine))
        assert (await engine.assignee(task), await breaches(warden), await told(warden)) == ("director", [], [])


async def test_a_task_that_stays_with_its_holder_for_want_of_a_pool_is_not_stuck(engine, start):
    async with start('[[routes]]\nrole = "judge"\nreplace = true') as warden, beside(warden) as doctor:
        await warden.look(await engine.create_task(await engine.start(), "review", "sam"))
        assert (await told(warden), await findings(doctor)) == (["unassignable admin"], {})


async def test_a_breach_that_only_our_record_shows_is_recorded_once(engine, start):
    async with start() as warden:
        review = await engine.create_task(case := await engine.start(), "review")
        await engine.pool.execute("update act_ru_task set assignee_ = 'p1'")
        await warden.look(review)
        await engine.complete(review)
        await engine.pool.execute("update act_hi_taskinst set assignee_ = null")
        approve = await engine.create_task(case, "approve", "p1")
        for _ in range(3):
            await warden.look(review, approve)
        assert [row["action"] for row in await warden.rows("audit")] == ["breach"]


async def test_a_model_that_cannot_be_read_proves_nothing_against_the_applicant(engine, start, clock):
    await engine.deploy("claim", process("claim", UserTask("mend", assignee="${initiator}"), initiator="initiator"))
    await engine.pool.execute("delete from act_ge_bytearray")
    async with start(f'[engine]\nwrite = "sql"\n{REASSIGN}') as warden:
        clock.advance(HOUR)
        await warden.look(task := await own_approval(engine, "mend"))
        assert (await engine.assignee(task), await breaches(warden)) == ("ann", [])


async def test_a_called_process_can_give_the_applicant_a_step_by_its_callers_variable(engine, start, clock):
    await engine.deploy("claim", process("claim", UserTask("review"), initiator="applyUserId"))
    await engine.deploy("part", process("part", UserTask("mend", assignee="${applyUserId}"), UserTask("sign")))
    async with start() as warden:
        clock.advance(HOUR)
        called = await engine.start("part", called_by=await engine.start(starter="ann"))
        await warden.look(*[await engine.create_task(called, step, "ann") for step in ("mend", "sign")])
        assert await breaches(warden) == [("sign", "ann", True)]
