"""The daemon's doctor, which works in a process of its own."""

import asyncio
import os
import signal
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest
from prometheus_client import CollectorRegistry
from structlog.testing import capture_logs

from taskwarden.inspection.doctor import apart
from taskwarden.inspection.gauges import DoctorGauges
from taskwarden.model.errors import Unavailable
from taskwarden.testing import ManualClock
from tests.fixtures.daemon import driven, eventually
from tests.inspection.support import MINUTE
from tests.runtime.support import clerks, new_task

FREEZING = """
import os, pathlib, time
from taskwarden.plugin import Handler

class Freeze(Handler):
    async def handle(self, ctx):
        if os.getpid() != {daemon}:
            print("a plugin's chatter")
            pathlib.Path(__file__).with_name("pid.part").write_text(str(os.getpid()))
            pathlib.Path(__file__).with_name("pid.part").rename(pathlib.Path(__file__).with_name("pid"))
            while not pathlib.Path(__file__).with_name("thaw").exists():
                time.sleep(0.02)
"""


def gauges_of(warden, registry=None):
    return DoctorGauges(warden.worker.site, warden.worker.layout, registry or CollectorRegistry())


@asynccontextmanager
async def frozen(engine, database_url, folder, monkeypatch):
    """An examination that never lets its event loop go, until there is a file `thaw`."""
    (folder / f"{folder.name}.py").write_text(FREEZING.format(daemon=os.getpid()))
    monkeypatch.syspath_prepend(folder)
    options = {"people": clerks("a"), "handlers": {"freeze": __import__(folder.name).Freeze}}
    async with driven(database_url, '[[chains]]\nhandlers = ["freeze", "allocate"]', **options) as warden:
        await new_task(engine, "#clerk#south")
        examining = asyncio.create_task(gauges_of(warden).report(timedelta()))
        try:
            await eventually(lambda: asyncio.to_thread((folder / "pid").exists), 60)
            yield warden, examining, int((folder / "pid").read_text())
        finally:
            examining.cancel()
            await asyncio.wait([examining])


async def test_gauges_follow_the_findings_in_the_background(engine, database_url):
    registry, stop = CollectorRegistry(), asyncio.Event()
    async with driven(database_url, clock=ManualClock(), people=clerks("a")) as warden:
        task = await new_task(engine, "stranger")
        running = asyncio.create_task(gauges_of(warden, registry).run(stop))

        async def shows(count):
            warden.clock.advance(MINUTE)
            return registry.get_sample_value("taskwarden_doctor_findings", {"code": "holder_unknown"}) == count

        await eventually(lambda: shows(1), 60)
        await engine.complete(task)
        await eventually(lambda: shows(0), 60)
        stop.set()
        await asyncio.wait_for(running, 5)


async def test_tasks_are_allocated_while_the_doctor_is_frozen(engine, database_url, tmp_path, monkeypatch):
    async with frozen(engine, database_url, tmp_path, monkeypatch) as (warden, examining, _):
        await warden.look(task := await new_task(engine))
        assert (await engine.assignee(task), examining.done()) == ("a", False)
        (tmp_path / "thaw").touch()
        assert [finding.code for finding in (await examining).findings] == ["unassignable"]


async def test_a_stop_leaves_no_process_behind(engine, database_url, tmp_path, monkeypatch):
    async with frozen(engine, database_url, tmp_path, monkeypatch) as (_, _, pid):
        pass
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_a_doctor_that_is_killed_is_a_failure_with_its_cause(engine, database_url, tmp_path, monkeypatch):
    async with frozen(engine, database_url, tmp_path, monkeypatch) as (_, examining, pid):
        os.kill(pid, signal.SIGKILL)
        with capture_logs() as logs, pytest.raises(Unavailable):
            await examining
    assert [entry["cause"] for entry in logs] == ["It ended with SIGKILL."]


async def test_a_failure_is_logged_and_those_who_ask_together_share_one_examination(database_url, monkeypatch):
    async with driven(database_url, clock=ManualClock()) as warden:
        gauges = gauges_of(warden)
        with monkeypatch.context() as patch, capture_logs() as logs:
            patch.setattr(apart, "SECONDS", 0)
            with pytest.raises(Unavailable):
                await gauges.report(MINUTE)
        assert [entry["cause"] for entry in logs] == ["It did not finish in 0 s."]
        first, second = await asyncio.gather(gauges.report(MINUTE), gauges.report(MINUTE))
        assert first is second
