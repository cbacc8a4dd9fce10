"""Pausing, the hourly limit and undoing."""

from datetime import timedelta

import pytest

from taskwarden.runtime.orders import give_order
from taskwarden.store import brake
from taskwarden.testing import member
from tests.fixtures.daemon import (
    driven,
    event,
    prepare,
    taskwarden,
    write_settings,
)
from tests.runtime.support import POOL, SECOND, assignees, clerks, new_task

HOUR = timedelta(hours=1)
PEOPLE = [*clerks("a", manager="m"), member("m", "head", "north")]
LADDER = '[[policies]]\nsteps = [{ at = "due", do = "escalate", timer = "late" }]'


@pytest.mark.parametrize(
    ("name", "meanwhile"),
    [("all", [POOL, "a", "a"]), ("allocate", [POOL, "m", "m"]), ("escalate", ["a"] * 3), ("taking", ["a"] * 3)],
)
async def test_what_is_paused_waits_on_every_replica_and_is_done_on_resume(
    engine, database_url, clock, name, meanwhile
):
    async with driven(database_url, LADDER, people=PEOPLE, clock=clock) as warden:
        await warden.look(
            due := await new_task(engine, "a", due=clock.now() + HOUR), timed := await new_task(engine, "a")
        )
        await brake.pause(engine.pool, name, "root", clock.now())
        await warden.send(event(new := await new_task(engine)), event(timed, "TIMER_FIRED", activityId="late"))
        await warden.advance(2 * HOUR)
        assert await warden.worker.sweep.once() == 0
        assert await assignees(engine, new, due, timed) == meanwhile
        assert await brake.resume(engine.pool, "all", clock.now()) == [name]
        await warden.advance(SECOND)
        assert await assignees(engine, new, due, timed) == ["a", "m", "m"]
        assert [row["outcome"] for row in await warden.rows("outcome")] == ["timeout"]


async def test_an_order_passes_the_brake(engine, database_url, clock):
    task = await new_task(engine, "a")
    async with driven(database_url, LADDER, people=PEOPLE, clock=clock) as warden:
        await brake.pause(engine.pool, "all", "root", clock.now())
        assert (await give_order(warden.worker, task, "trigger", "root")).status == "done"
    assert await engine.assignee(task) == "m"


async def test_a_bad_import_stops_at_the_hourly_limit(engine, database_url, clock, monkeypatch):
    tasks = [await new_task(engine) for _ in range(7)]
    async with driven(database_url, "brake.takings_per_hour = 3", people=clerks("a"), clock=clock) as warden:
        await warden.look(*tasks)
        monkeypatch.setattr("taskwarden.runtime.backlog.BATCH", 2)
        await prepare(warden.worker.site, clerks("b"))
        await warden.advance(3 * HOUR)
        assert sorted(await assignees(engine, *tasks)) == list("aaaabbb")
        assert [row["name"] for row in await brake.pauses(engine.pool)] == ["taking"]
        await warden.look(new := await new_task(engine))
        assert await engine.assignee(new) == "b"
        await brake.resume(engine.pool, "taking", clock.now())
        await warden.advance(SECOND)
    assert sorted(await assignees(engine, *tasks)) == list("abbbbbb")


async def test_undo_gives_back_what_nobody_has_touched_and_pauses(engine, database_url, tmp_path):
    tasks = [await new_task(engine) for _ in range(3)]
    async with driven(database_url, people=clerks("a")) as warden:
        await warden.look(*tasks)
        await prepare(warden.worker.site, clerks("b"))
        await warden.fire_timers()
        await warden.look(later := await new_task(engine))
        await engine.assign(tasks[1], "z")
        await engine.complete(tasks[2])
        await warden.look(tasks[2])
        write_settings(tmp_path, database_url)
        assert taskwarden(tmp_path, "undo", "--since", "2020-01-01").returncode == 2
        assert "Given back: 1 of 2." in taskwarden(tmp_path, "undo", "--since", "2020-01-01", "--yes").stdout
        await prepare(warden.worker.site, clerks("a", "b"))
        assert "Paused: all" in taskwarden(tmp_path, "resume", "escalate").stdout
        assert taskwarden(tmp_path, "resume").stdout == "Nothing is paused.\n"
        await warden.fire_timers()
        assert await assignees(engine, tasks[0], tasks[1], later) == ["a", "z", "b"]
        await prepare(warden.worker.site, clerks("b"))  # it is still a task that `allocate` gave
        await warden.fire_timers()
        assert await engine.assignee(tasks[0]) == "b"
    assert taskwarden(tmp_path, "pause", "retry").returncode == 2


async def test_a_task_is_owed_to_whoever_had_it_after_the_last_move_by_hand(engine, database_url, clock):
    began, people = clock.now(), [*PEOPLE, *clerks("z", manager="m")]
    async with driven(database_url, LADDER, people=people, clock=clock) as warden:
        await warden.look(task := await new_task(engine, due=began + HOUR))
        await engine.assign(task, "z")
        await warden.advance(2 * HOUR)
        assert await brake.takings_since(engine.pool, began) == [(task, "z", None, "m")]
        assert await brake.takings_since(engine.pool, began + 2 * HOUR) == []
