"""The stored procedure beside a daemon in shadow mode, the report on it, going live, and the way back."""

import csv
import json
from datetime import timedelta

import pytest

from stack import ROOT
from taskwarden.inspection import shadow_report as reports
from taskwarden.plugin import Absence
from tests.fixtures import manual
from tests.fixtures.daemon import driven, eventually, serving, taskwarden, write_settings
from tests.runtime.support import POOL, assignees, clerks, new_task

DAY = timedelta(days=1)
SOURCE = """
[directory.queries]
people = "select id, department, role as roles from baseline.person join baseline.person_role on person = id"
turns = "select role, department, person from baseline.turn"
[[policies]]
deadline = "P3D"
"""


@pytest.fixture
async def procedure(engine):
    await engine.pool.execute((ROOT / "bench/baseline.sql").read_text())
    await engine.pool.execute(
        """insert into baseline.person select unnest('{a,b,c,d}'::text[]), 'north';
           insert into baseline.person_role select 'clerk', id from baseline.person;
           create view old_task as
               select task as task_id, was as old_assignee_, became as new_assignee_ from baseline.audit"""
    )
    return lambda: engine.pool.fetchval("select baseline.allocate($1)", POOL)


async def compared(warden, **options):
    worker = warden.worker
    return await reports.shadow_report(worker.site, worker.database, worker.layout, **options)


async def test_from_the_procedure_to_taskwarden_and_back(engine, database_url, procedure, tmp_path):
    await new_task(engine)
    await procedure()  # a
    await engine.pool.execute("delete from act_ru_task")
    write_settings(tmp_path, database_url, f"shadow = true\n{SOURCE}")
    assert [taskwarden(tmp_path, *words).returncode for words in (["migrate"], ["directory", "sync"])] == [0, 0]

    def decided(task):
        return lambda: engine.pool.fetchval("select true from taskwarden.audit where task_id = $1", task)

    tasks = []
    async with serving(database_url, f'shadow = true\n{SOURCE}[sweep]\nevery = "PT0.1S"'):
        for starter, procedure_first in ((None, False), (None, True), ("d", True)):
            tasks.append(task := await new_task(engine, starter=starter, name="=审核"))
            if procedure_first:
                await procedure()
            await eventually(decided(task))
            await procedure()
    assert await assignees(engine, *tasks) == ["b", "c", "d"]
    assert await engine.pool.fetchval("select count(*) from act_ru_task where rev_ > 1 or due_date_ is not null") == 0

    report = json.loads(taskwarden(tmp_path, "shadow-report", "--json").stdout)
    assert {name: count for name, count in report["totals"].items() if count} == {
        "tasks": 3,
        "same": 2,
        "different": 1,
        "four_eyes": 1,
    }
    assert report["pools"] == {POOL: report["totals"]}
    [row] = csv.DictReader(taskwarden(tmp_path, "shadow-report", "--csv").stdout.removeprefix("\ufeff").splitlines())
    assert [row[name] for name in ("task_id", "name", "theirs", "ours")] == [tasks[2], "'=审核", "d", "a"]
    text = taskwarden(tmp_path, "shadow-report").stdout
    assert "present way: d (fault: d started the case)" in text

    # Shadow mode's turn is now at a, and the procedure's at d. Going live follows the procedure's.
    waiting = await new_task(engine)
    write_settings(tmp_path, database_url, SOURCE)
    assert [taskwarden(tmp_path, *words).returncode for words in (["directory", "sync"], ["sweep"])] == [0, 0]
    assert await assignees(engine, *tasks, waiting) == ["b", "c", "d", "a"]
    live = await engine.pool.fetch("select task_id from taskwarden.audit where not shadow and action = 'assign'")
    assert [task for (task,) in live] == [waiting]
    assert json.loads(taskwarden(tmp_path, "shadow-report", "--json").stdout) == report

    await engine.pool.execute(
        "create view t_curr_psn as select role role_id, department aab301, person psn_id from baseline.turn"
    )
    await engine.pool.execute(manual.examples("cutover.md", "sql")[-1])
    after = await new_task(engine)
    await procedure()
    assert await engine.assignee(after) == "b"


async def test_each_verdict_and_fault(engine, database_url, clock, monkeypatch):
    monkeypatch.setattr(reports, "PAGE", 2)
    away = [Absence("c", clock.now() - DAY, clock.now() + DAY)]
    settings = 'shadow = true\n[four_eyes]\napplicant = "by"'
    async with driven(database_url, settings, people=clerks("a", "b", "c"), absences=away, clock=clock) as warden:
        expected = {}

        async def play(verdict, fault, theirs, instance=None, pool=POOL, step="review"):
            clock.advance(timedelta(minutes=1))
            await warden.look(task := await engine.create_task(instance or await engine.start(), step, pool))
            await engine.assign(task, theirs or pool)
            expected[task] = verdict, fault
            return task

        await engine.complete(await play("same", None, "a", case := await engine.start()))
        await engine.complete(await play("different", "four_eyes", "a", case, step="approve"))
        await engine.finish(case)
        await engine.complete(await play("same", None, "a", sent_back := await engine.start()))
        await play("different", None, "a", sent_back)
        await play("different", "absent", "c")
        await play("left_waiting", None, None)
        await play("we_would_wait", None, "x", pool="#chief#north")
        await play("different", "four_eyes", "b", await engine.start(variables={"by": "b"}))
        await engine.assign(await play("same", None, "b"), "c")  # by hand, later
        engine.history = False
        await engine.complete(await play("unknown", None, "a"))
        clock.advance(3 * DAY)

        everything = await compared(warden, with_same=True)
        assert {task.task_id: (task.verdict, task.fault) for task in everything.tasks} == expected
        assert [pool.tasks for pool in everything.pools.values()] == [1, 9]
        few = await compared(warden, most=3)
        assert (few.totals, few.tasks) == (everything.totals, everything.tasks[:3])
        assert all(task.fault for task in few.tasks)
        assert (await compared(warden, since=clock.now())).totals.tasks == 0
