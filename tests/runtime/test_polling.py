"""With no listener, new tasks are found by their time of creation."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from taskwarden.runtime.polling import OVERLAP
from tests.fixtures.daemon import driven, eventually, serving
from tests.runtime.support import SECOND, clerks, new_task

HOUR = timedelta(hours=1)


@pytest.fixture
async def warden(database_url, clock):
    async with driven(database_url, people=clerks("a"), clock=clock) as warden:
        await warden.worker.polling.once()
        await warden.worker.sweep.once()
        yield warden


async def is_found(engine, warden, off_by=timedelta(0)):
    """A task from a node whose clock is so far from ours, or whose commit came so late."""
    engine.now = lambda: warden.clock.now() + off_by
    task = await new_task(engine)
    await warden.worker.polling.once()
    warden.clock.advance(SECOND)
    return await engine.assignee(task) == "a"


async def test_a_running_daemon_needs_no_sweep(engine, database_url):
    async with serving(database_url, '[sweep]\nevery = "PT1H"', people=clerks("a")) as service:
        await eventually(lambda: service.daemon.worker.sweep.has_swept)
        task = await new_task(engine)
        await eventually(lambda: engine.pool.fetchval("select assignee_ = 'a' from act_ru_task where id_ = $1", task))
        assert service.daemon.worker.sweep.found == 0


async def test_a_late_commit_is_found_within_the_overlap_and_by_the_sweep_after_it(engine, warden):
    for _ in range(20):
        assert await is_found(engine, warden)
    assert await is_found(engine, warden, -OVERLAP + 2 * SECOND)
    assert not await is_found(engine, warden, -2 * OVERLAP)
    assert (await warden.worker.polling.once(), await warden.worker.sweep.once()) == (0, 1)


@pytest.mark.parametrize("ahead", [30 * SECOND, 8 * HOUR, 9000 * HOUR])
async def test_a_time_in_the_future_does_not_move_the_cursor(engine, warden, ahead):
    assert await is_found(engine, warden, ahead)
    warden.clock.advance(2 * OVERLAP)
    assert await is_found(engine, warden)


async def test_an_engine_whose_clock_is_far_behind(engine, warden):
    for _ in range(20):
        assert await is_found(engine, warden, -8 * HOUR)


async def test_the_hour_that_comes_twice(engine, database_url, clock):
    engine.zone = ZoneInfo("Europe/Berlin")
    clock.move_to(datetime(2026, 10, 25, 0, 59, 40, tzinfo=UTC))
    async with driven(database_url, people=clerks("a"), clock=clock, zone=engine.zone) as warden:
        await warden.worker.polling.once()
        await warden.worker.sweep.once()
        for _ in range(45):
            assert await is_found(engine, warden)
