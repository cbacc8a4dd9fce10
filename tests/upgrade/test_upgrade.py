"""What an earlier schema holds must open, whole, in this one.

Each dump here is `pg_dump --schema taskwarden --inserts --no-owner`, without its comments and settings, after a
short day at an office. When the schema changes after a release, add a new dump and leave the old ones as they are.
`engine_beside_9.sql` has the engine's rows of the same day.
"""

import asyncio
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from taskwarden.model.errors import TaskwardenError
from taskwarden.runtime.startup import connect
from taskwarden.runtime.worker import open_worker
from taskwarden.store import dead_letters, directory, outbox, schema, turns, watches, workloads
from taskwarden.testing import ManualClock
from tests.fixtures.daemon import driven, prepare, site_for
from tests.runtime.support import POOL, clerks, new_task

DUMPS = Path(__file__).parent
DUMPED_AT = datetime(2026, 3, 2, 12, tzinfo=UTC)
SHAPE = """
    select indexdef from pg_indexes where schemaname = 'taskwarden'
    union all
    select concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default, collation_name)
    from information_schema.columns where table_schema = 'taskwarden'
    union all
    select concat_ws(' ', proname, prosrc) from pg_proc where pronamespace = 'taskwarden'::regnamespace
    order by 1"""

each_dump = pytest.mark.parametrize("dump", sorted(DUMPS.glob("schema_*.sql")), ids=lambda path: path.stem)


@each_dump
async def test_a_migrated_dump_has_the_shape_of_a_new_schema(engine, database_url, dump):
    await prepare(site_for(database_url))
    new = await engine.pool.fetch(SHAPE)
    await engine.pool.execute(f"drop schema taskwarden cascade; {dump.read_text()}")
    await prepare(site_for(database_url))
    assert await engine.pool.fetch(SHAPE) == new


async def test_a_migration_may_take_longer_than_any_other_statement(engine, database_url, monkeypatch):
    slow = (99, "select pg_sleep(1.5)")
    monkeypatch.setattr(schema, "_migrations", lambda known=schema._migrations: [*known(), slow])
    monkeypatch.setattr("taskwarden.database.COMMAND_SECONDS", 1)
    async with connect(site_for(database_url), migrated=False) as database:
        assert 99 in await schema.migrate(database.pool)


async def test_schema_7_is_migrated_read_and_carried_on_from(engine, database_url):
    await engine.pool.execute((DUMPS / "schema_7.sql").read_text())
    clock = ManualClock(DUMPED_AT + timedelta(hours=1))
    engine.now = clock.now
    async with driven(database_url, clock=clock) as warden, warden.pool.acquire() as connection:
        people = await directory.read(connection)
        assert sorted(people.people) == ["007", "008", "m"]
        assert people.absence("m", DUMPED_AT + timedelta(days=10)).substitute == "007"
        assert list((await turns.read(connection, False, -1)).values()) == ["007"]
        kept = await watches.read(connection, False, ["escalated", "held", "queued", "waiting"])
        assert (kept["escalated"].holder, kept["escalated"].counted) == ("m", True)
        assert kept["held"].given_by == "allocate"
        assert kept["queued"].memo.place.capacity == 1
        assert kept["waiting"].waiting
        assert (await workloads.read(connection, False))["008"].open == 1
        assert [letter["kind"] for letter in await dead_letters.listing(warden.pool)] == ["message"]
        assert "escalated" in [entry["kind"] for entry in await outbox.of_task(warden.pool, "escalated")]
        assert len(await warden.rows("audit")) == 6

        await warden.look(task := await new_task(engine))
        assert await engine.assignee(task) == "008"


async def test_the_open_tasks_of_schema_9_carry_on_as_they_began(engine, database_url):
    dumps = [(DUMPS / name).read_text() for name in ("schema_9.sql", "engine_beside_9.sql")]
    await engine.pool.execute("set local session_replication_role = replica;" + "".join(dumps))
    await engine.pool.execute(
        """update act_re_procdef set deployment_id_ = id_, resource_name_ = 'model.bpmn';
           insert into act_ge_bytearray select deployment_id_, 1, resource_name_, deployment_id_,
               format('<definitions><process id="%s"/></definitions>', key_)::bytea from act_re_procdef"""
    )
    settings = '[four_eyes]\non_breach = "reassign"\n[[policies]]\ndeadline = "P1D"'
    clock = ManualClock(DUMPED_AT)
    engine.now = clock.now
    async with driven(database_url, settings, clock=clock) as warden:
        before = await warden.rows("audit"), await warden.rows("outbox")
        assert [await warden.worker.sweep.once() for _ in range(2)] == [3, 0]
        assert [await engine.assignee(task) for task in ("placed", "grouped", "own")] == ["007", "008", "m"]
        assert ((await warden.rows("audit"))[:-1], await warden.rows("outbox")) == before
        assert [(row["task_id"], row["told"]) for row in await warden.rows("breach")] == [("own", False)]

        await prepare(warden.worker.site, clerks("007"))
        case = await engine.pool.fetchval("select id_ from act_ru_execution where business_key_ = 'forgetful'")
        await warden.look(task := await engine.create_task(case, "review", POOL))
        assert await engine.assignee(task) == POOL  # only our record knows that 007 had its called process

        await prepare(warden.worker.site, clerks("009", active=False))
        await warden.fire_timers()
        assert [await engine.assignee(task) for task in ("placed", "grouped")] == [POOL, "008"]


@pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])
async def test_several_replicas_can_migrate_at_once(engine, database_url, isolation):
    name = await engine.pool.fetchval("select current_database()")
    await engine.pool.execute(f"alter database {name} set default_transaction_isolation = '{isolation}'")

    async def migrate():
        async with connect(site_for(database_url), migrated=False) as database:
            return await schema.migrate(database.pool)

    applied = sorted(await asyncio.gather(*(migrate() for _ in range(4))))
    assert applied[:3] == [[], [], []]
    assert applied[3][0] == 1


async def test_a_newer_schema_is_neither_run_on_nor_migrated(engine, database_url):
    await prepare(site := site_for(database_url))
    await engine.pool.execute("insert into taskwarden.migration select max(version) + 1 from taskwarden.migration")
    with pytest.raises(TaskwardenError, match="this release knows only"):
        async with open_worker(site, lasting=True):
            pass
    with pytest.raises(TaskwardenError, match="this release knows only"):
        await prepare(site)
