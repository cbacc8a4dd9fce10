import asyncio
import math
import os
from datetime import timedelta

import asyncpg
import pytest
from prometheus_client import CollectorRegistry

from taskwarden.directory import sources
from taskwarden.model.errors import SettingsError, TaskwardenError
from taskwarden.model.people import Pool
from taskwarden.runtime.directory_sync import RETRY, DirectorySync
from tests.fixtures.daemon import eventually

STAFF = """create table staff as
           select 'u' || n as id, 'd1' as department, array['clerk', 'a, b'] as roles from generate_series(1, 20) n"""
QUERIES = {"people": "select * from staff"}


class Replica(DirectorySync):
    def __init__(self, site, database):
        self.registry = CollectorRegistry()
        super().__init__(site, database, self.registry)

    @property
    def gauges(self):
        return [self.registry.get_sample_value(f"taskwarden_directory_{n}") for n in ("age_seconds", "source_failing")]


def drop(path, text):
    path.write_text(text)
    os.utime(path, (0, 0))


async def test_the_daemon_syncs_at_start_and_then_periodically(site_with, database, stored, version, clock):
    await database.pool.execute(STAFF)
    replica, stop = Replica(site_with(queries=QUERIES), database), asyncio.Event()
    running = asyncio.create_task(replica.run(stop))
    await eventually(version)
    assert (await stored()).pools == [Pool("a, b", "d1"), Pool("clerk", "d1")]

    async def emptied():
        return len((await stored()).people) == 19

    await database.pool.execute("delete from staff where id = 'u1'")
    clock.advance(timedelta(minutes=5))
    await eventually(emptied)
    stop.set()
    await running
    assert await database.pool.fetchval("select count(*) from taskwarden.lease") == 0


async def test_an_unchanged_source_writes_nothing_and_is_fresh(site_with, database, clock):
    await database.pool.execute(STAFF)
    written = "select (select xmin::text from taskwarden.site), array(select xmin::text from taskwarden.person)"
    replica = Replica(site_with(queries=QUERIES), database)
    await replica.step()
    before = await database.pool.fetchrow(written)
    clock.advance(timedelta(minutes=4))
    await replica.step()
    assert replica.gauges == [240, 0]
    clock.advance(timedelta(minutes=1))
    await replica.step()
    assert replica.gauges == [0, 0]
    assert await database.pool.fetchrow(written) == before


@pytest.mark.parametrize(
    "mishap",
    [
        "drop table staff",
        "delete from staff",
        "delete from staff where id like 'u1%'",
        "update staff set roles = null",
        "update staff set id = null where id = 'u1'",
    ],
)
async def test_a_bad_source_leaves_the_last_good_directory_on_every_replica(site_with, database, stored, clock, mishap):
    await database.pool.execute(STAFF)
    replicas = [Replica(site_with(queries=QUERIES), database) for _ in range(2)]
    await replicas[0].step()
    await database.pool.execute(mishap)
    clock.advance(timedelta(minutes=5))
    for replica in replicas:
        await replica.step()
        assert replica.gauges == [300, 1]
    assert len((await stored()).members(Pool("clerk", "d1"))) == 20

    await database.pool.execute(f"drop table if exists staff; {STAFF}")
    clock.advance(RETRY)
    for replica in replicas:
        await replica.step()
        assert replica.gauges == [0, 0]


async def test_only_the_holder_of_the_lease_syncs(site_with, database, version):
    await database.pool.execute(STAFF)
    await Replica(site_with(queries=QUERIES), database).step()
    await database.pool.execute("delete from staff where id = 'u1'")
    await Replica(site_with(queries=QUERIES), database).step()
    assert await version() == 1


async def test_with_no_source_the_gauges_follow_imports(site_with, database, taskwarden, clock):
    replica = Replica(site_with(), database)
    await replica.step()
    assert math.isnan(replica.gauges[0])
    await taskwarden("directory import", people="id,department,roles\nu1,d1,clerk\n")
    clock.move_to(await database.pool.fetchval("select directory_at + '1 hour' from taskwarden.site"))
    await replica.step()
    assert replica.gauges == [3600, 0]


async def test_an_outage_of_our_database_is_survived(site_with, database, database_url, postgres, version):
    await database.pool.execute(STAFF)
    replica, name = (
        Replica(site_with(queries=QUERIES), database),
        await database.pool.fetchval("select current_catalog"),
    )
    administrator = await asyncpg.connect(postgres.url("postgres"))
    await administrator.execute(f"alter database {name} allow_connections false")
    await administrator.execute("select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = $1", name)
    await replica.step()
    await replica.step()
    await administrator.execute(f"alter database {name} allow_connections true")
    await administrator.close()
    await replica.step()
    assert await version() == 1


async def test_a_hanging_source_does_not_delay_the_stop(site_with, database):
    stop = asyncio.Event()
    running = asyncio.create_task(Replica(site_with(queries={"people": "select pg_sleep(50)"}), database).run(stop))
    asleep = "select true from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    await eventually(lambda: database.pool.fetchval(asleep))
    stop.set()
    await asyncio.wait_for(running, 20)


async def test_a_source_on_its_own_url_and_schema(site_with, database, postgres, stored):
    postgres.create_database("personnel")
    url = postgres.url("personnel")
    theirs = await asyncpg.connect(url)
    await theirs.execute(f'create schema "HR"; set search_path = "HR"; {STAFF}')
    await theirs.close()
    site = site_with(queries=QUERIES, url=url, schema="HR")
    await sources.sync(site, database)
    postgres.drop_database("personnel")
    with pytest.raises(TaskwardenError, match=r"Cannot connect to the database at .*personnel"):
        await sources.sync(site, database)
    assert len((await stored()).people) == 20


async def test_a_query_cannot_write(site_with, database):
    await database.pool.execute(STAFF)
    with pytest.raises(TaskwardenError, match=r"The query for people failed: .*read-only"):
        await sources.sync(site_with(queries={"people": "delete from staff returning *"}), database)


async def test_dropped_files_are_followed(site_with, database, stored, tmp_path):
    site = site_with(files={"people": (path := tmp_path / "people.csv")})
    drop(path, "id,department,roles\nu1,d1,clerk\n")
    await sources.sync(site, database)
    drop(path, "id,department,roles\nu1,d1,clerk\nu2,d1,clerk\n")
    assert (await sources.sync(site, database)).changes["people"].added == ["u2"]
    path.unlink()
    with pytest.raises(TaskwardenError, match="Cannot read"):
        await sources.sync(site, database)
    assert list((await stored()).people) == ["u1", "u2"]


async def test_a_file_that_is_still_growing_is_not_taken(site_with, database, version, tmp_path, monkeypatch):
    (path := tmp_path / "people.csv").write_text("id,department,roles\nu1,d1,cl")
    monkeypatch.setattr(sources.time, "sleep", lambda _: path.write_text("id,department,roles\nu1,d1,clerk\nu2,d"))
    with pytest.raises(TaskwardenError, match="still being written"):
        await sources.sync(site_with(files={"people": path}), database)
    assert await version() == 0


async def test_sync_by_hand_accepts_a_loss_with_yes(taskwarden, database, tmp_path):
    assert (await taskwarden("directory sync")).exit_code == 2
    with (tmp_path / "taskwarden.toml").open("a") as settings:
        settings.write('[directory.queries]\npeople = "select * from staff"\n')
    await database.pool.execute(STAFF)
    assert (await taskwarden("directory sync")).stdout.startswith("People: 20 in all; 20 added")
    await database.pool.execute("delete from staff where id <> 'u1'")
    assert (await taskwarden("directory sync")).exit_code == 1
    assert "would lose 19 of 20 active people" in (await taskwarden("directory show")).stderr
    assert "19 removed" in (await taskwarden("directory sync --yes")).stdout
    assert (await taskwarden("directory show")).stderr == ""


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ({"files": {"people": "p.csv"}, "queries": QUERIES}, "both a file and a query"),
        ({"preset": "ruoyi"}, "set assignee"),
        ({"preset": "flowable"}, "needs a department"),
        ({"preset": "yudao", "url": "mysql://u:secret@db/oa"}, "must begin with postgresql://"),
        ({"url": "postgresql://db/oa"}, "need a preset or queries"),
        ({"encoding": "klingon"}, "is not an encoding"),
    ],
)
def test_wrong_settings(site_with, source, complaint):
    with pytest.raises(SettingsError, match=complaint) as raised:
        site_with(**source)
    assert "secret" not in str(raised.value)
