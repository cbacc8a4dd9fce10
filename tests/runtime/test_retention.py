"""How long our own rows are kept, how they are pruned, and the export of the audit."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta

import asyncpg
import pytest

from taskwarden.runtime.retention import Retention
from taskwarden.store import retention, schema
from tests.fixtures.daemon import driven, taskwarden, write_settings
from tests.runtime.support import clerks, new_task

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


@pytest.mark.parametrize(("settings", "kept"), [("", 2), ('retention.audit = "P30D"', 1)])
async def test_the_audit_is_kept_unless_told_otherwise_and_an_open_tasks_always(
    engine, database_url, clock, settings, kept
):
    tasks = [await new_task(engine, due=clock.now() + timedelta(days=750)) for _ in range(2)]
    async with driven(database_url, settings, people=clerks("a"), clock=clock) as warden:
        await warden.look(*tasks)
        await engine.complete(tasks[0])
        await warden.look(tasks[0])
        retention = Retention(warden.worker.site, warden.worker.database)
        for days, audited, outcomes in ((29, 2, 1), (2, kept, 1), (400, kept, 0)):
            clock.advance(timedelta(days=days))
            await retention.once()
            assert (len(await warden.rows("audit")), len(await warden.rows("outcome"))) == (audited, outcomes)
        assert tasks[1] in {row["task_id"] for row in await warden.rows("audit")}


async def test_the_audit_can_be_exported(engine, database_url, tmp_path):
    async with driven(database_url, people=clerks("=1+1")) as warden:
        await warden.look(task := await new_task(engine))
    write_settings(tmp_path, database_url)
    [row] = csv.DictReader(io.StringIO(taskwarden(tmp_path, "audit").stdout.removeprefix("\ufeff")))
    assert (row["task_id"], row["became"]) == (task, "'=1+1")
    [entry] = json.loads(taskwarden(tmp_path, "audit", "--json", "--since", "2020-01-01").stdout)
    assert (entry["became"], entry["reason"]["code"]) == ("=1+1", "allocated")
    assert json.loads(taskwarden(tmp_path, "audit", "--json", "--until", "2020-01-01").stdout) == []
