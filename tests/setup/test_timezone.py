"""The engine is in Shanghai unless a test moves it."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from structlog.testing import capture_logs

from taskwarden.runtime.metrics import Metrics
from taskwarden.runtime.orders import give_order
from tests.deadlines.support import DAY, DEPARTMENTS, ESCALATE, HOUR, MONDAY, PEOPLE, policy
from tests.fixtures.daemon import driven, event

SECOND, MINUTE = timedelta(seconds=1), timedelta(minutes=1)
SHANGHAI, GREENWICH, BERLIN = ZoneInfo("Asia/Shanghai"), ZoneInfo("UTC"), ZoneInfo("Europe/Berlin")
POLICY = policy(ESCALATE, deadline="PT4H")


@pytest.fixture
def warden_in(database_url, clock):
    clock.move_to(MONDAY)
    return lambda zone, settings=POLICY: driven(
        database_url, settings, zone=zone, clock=clock, people=PEOPLE, departments=DEPARTMENTS
    )


async def new_task(engine, assignee="u1", *, age=timedelta(0), starter=None, **fields):
    now = engine.now
    engine.now = lambda: now() - age
    task = await engine.create_task(await engine.start(starter=starter), "review", assignee, **fields)
    engine.now = now
    return task


async def sweeps(warden, engine, rounds, **fields):
    """A sweep, and then so many more that each find a new task."""
    await warden.worker.sweep.once()
    for _ in range(rounds):
        warden.clock.advance(15 * SECOND)
        await new_task(engine, **fields)
        warden.clock.advance(15 * SECOND)
        await warden.worker.sweep.once()


async def is_held(warden):
    await warden.fire_timers()
    return b"taskwarden_timers_held 1.0" in await Metrics(warden.worker, {}).exposition()


async def test_sweeps_alone_find_tasks_that_look_hours_old(warden_in, engine):
    engine.zone = GREENWICH
    async with warden_in(SHANGHAI) as warden:
        warden.clock.advance(DAY)  # or they would be held as older than their policy
        await sweeps(warden, engine, 2)
        assert not await is_held(warden)
        with capture_logs() as logs:
            await sweeps(warden, engine, 3)
            assert await is_held(warden)
        # Two were escalated before there was proof, and none after it.
        assert await engine.pool.fetchval("select count(*) from act_ru_task where assignee_ = 'm1'") == 2
        assert await engine.pool.fetchval("select count(due_date_) from act_ru_task") == 2
        assert len(await warden.rows("outcome")) == 2
    [entry] = [entry for entry in logs if entry["event"] == "timezone_wrong"]
    assert (entry["engine"], entry["would_fit"][0]) == ("UTC+00:00", "UTC")


async def test_events_with_a_creation_time_stop_the_very_batch_that_they_come_in(warden_in, engine, clock):
    engine.zone = GREENWICH
    async with warden_in(SHANGHAI) as warden:
        tasks = [await new_task(engine, "#clerk#north") for _ in range(3)]
        await warden.send(*(event(task, createTime=int(clock.now().timestamp() * 1000)) for task in tasks))
        assert await is_held(warden)
        rows = [await engine.task(task) for task in tasks]
        assert [(row["assignee_"], row["due_date_"]) for row in rows] == [("u1", None), ("u2", None), ("u1", None)]


async def test_tasks_from_the_future_hold_every_replica_until_the_setting_is_mended(warden_in, engine, clock):
    tasks = [await new_task(engine) for _ in range(3)]
    async with warden_in(GREENWICH) as first, warden_in(GREENWICH) as second:
        await first.worker.sweep.once()
        assert await is_held(second)
    async with warden_in(BERLIN) as restarted:
        await restarted.worker.sweep.once()
        await restarted.advance(DAY)
        assert await is_held(restarted)
        assert [(await engine.task(task))["due_date_"] for task in tasks] == [None] * 3
    async with warden_in(SHANGHAI) as mended:
        assert not await is_held(mended)
        await mended.worker.sweep.once()
        for task in tasks:
            row = await engine.task(task)
            assert (row["assignee_"], row["due_date_"]) == ("m1", MONDAY + 4 * HOUR)


async def test_a_first_sweep_hears_the_newest_tasks_before_it_dates_the_oldest(warden_in, engine, monkeypatch):
    monkeypatch.setattr("taskwarden.runtime.backlog.BATCH", 10)
    for age in [DAY] * 10 + [MINUTE] * 3:
        await new_task(engine, age=age)
    async with warden_in(GREENWICH) as warden:
        await warden.worker.sweep.once()
    assert await engine.pool.fetchval("select count(due_date_) from act_ru_task") == 0


async def test_fresh_tasks_that_fit_lift_the_hold(warden_in, engine, clock):
    async with warden_in(SHANGHAI) as warden:
        early = await new_task(engine, due=clock.now() + HOUR)
        await sweeps(warden, engine, 3)
        engine.zone = GREENWICH  # the JVM was restarted without its zone
        await sweeps(warden, engine, 3)
        await warden.advance(HOUR)
        assert (await give_order(warden.worker, early, "trigger", "u1001")).status == "nothing_to_do"
        assert await engine.assignee(early) == "u1"
        engine.zone = SHANGHAI
        await sweeps(warden, engine, 3)
        assert not await is_held(warden)
        assert await engine.assignee(early) == "m1"


async def test_a_hold_counts_nothing_and_does_not_spin_but_busy_tasks_get_their_look(warden_in, engine, clock):
    engine.zone = GREENWICH
    async with warden_in(SHANGHAI, "") as warden:
        clock.advance(DAY)
        await sweeps(warden, engine, 3)
        late = await new_task(engine, due=clock.now() - HOUR)
        await new_task(engine, "#nobody#north", due=clock.now() - HOUR)
        busy = await new_task(engine, "#clerk#north")
        async with engine.pool.acquire() as connection, connection.transaction():
            await connection.execute("select from act_ru_task where id_ = $1 for update", busy)
            await warden.worker.sweep.once()
        steps = []
        warden.worker.pipeline.observers.append(steps.append)
        await warden.advance(10 * MINUTE)
        assert await engine.assignee(busy) == "u1"
        assert 10 <= len(steps) <= 15  # the waiting task's, once a minute
        await engine.complete(late)
        await warden.worker.sweep.once()
        assert await warden.rows("outcome") == []


async def test_a_backlog_and_its_replay_are_no_evidence(warden_in, engine, clock):
    for _ in range(3):
        tasks = [await new_task(engine) for _ in range(4)]
        created = int(clock.now().timestamp() * 1000)
        clock.advance(8 * HOUR)
        async with warden_in(SHANGHAI) as warden:
            await warden.send(*(event(task, createTime=created) for task in tasks[:2]))
            await warden.worker.sweep.once()
            await warden.look(*tasks)
            assert not await is_held(warden)


@pytest.mark.parametrize(("age", "count"), [(8 * HOUR, 20), (HOUR, 20), (400 * DAY, 5), (-8 * HOUR, 1), (-DAY * 9, 5)])
async def test_one_import_or_long_transaction_is_no_evidence(warden_in, engine, age, count):
    async with warden_in(SHANGHAI) as warden:
        for _ in range(3):
            await sweeps(warden, engine, 1)
            for number in range(count):
                await warden.look(await new_task(engine, age=age - number * SECOND))
                assert not await is_held(warden)


@pytest.mark.parametrize("day", [datetime(2026, 10, 25, tzinfo=UTC), datetime(2026, 3, 29, tzinfo=UTC)])
async def test_a_change_of_clocks_is_no_evidence(warden_in, engine, clock, day):
    engine.zone = BERLIN
    clock.move_to(day - HOUR)
    async with warden_in(BERLIN) as warden:
        for _ in range(10):
            await sweeps(warden, engine, 3)
            assert not await is_held(warden)
            clock.advance(29 * MINUTE)
        assert (await warden.rows("engine_offset"))[0]["minutes"] == [60 if day.month == 10 else 120]


async def test_what_shadow_mode_measured_guards_the_first_live_start(warden_in, engine):
    async with warden_in(SHANGHAI, f"shadow = true\n{POLICY}") as warden:
        await sweeps(warden, engine, 3)
    async with warden_in(ZoneInfo("Asia/Tokyo")) as warden:
        assert await is_held(warden)
