"""Deadlines through the database, and on a real Flowable and Kafka."""

import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import aiohttp
import pytest

from stack.bpmn import BoundaryTimer, UserTask, process
from taskwarden.testing import ManualClock
from tests.deadlines.support import CALENDAR, DAY, DEPARTMENTS, ESCALATE, HOUR, MONDAY, PEOPLE, policy
from tests.fixtures.daemon import driven, eventually, metric_values, serving

DIRECTORY = {"people": PEOPLE, "departments": DEPARTMENTS}
SECOND = timedelta(seconds=1)


async def test_daemon_database_engine_and_calendar_agree_across_a_change_of_clocks(
    database_url, engine, far_away_process
):
    clock = ManualClock(datetime(2026, 10, 23, 8, tzinfo=UTC))  # Friday 16:00 in Shanghai, 10:00 in Berlin
    engine.now, engine.zone = clock.now, ZoneInfo("Europe/Berlin")
    database = await engine.pool.fetchval("select current_database()")
    await engine.pool.execute(f"alter database {database} set timezone = 'Pacific/Auckland'")
    settings = CALENDAR + policy(ESCALATE, deadline="P1D", calendar="office")
    async with driven(database_url, settings, zone=engine.zone, clock=clock, **DIRECTORY) as warden:
        task = await engine.create_task(await engine.start(), "review", "u1")
        await warden.look(task)
        for table in ("act_ru_task", "act_hi_taskinst"):
            assert await engine.pool.fetchval(f"select due_date_::text from {table}") == "2026-10-26 09:00:00"
        await warden.advance(3 * DAY - SECOND)
        assert await engine.assignee(task) == "u1"
        await warden.advance(SECOND)
        assert await engine.assignee(task) == "m1"


@pytest.fixture
def far_away_process(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/Los_Angeles")
        time.tzset()
        yield
    time.tzset()


async def test_a_restart_repeats_no_step_and_escalates_once_for_its_downtime(database_url, engine, clock):
    clock.move_to(MONDAY)
    settings = policy('{ do = "escalate", every = "PT1H", times = 3 }', deadline="PT1H")
    task = await engine.create_task(await engine.start(), "review", "u1")
    holders = []
    for downtime in (0 * HOUR, HOUR, 0 * HOUR, DAY, 0 * HOUR, HOUR):
        clock.advance(downtime)
        async with driven(database_url, settings, clock=clock, **DIRECTORY) as warden:
            await warden.look(task)
            holders.append(await engine.assignee(task))
            outcomes = await warden.rows("outcome")
    assert holders == ["u1", "m1", "m1", "m2", "m2", "m3"]
    assert [row["outcome"] for row in outcomes] == ["timeout"]


async def test_shadow_mode_climbs_the_ladder_and_leaves_the_engine_alone(database_url, engine, clock):
    clock.move_to(MONDAY)
    settings = "shadow = true\n" + policy('{ do = "escalate", every = "PT1H", times = 2 }', deadline="PT1H")
    async with driven(database_url, settings, clock=clock, **DIRECTORY) as warden:
        task = await engine.create_task(await engine.start(), "review", "u1")
        before = await engine.task(task)
        await warden.look(task)
        await warden.advance(DAY)
        assert [row["became"] for row in await warden.rows("audit")] == [(MONDAY + HOUR).isoformat(), "m1", "m2"]
    assert await engine.task(task) == before


async def test_on_flowable_and_kafka_an_overdue_task_goes_to_the_manager(engines, kafka, webhook):
    with engines.fresh("flowable-7", forward=True) as engine:
        clock = ManualClock(datetime.now(UTC).replace(microsecond=0))
        await engine.set_clock(clock.now())
        await engine.deploy(process("claim", UserTask("review", "#clerk#north", due="PT1H")))
        await engine.deploy(process("timed", UserTask("review", "u1", timer=BoundaryTimer("late", "P9D"))))
        settings = f"""
            sweep.every = "P30D"  # so that only Kafka can bring the news
            listeners.kafka = {{ bootstrap_servers = "{kafka.bootstrap}", topics = ["{engine.topic}"] }}
            channels.ops = {{ type = "webhook", url = "{webhook.url}", notices = ["escalated", "overdue"] }}
            {policy('{ do = "escalate", timer = "late" }', match='{ process = "timed" }', deadline="P5D")}
            {policy(ESCALATE)}"""

        async def reads(name, value):
            async with aiohttp.request("GET", f"{service.url}/metrics") as reply:
                return metric_values(await reply.text())[f"taskwarden_{name}"] == value

        async def is_with(task, person):
            return (await engine.task(task.id)).assignee == person

        async with serving(engine.database_url, settings, zone=engine.zone, clock=clock, **DIRECTORY) as service:
            pool = service.daemon.worker.database.pool
            [left] = await engine.tasks(await engine.start("claim", business_key="C-1"))
            await eventually(lambda: is_with(left, "u1"))
            [done] = await engine.tasks(await engine.start("claim", business_key="C-2"))
            await eventually(lambda: is_with(done, "u2"))

            clock.move_to(done.due - SECOND)
            await engine.set_clock(clock.now())
            await engine.complete(done.id)
            await eventually(lambda: reads("deadlines_met_total", 1))
            assert await reads("timeout_ratio", 0)
            assert await is_with(left, "u1")

            clock.advance(SECOND)
            await eventually(lambda: is_with(left, "m1"))
            await eventually(lambda: reads("timeout_ratio", 0.5))
            assert await reads("escalations_total", 1)
            assert await reads("timeouts_total", 1)

            await eventually(lambda: len(webhook.taken) >= 2)
            await engine.complete(left.id, user="m1")
            await eventually(lambda: pool.fetchval("select count(*) = 0 from taskwarden.watch"))
            await service.daemon.outbox.flush()
            assert sorted((notice["kind"], notice["taskId"], notice["recipient"]) for notice in webhook.taken) == [
                ("escalated", left.id, "m1"),
                ("escalated", left.id, "u1"),
            ]
            assert await reads("timeout_ratio", 0.5)

            # A deadline of ours shows in the engine's API, and the model's own timer fires the step early.
            [timed] = await engine.tasks(instance := await engine.start("timed"))

            async def due():
                return (await engine.task(timed.id)).due

            assert await eventually(due) == timed.created + 5 * DAY
            [timer] = await engine.timers(instance)
            await engine.fire(timer.id)
            await eventually(lambda: is_with(timed, "m1"))
