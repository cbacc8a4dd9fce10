"""The unit, by systemd's own analysis; and its command line, run with what systemd would give it."""

import asyncio
import re
import shlex
import signal
from contextlib import closing

import pytest

from tests.deploy.support import DEPLOY, Manager, status
from tests.fixtures.daemon import TASKWARDEN, logged, prepare, process, site_for
from tests.fixtures.machine import needs, run

UNIT = (DEPLOY / "systemd/taskwarden.service").read_text()


def setting(name):
    return re.search(rf"^{name}=(.*)$", UNIT, re.MULTILINE)[1]


@needs("systemd-analyze")
def test_the_unit_is_valid_and_hardened(tmp_path):
    unit, text = tmp_path / "taskwarden.service", UNIT.replace("/opt/taskwarden/bin/taskwarden", str(TASKWARDEN))
    unit.write_text(text)

    assert run("systemd-analyze", "verify", "--recursive-errors=no", unit) == ""
    run("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)  # an exposure of 1.5, out of 10

    unit.write_text(text.replace("ProtectHome", "ProtectHmoe"))
    with pytest.raises(AssertionError, match="ProtectHmoe"):
        run("systemd-analyze", "verify", "--recursive-errors=no", unit)


def test_a_child_that_runs_out_of_memory_does_not_stop_the_unit():
    assert setting("OOMPolicy") == "continue"


def as_the_unit(folder, url, settings):
    (folder / "taskwarden.toml").write_text(f'http.listen = "127.0.0.1:0"\n{settings}')
    (folder / "credentials").mkdir()
    (folder / "credentials" / setting("LoadCredential").partition(":")[0]).write_text(f"{url}\n")
    command = setting("ExecStart").replace("/etc/taskwarden", str(folder))
    arguments = shlex.split(command.replace("${CREDENTIALS_DIRECTORY}", str(folder / "credentials")))[1:]
    return process(folder, *arguments, NOTIFY_SOCKET=str(folder / "notify"), WATCHDOG_USEC="400000")


async def test_it_says_ready_feeds_the_watchdog_and_says_stopping(database_url, tmp_path):
    await prepare(site_for(database_url))
    manager = Manager(str(tmp_path / "notify"))
    with closing(manager.socket):
        async with as_the_unit(tmp_path, database_url, 'engine.timezone = "Asia/Shanghai"') as daemon:
            assert await manager.hear() == "READY=1"
            assert await status(f"{(await logged(daemon, 'started'))['http']}/readyz") == 200
            await manager.hear_until("WATCHDOG=1")

            daemon.send_signal(signal.SIGTERM)
            await manager.hear_until("STOPPING=1")
            assert await daemon.wait() == 0


async def test_a_reload_during_an_outage_does_not_starve_the_watchdog(own_postgres, tmp_path):
    await prepare(site_for(own_postgres.url()))
    manager = Manager(str(tmp_path / "notify"))
    with closing(manager.socket):
        async with as_the_unit(tmp_path, own_postgres.url(), 'engine.timezone = "Asia/Shanghai"') as daemon:
            await manager.hear_until("READY=1")
            own_postgres.stop()
            daemon.send_signal(signal.SIGHUP)
            hearing = asyncio.create_task(manager.hear_until("nothing"))
            await logged(daemon, "waiting_to_start")
            hearing.cancel()

            assert [await manager.hear() for _ in range(15)] == 15 * ["WATCHDOG=1"]
            own_postgres.start()
            await manager.hear_until("READY=1")


async def test_a_wrong_setting_ends_it_with_the_status_that_prevents_a_restart(database_url, tmp_path):
    async with as_the_unit(tmp_path, database_url, 'engine.timezone = "Nowhere"') as daemon:
        assert await daemon.wait() == int(setting("RestartPreventExitStatus"))
