"""A site's own plugin, installed as a distribution, that ends or hangs the process which runs it."""

import asyncio
import json
import os
import signal
from contextlib import AsyncExitStack
from datetime import timedelta
from importlib.metadata import entry_points
from pathlib import Path

import aiohttp
import pytest

from taskwarden import site as site_module
from taskwarden.inspection.explain.question import explain
from taskwarden.model.causes import Look
from taskwarden.plugin import Absence, Handler
from taskwarden.runtime.decide import decide
from taskwarden.runtime.decider import looks
from taskwarden.runtime.foresight import foresee
from taskwarden.store.directory import replace_lists
from tests.fixtures.daemon import driven, event, eventually, logged, prepare, process, site_for, write_settings
from tests.fixtures.machine import is_running
from tests.runtime.support import POOL, SECOND, assignees, clerks, install_plugin, new_task

PLUGIN = '''
import asyncio, ctypes, itertools, os, sys, time
from datetime import timedelta
from taskwarden.plugin import FailureHandler, Handler, Reason, Sql

def spin():
    while True:
        pass

HARMS = {
    "exit": lambda: os._exit(3),
    "quit": lambda: sys.exit(4),
    "segfault": lambda: ctypes.string_at(0),
    "spin": spin,
    "sleep": lambda: time.sleep(3600),
    "native": lambda: sum(itertools.repeat(1)),
}

class Harm(Handler):
    """It does what a task's name says, at once or when its own timer fires."""
    needs_variables = True

    async def handle(self, ctx):
        harm, _, later = ctx.task.name.partition(" ")
        if later and not ctx.state:
            ctx.state["at"] = (ctx.now + timedelta(seconds=1)).isoformat()
        if later and ctx.now.isoformat() < ctx.state["at"]:
            ctx.wake_at(ctx.now.fromisoformat(ctx.state["at"]))
        elif harm == "fail":
            raise KeyError("x")
        elif harm == "hoard":
            bytearray(2**30)
        elif harm == "await":
            await asyncio.Event().wait()
        elif harm == "lambda":
            ctx.change(Sql("select $1", [lambda: 1]), Reason("odd"))
        elif harm in HARMS:
            with open(os.path.join(os.path.dirname(__file__), "harmed"), "a") as record:
                print(os.getpid(), file=record)
            HARMS[harm]()

class Panic(FailureHandler):
    def judge(self, failure, now):
        os._exit(5)
'''
MENDED = PLUGIN.replace("HARMS[harm]()", "pass")
CHAIN = '[[chains]]\nhandlers = ["allocate", "harm"]\ntime_limit = "PT0.5S"\n'
AT_ONCE = "[retry]\nattempts = 1\n"
KILLED = "The handler harm did not finish in 0.5 s, so its process was ended with SIGKILL."
ALL_GIVEN = "select bool_and(assignee_ in ('a', 'b')) from act_ru_task where id_ = any($1)"
CAUSES = {
    "exit": "The handler harm ended its process with exit status 3.",
    "segfault": "The handler harm ended its process with SIGSEGV.",
    "spin": KILLED,
    "sleep": KILLED,
    "native": KILLED,
}


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """The plugin's source file."""
    source = install_plugin(tmp_path / "plugins", "harm", PLUGIN, harm="Harm", panic="Panic")
    monkeypatch.syspath_prepend(source.parent)
    monkeypatch.setattr(site_module, "_all_entry_points", lambda found=entry_points(): found)  # noqa: B008
    return source


def harmed(plugin):
    """The id of the process, for each time that the plugin did harm."""
    record = plugin.with_name("harmed")
    return [int(line) for line in record.read_text().split()] if record.exists() else []


def children_of(pid):
    return {int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()}


async def letters(engine):
    return dict(map(tuple, await engine.pool.fetch("select task_id, cause from taskwarden.dead_letter")))


def with_harm(url, clock, settings=CHAIN + AT_ONCE):
    return driven(url, settings, people=clerks("a", "b", "c"), clock=clock)


async def test_two_replicas_outlive_every_harm_and_the_letters_can_be_retried(engine, database_url, plugin, tmp_path):
    write_settings(tmp_path, database_url, f'{CHAIN}{AT_ONCE}[sweep]\nevery = "PT1H"\n[listeners.http]')
    await prepare(site_for(database_url), clerks("a", "b"))
    variables = {"PYTHONPATH": str(plugin.parent), "TASKWARDEN_HTTP__TOKEN": (token := "t" * 32)}
    async with AsyncExitStack() as stack:
        replicas = [await stack.enter_async_context(process(tmp_path, "run", **variables)) for _ in range(2)]
        urls = [(await logged(replica, "started"))["http"] for replica in replicas]
        http = await stack.enter_async_context(aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}))
        healthy, expected = [], {}
        for harm, cause in CAUSES.items():
            for name in (harm, f"{harm} later"):
                expected[await engine.create_task(await engine.start(), name, POOL, name=name)] = cause
            healthy.append(await new_task(engine))

        async def post(url):
            body = json.dumps([json.loads(event(task)) for task in sorted([*expected, *healthy])])
            (await http.post(f"{url}/events", data=body)).close()

        async def all_are_dead_letters():
            for url in urls:
                async with asyncio.timeout(5), http.get(f"{url}/healthz") as answer:
                    assert answer.status == 200
            await asyncio.sleep(0.2)
            return await letters(engine) == expected

        async def future_of_the_first():
            """On a busy machine the request may run out of time while a child starts."""
            async with http.get(f"{urls[0]}/api/tasks/{next(iter(expected))}/explanation") as answer:
                return answer.ok and (await answer.json())["future"]

        await asyncio.gather(*map(post, urls), eventually(all_are_dead_letters, 240))
        await eventually(lambda: engine.pool.fetchval(ALL_GIVEN, healthy))
        assert CAUSES["exit"] in json.dumps(await eventually(future_of_the_first))
        assert [replica.returncode for replica in replicas] == [None, None]

        plugin.write_text(MENDED)
        former = children_of(replicas[0].pid)
        for replica in replicas:
            replica.send_signal(signal.SIGHUP)
            await logged(replica, "started")
        assert former
        assert not any(map(is_running, former))
        await eventually(lambda: engine.pool.fetchval("select count(*) = 0 from taskwarden.dead_letter"))
    assert await engine.pool.fetchval(ALL_GIVEN, list(expected))


async def test_the_process_dies_with_a_daemon_that_is_killed(engine, database_url, plugin, tmp_path):
    write_settings(tmp_path, database_url, CHAIN.replace("PT0.5S", "PT1H"))
    await prepare(site_for(database_url), clerks("a"))
    await new_task(engine, name="native")
    async with process(tmp_path, "run", PYTHONPATH=str(plugin.parent)) as daemon:
        [pid] = await eventually(lambda: harmed(plugin))
        daemon.kill()
        try:
            await eventually(lambda: not is_running(pid), 10)
        finally:
            if is_running(pid):
                os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("quit", "", "The handler harm called sys.exit(4)."),
        ("await", "", "The handler harm did not finish in 0.5 s."),
        ("lambda", "", "pickle"),
        ("fail", 'on_failure = "panic"\n', "or failure handler ended its process with exit status 5."),
        ("exit", 'on_failure = "panic"\n', "or failure handler ended its process with exit status 5."),
    ],
)
async def test_the_rest_of_the_batch_takes_its_turns(engine, database_url, plugin, clock, name, settings, cause):
    tasks = [await new_task(engine, name=each) for each in ("plain", name, "plain")]
    async with with_harm(database_url, clock, CHAIN + settings + AT_ONCE) as warden:
        await warden.look(*tasks)
    assert await assignees(engine, *tasks) == ["a", POOL, "b"]
    assert cause in (await letters(engine))[tasks[1]]


async def test_a_handler_runs_out_of_memory_before_its_container_does(
    engine, database_url, plugin, clock, tmp_path, monkeypatch
):
    (limit := tmp_path / "memory.max").write_text(f"{2**30}\n")
    monkeypatch.setattr("taskwarden.runtime.child.CONTAINER_MEMORY", limit)
    tasks = [await new_task(engine, name=each) for each in ("hoard", "plain")]
    async with with_harm(database_url, clock, CHAIN + AT_ONCE) as warden:
        await warden.look(*tasks)
    assert await assignees(engine, *tasks) == [POOL, "a"]
    assert "MemoryError" in (await letters(engine))[tasks[0]]


async def test_a_pile_does_not_keep_the_others_waiting(engine, database_url, plugin, clock):
    pile = [await new_task(engine, name="exit") for _ in range(40)]
    other = await engine.create_task(await engine.start(), "another step", POOL)
    async with with_harm(database_url, clock) as warden:
        await warden.look(*pile, other)
        assert (await engine.assignee(other), len(harmed(plugin))) == ("a", 2)
        await warden.look(newcomer := await new_task(engine))
        assert await engine.assignee(newcomer) == "b"
        plugin.write_text(MENDED)
        await warden.advance(timedelta(minutes=5))
    assert set(await letters(engine)) == set(pile[:3])  # the third met the process that was started before the mending
    assert POOL not in await assignees(engine, *pile[3:])


async def test_further_attempts_wait_for_as_long_as_the_last_one_took(engine, database_url, plugin, clock):
    task = await new_task(engine, name="sleep")
    async with with_harm(database_url, clock, f'{CHAIN}[retry]\nattempts = 2\nfirst_pause = "PT0.1S"') as warden:
        await warden.look(task)
        await warden.advance(SECOND)
        assert (len(harmed(plugin)), await letters(engine)) == (1, {})
        await warden.advance(timedelta(minutes=5))
        assert (len(harmed(plugin)), await letters(engine)) == (2, {task: KILLED})


async def test_a_process_that_was_killed_or_cannot_start_blames_no_task(engine, database_url, plugin, clock):
    task = await new_task(engine)
    before = children_of(os.getpid())
    async with with_harm(database_url, clock) as warden:
        [child] = children_of(os.getpid()) - before
        plugin.write_text(f"open({str(plugin.with_name('harmed'))!r}, 'w').write('1'); raise ImportError")
        os.kill(child, signal.SIGKILL)
        looking = asyncio.create_task(warden.look(task))
        await eventually(lambda: harmed(plugin))
        plugin.write_text(PLUGIN)
        await looking
    assert (await engine.assignee(task), await letters(engine)) == ("a", {})
    assert children_of(os.getpid()) == before


async def test_the_child_decides_as_this_process_would(engine, database_url, plugin, clock):
    settings = """[[chains]]\nhandlers = ["harm", "allocate", "escalate", "notify"]
                  [[pools]]\nstrategy = "least_loaded"\n[[policies]]\ndeadline = "PT1H"\n"""
    tasks = [await new_task(engine, starter="a") for _ in range(4)]
    async with with_harm(database_url, clock, settings) as warden:
        site = warden.worker.site
        await warden.look(*tasks[:2])
        there = await warden.worker.preview([Look(tasks[2])])
        here = await decide(site, await warden.worker.read(tasks[2]), looks([tasks[2]]))
        assert here.changes
        assert (there.changes, there.watches, there.audit) == (here.changes, here.watches, here.audit)
        decisions, _ = await foresee(site, await warden.worker.read(tasks[2]), tasks[2])
        assert [entry.action for decision in decisions for entry in decision.audit].count("assign") == 1
        assert len(decisions) > 1

        async with warden.pool.acquire() as connection, connection.transaction():
            await replace_lists(connection, clock.now(), None, None, [Absence("b", clock.now())])
        await warden.look(*tasks[2:])
    assert await assignees(engine, *tasks) == ["b", "c", "c", "c"]


async def test_a_preview_tells_of_the_harm(engine, database_url, plugin, clock):
    task = await new_task(engine, name="segfault later")
    async with with_harm(database_url, clock) as warden:
        worker = warden.worker
        explanation = await explain(worker.site, worker.database, worker.layout, task)
        assert CAUSES["segfault"] in str(explanation.future)
        assert (await worker.preview([Look(task)])).failures == {}


def test_built_in_plugins_need_no_process(plugin):
    assert not site_for("postgresql://").has_own_plugins
    assert site_for("postgresql://", CHAIN).has_own_plugins


class Spinner(Handler):
    async def handle(self, ctx):
        if ctx.task.name == "spin after a wait":
            await asyncio.sleep(0)
        while ctx.task.name.startswith("spin"):
            try:  # noqa: SIM105
                sum(range(100))
            except Exception:
                pass


async def test_a_chain_that_spins_in_this_process_is_interrupted(engine, database_url, clock):
    pile = [await new_task(engine, name=name) for name in ("spin", "spin after a wait", *["spin"] * 20)]
    other = await engine.create_task(await engine.start(), "another step", POOL)
    settings, handlers = CHAIN + AT_ONCE, {"harm": Spinner}
    async with driven(database_url, settings, people=clerks("a"), handlers=handlers, clock=clock) as warden:
        await warden.look(*pile, other)
        assert await engine.assignee(other) == "a"
        assert await letters(engine) == dict.fromkeys(pile[:2], "The handler harm did not finish in 0.5 s.")
        failures = (await warden.worker.preview([Look(task) for task in pile])).failures
        assert ["not tried" in failures[task] for task in pile] == [False] * 3 + [True] * 19
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)
