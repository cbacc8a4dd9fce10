"""The commands of the main job, as processes."""

import csv
import io
import json
import signal
import socket
import subprocess

import aiohttp
import pytest

from tests.fixtures.daemon import (
    TASKWARDEN,
    clean_environment,
    event,
    eventually,
    logged,
    metric_values,
    prepare,
    process,
    site_for,
    taskwarden,
    write_settings,
)
from tests.runtime.support import assignees, clerks, new_task


@pytest.fixture
async def folder(tmp_path, database_url):
    write_settings(tmp_path, database_url)
    await prepare(site_for(database_url), clerks("a", "b"))
    return tmp_path


def assert_one_sentence(done, status, *words):
    assert (done.returncode, done.stdout) == (status, "")
    assert len(done.stderr.splitlines()) == 1
    assert "hunter2" not in done.stderr
    for word in words:
        assert word in done.stderr


async def test_from_an_empty_database_to_a_first_allocation(engine, database_url, tmp_path):
    write_settings(tmp_path, database_url)
    tasks = [await new_task(engine) for _ in range(3)]
    (tmp_path / "people.csv").write_text("id,department,roles\n007,north,clerk\n008,north,clerk\n")
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(map(event, tasks[:2])))
    assert_one_sentence(taskwarden(tmp_path, "run"), 1, "taskwarden migrate")
    assert "now at version" in taskwarden(tmp_path, "migrate").stdout
    assert taskwarden(tmp_path, "directory", "import", "--people", "people.csv").returncode == 0
    assert taskwarden(tmp_path, "replay", "events.jsonl").stdout == "Lines 2, allocated 2.\n"
    assert json.loads(taskwarden(tmp_path, "sweep", "--json").stdout)["allocated"] == 1
    assert await assignees(engine, *tasks) == ["007", "008", "007"]


def test_an_unreachable_database_is_one_sentence(tmp_path, nowhere):
    url = f"postgresql://warden:hunter2@{nowhere}/engine"
    variables = {"TASKWARDEN_DATABASE__URL": url, "TASKWARDEN_ENGINE__TIMEZONE": "UTC"}
    assert_one_sentence(taskwarden(tmp_path, "migrate", **variables), 1, "Cannot connect", f"{nowhere}/engine")


@pytest.mark.parametrize("path", ["engine?password=top@hunter2", "hunter2@db/engine"])
def test_no_part_of_an_unescaped_password_is_shown(tmp_path, nowhere, path):
    write_settings(tmp_path, f"postgresql://{nowhere}/{path}")
    assert_one_sentence(taskwarden(tmp_path, "migrate"), 1, "Cannot connect")


@pytest.mark.parametrize("closed", ["<&-", ">&-", "<&- >&-"])
def test_a_command_needs_no_standard_input_or_output(tmp_path, nowhere, closed):
    write_settings(tmp_path, f"postgresql://{nowhere}/db")
    command = ["sh", "-c", f'exec "$0" migrate {closed}', TASKWARDEN]
    done = subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True)
    assert_one_sentence(done, 1, "Cannot connect")


def test_a_wrong_setting_is_one_sentence_and_status_2(tmp_path, nowhere):
    write_settings(tmp_path, f"postgresql://warden:hunter2@{nowhere}/engine", "shadwo = true")
    assert_one_sentence(taskwarden(tmp_path, "run"), 2, "'shadwo'", "'shadow'")
    assert_one_sentence(taskwarden(tmp_path, "run", "--config", "other.toml"), 2, "other.toml")
    assert_one_sentence(taskwarden(tmp_path, "--config", "other.toml", "run"), 2, "other.toml")


async def test_run_names_the_engine_tables_that_are_missing(engine, folder):
    await engine.pool.execute("drop table act_ru_identitylink")
    assert_one_sentence(taskwarden(folder, "run"), 1, "act_ru_identitylink")


async def test_run_says_when_its_port_is_taken(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert_one_sentence(taskwarden(folder, "run", TASKWARDEN_HTTP__LISTEN=address), 1, address, "http.listen")


async def test_a_schema_from_a_later_release_is_refused(engine, folder):
    await engine.pool.execute("insert into taskwarden.migration values (999)")
    assert_one_sentence(taskwarden(folder, "run"), 1, "999", "upgrade")


async def test_with_no_listener_the_daemon_lives_on_its_sweep_and_stops_cleanly(engine, folder):
    task = await new_task(engine)
    async with process(folder, "run", TASKWARDEN_SWEEP__EVERY="PT0.1S", TASKWARDEN_HTTP__TOKEN="hunter2") as daemon:
        url = (await logged(daemon, "started"))["http"]
        await eventually(lambda: engine.pool.fetchval("select count(*) = 1 from taskwarden.audit"))
        later = await new_task(engine)  # a poll would take it ahead of the first sweep's backlog
        await eventually(lambda: engine.pool.fetchval("select count(*) = 2 from taskwarden.audit"))
        async with aiohttp.ClientSession(url) as http:
            assert [(await http.get(path)).status for path in ("/healthz", "/readyz")] == [200, 200]
            values = metric_values(await (await http.get("/metrics")).text())
        assert (values["taskwarden_allocations_total"], values["taskwarden_database_up"]) == (2, 1)
        assert {"taskwarden_timeout_ratio", "taskwarden_handling_seconds_count"} <= values.keys()
        daemon.send_signal(signal.SIGTERM)
        rest = await daemon.stderr.read()
        assert await daemon.wait() == 0
    assert [json.loads(line)["event"] for line in rest.splitlines()] == ["stopped"]
    assert await assignees(engine, task, later) == ["a", "b"]


async def test_dead_letters_can_be_listed_shown_retried_and_discarded(engine, folder):
    task = await new_task(engine)
    (folder / "=events.jsonl").write_bytes(b"\x1b[2J\xff not json\n" + event(task))
    for _ in range(2):
        done = taskwarden(folder, "replay", "=events.jsonl")
        assert (done.returncode, await engine.assignee(task)) == (1, "a")
    [letter] = json.loads(taskwarden(folder, "dead-letters", "list", "--json").stdout)
    assert (letter["kind"], letter["origin"]) == ("message", "=events.jsonl:1")
    [row] = csv.DictReader(io.StringIO(taskwarden(folder, "dead-letters", "list", "--csv").stdout))
    assert row["origin"] == "'=events.jsonl:1"
    shown = taskwarden(folder, "dead-letters", "show", letter["id"]).stdout
    assert "\\xff not json" in shown
    assert "\x1b" not in shown
    assert taskwarden(folder, "dead-letters", "retry", letter["id"]).returncode == 1
    assert_one_sentence(taskwarden(folder, "dead-letters", "discard", letter["id"], "nothing"), 1, "'nothing'")
    assert_one_sentence(taskwarden(folder, "dead-letters", "discard", "--all"), 2, "--yes")
    assert taskwarden(folder, "dead-letters", "discard", letter["id"]).stdout == "Dead letters discarded: 1.\n"
    assert taskwarden(folder, "dead-letters", "list").stdout == "There are no dead letters.\n"
