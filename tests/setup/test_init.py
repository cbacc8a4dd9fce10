import os
import pty
import re
import stat
import subprocess
import tomllib
import uuid
from zoneinfo import ZoneInfo

import pytest

from taskwarden.site import Site
from tests.fixtures.daemon import TASKWARDEN, clean_environment, taskwarden
from tests.runtime.support import new_task

ANSWERS = ("--timezone", "Asia/Shanghai", "--no-listeners")


def written(folder):
    return tomllib.loads((folder / "taskwarden.toml").read_text())


def mode(folder):
    return stat.S_IMODE((folder / "taskwarden.toml").stat().st_mode)


async def test_the_file_works_is_private_and_is_never_overwritten(database_url, engine, tmp_path):
    await engine.pool.execute("alter schema public rename to 流程")
    done = taskwarden(tmp_path, "init", database_url, *ANSWERS)
    assert done.returncode == 0, done.stderr
    assert "Flowable 7.0.1 or later, in schema 流程" in done.stdout
    assert 'grant select, update on "流程".act_ru_task to taskwarden;' in done.stdout
    assert database_url.split(":")[2].split("@")[0] not in done.stdout + done.stderr
    assert mode(tmp_path) == 0o600
    assert written(tmp_path)["shadow"] is True
    assert written(tmp_path)["policies"] == [{"steps": [{"at": "due", "do": "escalate", "to": "manager"}]}]
    assert await engine.pool.fetchval("select to_regnamespace('taskwarden')") is None

    text = (tmp_path / "taskwarden.toml").read_text()
    again = taskwarden(tmp_path, "init", database_url, "--timezone", "UTC")
    assert (again.returncode, (tmp_path / "taskwarden.toml").read_text()) == (1, text)
    site = Site(tomllib.loads(re.sub(r"(?m)^# (?=\[|\w+ = )", "", text)))  # every example, uncommented
    assert (list(site.calendars), list(site.listeners), list(site.channels)) == (["office"], ["kafka"], ["ops"])


def test_a_url_from_the_environment_stays_there(database_url, tmp_path):
    assert taskwarden(tmp_path, "init", *ANSWERS, TASKWARDEN_DATABASE__URL=database_url).returncode == 0
    assert written(tmp_path)["database"] == {}
    assert mode(tmp_path) != 0o600


def test_engine_wide_listeners_mean_rest(database_url, tmp_path, nowhere):
    password = 'a"b\\c密码'
    url = f"http://{nowhere}/process-api"
    options = ("--timezone", "UTC", "--rest-url", url, "--rest-username", "warden", "--rest-password", password)
    done = taskwarden(tmp_path, "init", *options, TASKWARDEN_DATABASE__URL=database_url)
    assert done.returncode == 0, done.stderr
    engine = written(tmp_path)["engine"]
    assert engine["write"] == "rest"
    assert engine["rest"] == {"flavour": "flowable", "url": url, "username": "warden", "password": password}
    assert mode(tmp_path) == 0o600
    assert password not in done.stdout + done.stderr


async def test_the_zone_is_guessed_from_ids_that_hold_a_time(database_url, engine, tmp_path):
    engine.zone = ZoneInfo("Asia/Kolkata")
    for _ in range(3):
        await new_task(engine, task_id=str(uuid.uuid1()))
    done = taskwarden(tmp_path, "init", database_url)
    assert written(tmp_path)["engine"]["timezone"] == "Asia/Kolkata"
    assert "engine-wide listener" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["mysql://root:s3cret@127.0.0.1/engine"], 2, "only an engine on PostgreSQL"),
        ([], 2, "give a URL"),
        (["URL"], 2, "give --timezone"),
        (["URL", "--timezone", "Peking"], 2, "engine.timezone"),
        (["URL", "--timezone", "UTC", "--listeners"], 2, "give --rest-url"),
        (["URL", "--schema", "other"], 1, "set engine.schema to public"),
    ],
)
def test_a_wrong_call_gets_one_sentence_and_no_file(database_url, tmp_path, arguments, status, said):
    done = taskwarden(tmp_path, "init", *(database_url if word == "URL" else word for word in arguments))
    assert (done.returncode, len(done.stderr.splitlines())) == (status, 1)
    assert said in done.stderr
    assert "s3cret" not in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_terminal_is_asked(database_url, tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"Peking\nAsia/Shanghai\nn\n")
    done = subprocess.run(
        [TASKWARDEN, "init", database_url],
        cwd=tmp_path,
        env=clean_environment(),
        stdin=terminal,
        capture_output=True,
        text=True,
        timeout=60,
    )
    os.close(keyboard)
    os.close(terminal)
    assert "'Peking' is not a zone" in done.stderr
    assert "engine-wide listener" in done.stderr
    assert written(tmp_path)["engine"] == {"timezone": "Asia/Shanghai", "schema": "public", "write": "auto"}
