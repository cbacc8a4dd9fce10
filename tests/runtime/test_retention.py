"""Pruning a table of many pages."""

from datetime import UTC, datetime

import asyncpg
import pytest

from taskwarden.store import retention, schema

OLD_AND_NEW = """
insert into taskwarden.audit (shadow, serial, at, position, task_id, handler, action, reason)
select false, n, make_date(2020 + n % 2, 6, 1), 0, n, 'allocate', 'assign', '{}' from generate_series(1, 20000) n;
analyze taskwarden.audit"""
WHOLE_READS = "select pg_stat_get_xact_tuples_returned('taskwarden.audit'::regclass) / 20000"


@pytest.mark.parametrize("ranges_from", [retention.SCANS_RANGES_FROM, 99], ids=["this server", "before 14"])
async def test_each_old_row_goes_and_no_page_is_read_twice(engine, database_url, monkeypatch, ranges_from):
    monkeypatch.setattr(retention, "PAGES_AT_ONCE", 7)
    monkeypatch.setattr(retention, "SCANS_RANGES_FROM", ranges_from)
    await schema.migrate(engine.pool)
    await engine.pool.execute(OLD_AND_NEW)
    connection = await asyncpg.connect(database_url)
    async with connection.transaction():
        assert await retention.prune(connection, "audit", datetime(2021, 1, 1, tzinfo=UTC)) == 10000
        assert await connection.fetchval(WHOLE_READS) <= 1
    await connection.close()
    assert await engine.pool.fetchval("select count(*) from taskwarden.audit where serial % 2 = 1") == 10000
