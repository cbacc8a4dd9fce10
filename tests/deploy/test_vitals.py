"""What /healthz and the watchdog make of hung loops and of outages."""

import asyncio
import os
import signal
import uuid
from contextlib import asynccontextmanager, closing

import pytest

from taskwarden.model.causes import Look
from taskwarden.runtime import pipeline, timers, vitals
from taskwarden.runtime.chains import MOST_LOSSES
from taskwarden.runtime.systemd import report_until
from taskwarden.runtime.timers import Timers
from taskwarden.runtime.writer import Writer
from tests.deploy.support import Manager, answers, status
from tests.fixtures.daemon import eventually, serving
from tests.runtime.support import clerks, new_task

TIME_LIMIT, PATIENCE, CHECK = 0.5, 1.0, 0.2  # seconds
SETTINGS = f'[[chains]]\ntime_limit = "PT{TIME_LIMIT}S"'
PAST_PATIENCE = PATIENCE + MOST_LOSSES * TIME_LIMIT + 5 * CHECK  # by when a hang would have been declared
FEED_SECONDS = 0.05
FED = "WATCHDOG=1\nSTATUS="


@pytest.fixture(autouse=True)
def manager(monkeypatch):
    name = uuid.uuid4().hex
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
    monkeypatch.setenv("WATCHDOG_USEC", str(int(4e6 * FEED_SECONDS)))
    monkeypatch.setattr(vitals, "CHECK_SECONDS", CHECK)
    monkeypatch.setattr(vitals, "PATIENCE_SECONDS", PATIENCE)
    monkeypatch.setattr(pipeline, "LONGEST_PAUSE", 0.1)
    monkeypatch.setattr(timers, "POLL_SECONDS", 0.05)
    manager = Manager(f"\0{name}")
    with closing(manager.socket):
        yield manager


@asynccontextmanager
async def supervised_by(manager, url):
    async with serving(url, SETTINGS, people=clerks("a")) as service, asyncio.TaskGroup() as tasks:
        stop = asyncio.Event()
        tasks.create_task(report_until(stop, service.daemon.vitals))
        await manager.hear_until("READY=1")
        yield service
        stop.set()


async def assert_fed_for(seconds, manager, service):
    assert {await manager.hear() for _ in range(int(seconds / FEED_SECONDS))} == {FED}
    assert await status(f"{service.url}/healthz") == 200


def gated(monkeypatch, kind, method):
    """While the returned event is clear, the method hangs."""
    gate, original = asyncio.Event(), getattr(kind, method)
    gate.set()

    async def hanging(*arguments):
        await gate.wait()
        return await original(*arguments)

    monkeypatch.setattr(kind, method, hanging)
    return gate


@pytest.mark.parametrize(("loop", "kind", "method"), [("pipeline", Writer, "write"), ("timers", Timers, "fire_due")])
async def test_a_hung_loop_starves_the_watchdog(engine, database_url, manager, monkeypatch, loop, kind, method):
    gate = gated(monkeypatch, kind, method)
    async with supervised_by(manager, database_url) as service:
        gate.clear()
        handling = asyncio.create_task(service.daemon.worker.handle([Look(await new_task(engine))], "test"))

        assert f"the loop {loop} has stood still" in await manager.hear_until("STATUS=Hung")
        assert not any("WATCHDOG" in message for message in [await manager.hear() for _ in range(5)])
        assert await status(f"{service.url}/healthz") == 503

        gate.set()
        await handling
        await manager.hear_until(FED)
        assert await status(f"{service.url}/healthz") == 200


async def test_having_no_work_is_no_hang(database_url, manager):
    async with supervised_by(manager, database_url) as service:
        await assert_fed_for(PAST_PATIENCE, manager, service)


@asynccontextmanager
async def stopped(server, _):
    await asyncio.to_thread(server.stop)
    yield
    await asyncio.to_thread(server.start)


@asynccontextmanager
async def frozen(server, backends):
    """It accepts connections and never answers, as behind a network that drops packets."""
    postmaster = int((server.folder / "data/postmaster.pid").read_text().split()[0])
    for pid in (postmaster, *backends):
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in (postmaster, *backends):
            os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("outage", [stopped, frozen])
async def test_waiting_out_an_outage_is_progress(own_postgres, manager, outage):
    async with supervised_by(manager, own_postgres.url()) as service:
        pool = service.daemon.worker.database.pool
        backends = await pool.fetch("select pid from pg_stat_activity where application_name = 'taskwarden'")
        async with outage(own_postgres, [pid for (pid,) in backends]):
            handling = asyncio.create_task(service.daemon.worker.handle([Look("t1")], "test"))
            await assert_fed_for(PAST_PATIENCE, manager, service)
            assert not handling.done()
        await handling
        await assert_fed_for(0.5, manager, service)
        await eventually(answers(f"{service.url}/readyz", 200))
