"""Through a real PgBouncer in transaction pooling, whose few sessions the engine shares with us."""

import asyncio
from collections import Counter
from datetime import UTC, datetime, timedelta

import asyncpg
import pytest

from stack.pgbouncer import running_pgbouncer
from taskwarden.demo.engine import SimulatedEngine
from tests.fixtures.daemon import eventually, serving, taskwarden, write_settings
from tests.fixtures.machine import needs
from tests.fixtures.network import changed_url
from tests.fixtures.postgres import ZONE
from tests.runtime.support import new_task

SESSIONS = 3

pytestmark = needs("pgbouncer")


@pytest.fixture
def pooled_url(database_url):
    with running_pgbouncer(database_url, SESSIONS) as port:
        yield changed_url(database_url, port=port)


async def sessions(url):
    """All that each of the pooler's sessions would pass on to the engine. Holding them at once reaches every one."""
    connections = [await asyncpg.connect(url, statement_cache_size=0) for _ in range(SESSIONS)]
    for connection in connections:
        await connection.execute("begin")
    states = [
        dict(map(tuple, await connection.fetch(
            """select name, setting from pg_settings where not (name like 'plpgsql.%' and source = 'default')
               union all select 'locks', count(*)::text from pg_locks where locktype = 'advisory'
               union all select 'prepared', count(*)::text from pg_prepared_statements
               union all select 'listening', count(*)::text from pg_listening_channels()
               union all select 'temporary', pg_my_temp_schema()::text"""
        )))
        for connection in connections
    ]  # fmt: skip
    for connection in connections:
        await connection.execute("commit")
        await connection.close()
    return states


async def test_commands_and_two_replicas_work_and_leave_nothing_in_a_session(pooled_url, engine, webhook, tmp_path):
    before = await sessions(pooled_url)
    write_settings(tmp_path, pooled_url)
    (tmp_path / "people.csv").write_text(
        "id,department,roles,manager\nu1,north,clerk,m1\nu2,north,clerk,m1\nu3,north,clerk,m1\nm1,north,head,\n"
    )
    for command in ("migrate", "directory import --people people.csv", "sweep", "check"):
        done = taskwarden(tmp_path, *command.split())
        assert done.returncode == 0, done.stdout + done.stderr
    assert "behind a connection pooler" in done.stdout
    assert await sessions(pooled_url) == before

    settings = f"""
        sweep.every = "PT0.2S"
        policies = [{{ steps = [{{ at = "due", do = "escalate" }}] }}]
        channels.ops = {{ type = "webhook", url = "{webhook.url}" }}
    """
    async with (
        serving(pooled_url, settings) as first,
        serving(pooled_url, settings) as second,
        asyncpg.create_pool(pooled_url, min_size=1, max_size=1, statement_cache_size=0) as shared,
    ):
        beside = SimulatedEngine(shared, ZONE)
        urgent = await new_task(beside, "u1", due=datetime.now(UTC) + timedelta(seconds=2))
        for _ in range(10):
            tasks = [await new_task(beside) for _ in range(6)]
            await asyncio.gather(*(one.daemon.worker.sweep.feed(tasks, "test") for one in (first, second)))

        def all_told():
            kinds = {notice["id"]: notice["kind"] for notice in webhook.taken}
            return Counter(kinds.values()) == {"assigned": 60, "escalated": 2}

        await eventually(all_told)
    assert await engine.assignee(urgent) == "m1"
    holders = await engine.pool.fetch("select assignee_, count(*) from act_ru_task group by 1")
    assert dict(map(tuple, holders)) == {"u1": 20, "u2": 20, "u3": 20, "m1": 1}
    assert await engine.pool.fetchval("select count(*) from taskwarden.audit where action = 'assign'") == 61
    assert await engine.pool.fetchval("select count(*) from taskwarden.dead_letter") == 0
    assert await sessions(pooled_url) == before
