"""`inspect`, `doctor` and `jobs`, as an operator types them."""

import csv
import io
import json
from datetime import UTC, datetime

import asyncpg
import pytest

from stack.boot import running_rest
from tests.fixtures.daemon import prepare, site_for, taskwarden, write_settings
from tests.inspection.models import fail, job_of, with_a_job
from tests.runtime.support import POOL, clerks

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
NASTY = "=cmd|' /c calc'!A1 审批\x1b[2J"


@pytest.fixture
def run(tmp_path):
    def run(*arguments, status=0):
        done = taskwarden(tmp_path, *arguments)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


async def test_a_long_numeric_key_is_text_in_the_csv_and_exact_in_json(engine, database_url, tmp_path, run):
    write_settings(tmp_path, database_url)
    key = "110101199003074477"
    await engine.create_task(await engine.start(business_key=key), "review", "007", due=LONG_AGO)
    [row] = csv.DictReader(io.StringIO(run("inspect", "overdue", "--csv").stdout))
    assert (row["business_key"], row["holder"], row["priority"]) == (f"{key}\t", "007\t", "50")
    assert json.loads(run("inspect", "overdue", "--json").stdout)[0]["business_key"] == key


async def test_before_migrate_the_engine_s_text_stays_text_in_every_form(engine, database_url, tmp_path, run):
    write_settings(tmp_path, database_url)
    case = await engine.start(business_key="报销-7", starter="u1", variables={"note": NASTY, "lines": {"a": [1]}})
    task = await engine.create_task(case, "review", "u2", name=NASTY, due=LONG_AGO)

    for arguments in ("processes", "process 报销-7", "overdue", "tasks --person u2", "variables --contains CALC"):
        shown = run("inspect", *arguments.split()).stdout
        assert ("审批" in shown, "报销-7" in shown, "\x1b" in shown) == (True, True, False)
    exported = run("inspect", "overdue", "--csv").stdout
    assert exported.startswith("\ufefftask_id,")
    [row] = csv.DictReader(io.StringIO(exported[1:]))
    assert (row["task_id"], row["name"], row["due"]) == (task, f"'{NASTY}", "2020-01-01 08:00:00+08:00")
    assert [row["name"] for row in json.loads(run("inspect", "tasks", "--json").stdout)] == [NASTY]
    report = json.loads(run("inspect", "process", task, "--json").stdout)
    assert report["waiting_for"].startswith("Waiting for u2")
    assert [variable["value"] for variable in report["variables"]] == [{"a": [1]}, NASTY]
    assert json.loads(run("inspect", "overdue", "--by", "holder", "--json").stdout)[0]["holder"] == "u2"
    assert json.loads(run("inspect", "jobs", "--json").stdout) == []
    assert "No running process" in run("inspect", "process", "nothing", status=1).stderr
    assert "PT30S" in run("inspect", "overdue", "--late-by", "3", status=2).stderr
    assert [found["code"] for found in json.loads(run("doctor", "--json", status=1).stdout)] == [
        "schema_missing",
        "overdue",
    ]


async def test_the_doctor_s_status_and_a_list_that_is_cut_short(engine, database_url, tmp_path, run):
    write_settings(tmp_path, database_url)
    await prepare(site_for(database_url), clerks("a"))
    case = await engine.start()
    await engine.create_task(case, "review", POOL)
    assert run("doctor").stdout == "Nothing is stuck or wrong.\n"
    assert "assigned to a" in run("inspect", "process", case).stdout
    assert await engine.assignee(task := await engine.create_task(case, "sign", "stranger")) == "stranger"
    shown = run("doctor", "--language", "zh", status=1).stdout
    assert (task in shown, "以下办理人不在人员名录中：stranger" in shown) == (True, True)
    short = run("inspect", "tasks", "--limit", 1, "--json")
    assert (len(json.loads(short.stdout)), "There are more" in short.stderr) == (1, True)
    assert "[engine.rest]" in run("jobs", "retry", "j1", status=2).stderr


async def test_dead_jobs_are_retried_and_deleted_by_the_engine_and_audited(engines, tmp_path, run):
    with engines.database() as url, running_rest(url) as rest:
        engine, database = rest.engine, await asyncpg.connect(url)
        await engine.deploy(with_a_job("claim"))
        cases = [await engine.start("claim") for _ in range(2)]
        mended, hopeless = [await job_of(database, case) for case in cases]
        await prepare(site_for(url))

        def sign_in(password, first=""):
            api = f'[engine.rest]\nurl = "{rest.url}"\nusername = "{rest.username}"\npassword = "{password}"'
            write_settings(tmp_path, url, f"{first}\n{api}")

        sign_in(rest.password)
        assert "not a dead letter" in run("jobs", "delete", mended, "--yes", status=1).stderr
        await fail(engine, mended)
        await fail(engine, hopeless)
        assert "    at org.flowable" in run("inspect", "jobs", mended).stdout
        assert "Cannot resolve identifier 'gateway'" in run("inspect", "jobs").stdout
        assert "--yes" in run("jobs", "retry", mended, status=2).stderr
        assert "no job 'typo'" in run("jobs", "retry", mended, "typo", "--yes", status=1).stderr
        sign_in(rest.password, "shadow = true")
        assert "shadow" in run("jobs", "retry", mended, "--yes", status=2).stderr
        sign_in("wrong")
        assert run("jobs", "retry", "--all", "--yes", status=1).stdout == "Jobs retried: 0 of 2.\n"
        assert await database.fetchval("select count(*) from act_ru_deadletter_job") == 2
        refused = await database.fetch("delete from taskwarden.audit returning reason ->> 'code'")
        assert [code for (code,) in refused] == ["ordered", "not_confirmed"]

        sign_in(rest.password)
        await engine.call("runtime", "setVariable", cases[0], "gateway", "up")
        run("jobs", "retry", mended, "--yes")
        await engine.call("management", "executeJob", mended)
        assert [task.key for task in await engine.tasks(cases[0])] == ["file"]
        assert run("jobs", "delete", "--all", "--process", "claim", "--yes").stdout == "Jobs deleted: 1 of 1.\n"
        audit = await database.fetch("select case_id, action, was, ordered_by from taskwarden.audit order by at")
        await database.close()
        expected = [(cases[0], "retry job", mended)] * 2 + [(cases[1], "delete job", hopeless)] * 2
        assert [tuple(row)[:3] for row in audit] == expected
        assert all(row["ordered_by"] for row in audit)
        shown = run("inspect", "process", cases[1]).stdout
        assert "delete job: done" in shown
        assert shown.startswith("Standing at pay with no task, job or event")
