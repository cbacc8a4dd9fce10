"""A reload must not end the daemon or stop its work, even for a fault that reading the file does not show."""

import signal
from contextlib import asynccontextmanager

import aiohttp
import pytest

from taskwarden.testing import member
from tests.fixtures.daemon import eventually, logged, prepare, process, site_for, write_settings
from tests.rest.support import policy
from tests.runtime.support import DEPARTMENTS, POOL, clerks, install_plugin, new_task

SWEEPING = 'sweep.every = "PT1S"\n'
CHAIN = '[[chains]]\nhandlers = ["allocate", "own"]\n'
PLUGIN = """
import os
from taskwarden.plugin import Handler

class Own(Handler):
    def __init__(self, site):
        if os.path.exists("out_of_order"):
            raise KeyError("ledger")

    async def handle(self, ctx):
        pass
"""


@pytest.fixture
def refusing(engine, database_url, tmp_path):
    """A daemon is reloaded at the end of the block, must name the cause, and must go on with its work."""

    @asynccontextmanager
    async def running(settings, cause, **variables):
        await prepare(site_for(database_url), clerks("a"))
        write_settings(tmp_path, database_url, SWEEPING + settings)
        async with process(tmp_path, "run", **variables) as daemon:
            await logged(daemon, "started")
            yield
            daemon.send_signal(signal.SIGHUP)
            assert cause in (await logged(daemon, "reload_refused"))["cause"]
            await new_task(engine)
            await eventually(lambda: engine.pool.fetchval("select assignee_ = 'a' from act_ru_task"))

    return running


@pytest.fixture
def plugin(tmp_path):
    return install_plugin(tmp_path / "plugins", "own", PLUGIN, own="Own")


async def test_a_plugin_that_no_longer_imports(refusing, plugin):
    async with refusing(CHAIN, "cannot be loaded", PYTHONPATH=str(plugin.parent)):
        plugin.write_text("def (")


async def test_a_plugin_that_cannot_be_built(refusing, plugin, tmp_path):
    async with refusing(CHAIN, "ledger", PYTHONPATH=str(plugin.parent)):
        (tmp_path / "out_of_order").touch()


async def test_a_step_that_the_engine_has_no_call_for(refusing, engine, database_url, tmp_path, nowhere):
    await engine.pool.execute("alter table act_ru_task drop scope_id_")
    url = f"http://{nowhere}"
    async with refusing("", "no call for that", TASKWARDEN_ENGINE__REST__URL=url, TASKWARDEN_ENGINE__WRITE="sql"):
        write_settings(tmp_path, database_url, policy('{ do = "jump", to = "archive" }'))


async def test_a_new_listener_that_cannot_work(refusing, database_url, tmp_path):
    async with refusing("", "missing.jsonl"):
        write_settings(tmp_path, database_url, '[listeners.file]\npath = "missing.jsonl"')


async def test_a_broker_that_is_down_is_no_fault_of_the_file(database_url, tmp_path, nowhere):
    await prepare(site_for(database_url))
    write_settings(tmp_path, database_url)
    async with process(tmp_path, "run") as daemon:
        await logged(daemon, "started")
        listener = f'bootstrap_servers = "{nowhere}"\ntopics = ["events"]'
        write_settings(tmp_path, database_url, f"[listeners.kafka]\n{listener}")
        daemon.send_signal(signal.SIGHUP)
        assert (await logged(daemon, "started"))["listeners"] == ["kafka"]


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
