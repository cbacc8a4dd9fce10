"""One side of a connection falls silent: the database towards a replica, or a replica towards the database."""

import asyncio
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from urllib.parse import urlsplit

import asyncpg
import pytest

from faults.proxy import ENGINE_WRITE, Proxy, Trap
from stack.pgbouncer import running_pgbouncer
from taskwarden.database import DATABASE_ERRORS, open_database
from taskwarden.runtime import stalls
from taskwarden.store import schema
from taskwarden.store import stalls as stored_stalls
from tests.fixtures.daemon import eventually, serving
from tests.fixtures.machine import needs
from tests.fixtures.network import changed_url
from tests.runtime.support import clerks, new_task

PATIENCE = 60  # seconds; the driver's own is 120


def at_port(url, port):
    return changed_url(url, port=port).partition("?")[0] + "?sslmode=disable"  # the proxy reads no TLS


@asynccontextmanager
async def proxied(url):
    proxy = Proxy(urlsplit(url).port)
    async with proxy.serving():
        yield proxy, at_port(url, proxy.port)


async def promptly(work):
    """Unlike `wait_for`, it does not wait for a cancellation that hangs."""
    task = asyncio.ensure_future(work)
    await asyncio.wait([task], timeout=PATIENCE)
    assert task.done()
    return task.result()


async def alone(database):
    await database.pool.execute("select 'mute'")


async def in_a_transaction(database):
    async with database.pool.acquire() as connection, connection.transaction():
        await connection.fetch("select 'mute'")


async def in_a_snapshot(database):
    async with database.snapshot() as connection:
        await connection.fetch("select 'mute'")


@pytest.mark.parametrize("ask", [alone, in_a_transaction, in_a_snapshot])
async def test_a_time_limit_holds_though_the_reply_never_comes(database_url, ask):
    async with proxied(database_url) as (proxy, url), open_database(url) as database:
        await database.pool.execute("select")
        with Trap(b"mute", holds_reply=True).set_in([proxy]) as trap:
            asking = asyncio.create_task(ask(database))
            assert await trap.springs_within(PATIENCE)
            asking.cancel()
            with pytest.raises(asyncio.CancelledError):
                await promptly(asking)
            assert await database.pool.fetchval("select 1") == 1


async def test_readiness_is_answered_and_returns_though_replies_are_withheld_for_good(database_url):
    async with proxied(database_url) as (proxy, url), serving(url) as service:
        with ExitStack() as held:
            for _ in range(service.daemon.worker.database.pool.get_max_size()):
                held.enter_context(Trap(b"select 'ready'", holds_reply=True).set_in([proxy]))
                assert await promptly(service.daemon.not_ready_because()) == "the database does not answer"
            assert await promptly(service.daemon.not_ready_because()) is None


async def test_readiness_returns_with_no_further_event_after_a_write_was_cut(engine, database_url):
    async with proxied(database_url) as (proxy, url), serving(url, people=clerks("a")) as service:
        pipeline = service.daemon.worker.pipeline
        with Trap(ENGINE_WRITE, holds_reply=True, cuts=True).set_in([proxy]) as trap:
            await new_task(engine)
            sweeping = asyncio.create_task(service.daemon.worker.sweep.once())
            assert await trap.springs_within(PATIENCE)
            was_down = []
            forget = pipeline._reader.forget
            pipeline._reader.forget = lambda: (was_down.append(pipeline.down_since), forget())
        await promptly(sweeping)
        assert was_down[0] is not None
        assert await service.daemon.not_ready_because() is None


async def test_a_result_that_is_not_read_is_ended_only_when_no_client_would_wait(database_url, monkeypatch):
    async with proxied(database_url) as (proxy, url), open_database(url) as frozen, open_database(database_url) as ours:
        with Trap(b"'flood'", holds_reply=True).set_in([proxy]):
            reading = asyncio.create_task(frozen.pool.fetch("select repeat('flood', 999) from generate_series(1, 1e5)"))
            await eventually(lambda: ours.pool.fetchval("select 1 from pg_stat_activity where wait_event ~ 'tWrite'"))
            assert await stored_stalls.find(ours.pool, 0) == set()
            monkeypatch.setattr(stored_stalls, "COMMAND_SECONDS", 0)
            assert await stored_stalls.end(ours.pool, 0, await eventually(lambda: stored_stalls.find(ours.pool, 0)))
        with pytest.raises((OSError, *DATABASE_ERRORS)):
            await promptly(reading)


@pytest.mark.parametrize("pooler", [False, pytest.param(True, marks=needs("pgbouncer"))])
async def test_a_replica_ends_our_stalled_transactions_and_no_others(engine, database_url, monkeypatch, pooler):
    monkeypatch.setattr(stalls, "POLL_SECONDS", 0.3)
    monkeypatch.setattr(stalls, "STALLED_SECONDS", 3600)  # until the clients are in place

    async def ours_in_a_snapshot(url):
        async with open_database(url) as database, database.snapshot() as connection:
            await connection.fetch("select 'snapshot' from act_ru_task")

    async def ours_alone(url):
        async with open_database(url) as database:
            await database.pool.fetch("select 'alone' from act_ru_task")

    async def the_engines(url):
        connection = await asyncpg.connect(url, statement_cache_size=0)
        async with connection.transaction(isolation="repeatable_read"):
            await connection.fetch("select 'engine' from act_ru_task")
        await connection.close()

    async def a_migration(url):
        async with open_database(url) as database:
            await schema.migrate(database.pool)

    async def stalled():
        query = "select query from pg_stat_activity where state = 'active' and wait_event = 'ClientRead'"
        texts = [text.encode() for (text,) in await engine.pool.fetch(f"{query} and datname = current_database()")]
        return {sql for sql in clients if any(sql in text for text in texts)}

    clients = {
        b"'engine'": the_engines,
        b"max(version)": a_migration,
        b"'snapshot'": ours_in_a_snapshot,
        b"'alone'": ours_alone,
    }
    async with AsyncExitStack() as stack:
        url = database_url
        if pooler:
            url = at_port(url, stack.enter_context(running_pgbouncer(url, 12)))
        await stack.enter_async_context(serving(url))
        proxy, frozen_url = await stack.enter_async_context(proxied(url))
        runs = []
        with ExitStack() as held:
            for sql, client in clients.items():
                trap = held.enter_context(Trap(sql, holds_reply=True, later=0).set_in([proxy]))
                runs.append(asyncio.create_task(client(frozen_url)))
                assert await trap.springs_within(PATIENCE)
                assert not trap.executes

            async def only_the_others_are_left():
                return await stalled() == {b"'engine'", b"max(version)"}

            assert await stalled() == set(clients)
            monkeypatch.setattr(stalls, "STALLED_SECONDS", 0)
            await eventually(only_the_others_are_left, PATIENCE)
        outcomes = await asyncio.gather(*runs, return_exceptions=True)
    assert outcomes[:2] == [None, None]
    assert all(isinstance(outcome, (OSError, *DATABASE_ERRORS)) for outcome in outcomes[2:])
