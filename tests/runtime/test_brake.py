"""Pausing, the hourly limit, undoing, reloading and retention."""

import csv
import io
import json
import signal
from datetime import timedelta

import aiohttp
import pytest

from taskwarden.runtime.orders import give_order
from taskwarden.runtime.retention import Retention
from taskwarden.store import brake
from taskwarden.testing import member
from tests.fixtures.daemon import (
    driven,
    event,
    eventually,
    logged,
    prepare,
    process,
    site_for,
    taskwarden,
    write_settings,
)
from tests.runtime.support import DEPARTMENTS, POOL, SECOND, assignees, clerks, new_task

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


async def test_a_reload_takes_good_settings_and_refuses_bad_ones(engine, database_url, tmp_path):
    await prepare(site_for(database_url), [member("z", "chief", "city")], departments=DEPARTMENTS)
    write_settings(tmp_path, database_url)
    task = await new_task(engine)
    async with process(tmp_path, "run") as daemon:
        url = (await logged(daemon, "started"))["http"]
        for faulty, cause in (("[[pools]]\nstratgy = 'x'", "stratgy"), ("shadow = true", "needs a restart")):
            write_settings(tmp_path, database_url, faulty)
            daemon.send_signal(signal.SIGHUP)
            assert cause in (await logged(daemon, "reload_refused"))["cause"]
        async with aiohttp.ClientSession(url) as http:
            assert "taskwarden_reload_failed 1.0" in await (await http.get("/metrics")).text()
        assert await engine.assignee(task) == POOL
        write_settings(tmp_path, database_url, "[[pools]]\nparent_role = 'chief'")
        daemon.send_signal(signal.SIGHUP)
        await logged(daemon, "started")
        await eventually(lambda: engine.pool.fetchval("select assignee_ = 'z' from act_ru_task"))
        daemon.terminate()
        assert await daemon.wait() == 0


@pytest.mark.parametrize(("settings", "kept"), [("", 2), ('retention.audit = "P30D"', 1)])
async def test_the_audit_is_kept_unless_told_otherwise_and_an_open_tasks_always(
    engine, database_url, clock, settings, kept
):
    tasks = [await new_task(engine, due=clock.now() + 9000 * HOUR * 2) for _ in range(2)]
    async with driven(database_url, settings, people=clerks("a"), clock=clock) as warden:
        await warden.look(*tasks)
        await engine.complete(tasks[0])
        await warden.look(tasks[0])
        retention = Retention(warden.worker.site, warden.worker.database)
        for days, audited, outcomes in ((29, 2, 1), (2, kept, 1), (400, kept, 0)):
            clock.advance(timedelta(days=days))
            await retention.once()
            assert (len(await warden.rows("audit")), len(await warden.rows("outcome"))) == (audited, outcomes)
        assert tasks[1] in {row["task_id"] for row in await warden.rows("audit")}


async def test_the_audit_can_be_exported(engine, database_url, tmp_path):
    async with driven(database_url, people=clerks("=1+1")) as warden:
        await warden.look(task := await new_task(engine))
    write_settings(tmp_path, database_url)
    [row] = csv.DictReader(io.StringIO(taskwarden(tmp_path, "audit").stdout.removeprefix("\ufeff")))
    assert (row["task_id"], row["became"]) == (task, "'=1+1")
    [entry] = json.loads(taskwarden(tmp_path, "audit", "--json", "--since", "2020-01-01").stdout)
    assert (entry["became"], entry["reason"]["code"]) == ("=1+1", "allocated")
    assert json.loads(taskwarden(tmp_path, "audit", "--json", "--until", "2020-01-01").stdout) == []
