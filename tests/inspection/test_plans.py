"""What is asked about one case, page or period goes by the indexes, so its cost does not grow with the site."""

import asyncio
import shutil
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest

from bench.inspection import prepare
from bench.questions import CASE, RARE_EVERY
from taskwarden.inspection.doctor import four_eyes
from taskwarden.inspection.inspector import open_inspector
from taskwarden.inspection.jobs import Jobs, job_detail
from taskwarden.inspection.processes import Processes, case_report
from taskwarden.inspection.tasks import Tasks
from taskwarden.inspection.variables import Variables
from taskwarden.settings import read_file
from taskwarden.site import Site
from taskwarden.store import audit_export, brake, outbox, recollection

pytestmark = pytest.mark.java

CASES = 2000
FEW = CASES // 10
RARE = CASES // RARE_EVERY
START = ("", 0, 0)
_READ = """select relname, pg_stat_get_xact_tuples_returned(oid) from pg_class
           where relkind in ('r', 'i') and relnamespace in ('public'::regnamespace, 'taskwarden'::regnamespace)"""


@pytest.fixture(scope="module")
def site(postgres):
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        seeded = runner.run(prepare(postgres, CASES))
    yield Site(read_file(seeded.settings))
    postgres.drop_database(seeded.database)
    postgres.drop_database(seeded.template)
    shutil.rmtree(seeded.folder)


@asynccontextmanager
async def counting(site):
    """Yields an inspector, and the tables and indexes of which it has read more than a few rows, with their number."""
    async with open_inspector(site) as inspector:
        plain_view, scanned = inspector.view, {}

        @asynccontextmanager
        async def view(*arguments):
            async with plain_view(*arguments) as opened:
                await opened.connection.execute("set local max_parallel_workers_per_gather = 0")  # they count apart
                before = dict(map(tuple, await opened.connection.fetch(_READ)))
                yield opened
                for name, rows in await opened.connection.fetch(_READ):
                    if rows - before[name] > FEW and not name.startswith(("person", "department")):
                        scanned[name] = scanned.get(name, 0) + rows - before[name]

        inspector.view = view
        yield inspector, scanned


async def test_one_case_is_read_by_key_alone(site):
    async with counting(site) as (inspector, scanned):
        case = (await case_report(inspector, CASE, values=True)).case
        assert (await case_report(inspector, case.task_ids[0])).case == case
        assert (await job_detail(inspector, case.job_ids[0])).job.instance_id == case.case_id
        for question in (Tasks(case=CASE), Variables(values=True, case=CASE), Jobs(case=CASE)):
            assert len((await inspector.page(question)).rows) == 1
        async with inspector.view() as view:
            assert await four_eyes._judge(view, [case.case_id]) == []
    assert scanned == {}


@pytest.mark.parametrize(
    "question",
    [Processes(), Tasks(), Tasks(overdue=True), Variables(values=True), Jobs()],
    ids=lambda q: type(q).__name__,
)
async def test_a_page_scans_at_most_its_own_table_and_reads_its_rows_by_key(site, question):
    async with counting(site) as (inspector, scanned):
        assert len((await inspector.page(question, limit=5)).rows) == 5
    assert len(scanned) <= 1
    assert sum(scanned.values()) <= 3 * CASES  # a case has three executions


async def test_what_we_recorded_of_one_task_is_read_by_key(site):
    async with counting(site) as (inspector, scanned):
        [task] = (await inspector.page(Tasks(case=CASE))).rows
        async with inspector.view() as view:
            assert len(await recollection.of_task(view.connection, task.task_id)) == 2
            assert len(await outbox.of_task(view.connection, task.task_id)) == 1
    assert scanned == {}


async def test_a_short_period_of_the_audit_is_found_by_its_time(site):
    async with counting(site) as (inspector, scanned), inspector.view() as view:
        since, until = view.now - timedelta(hours=30), view.now - timedelta(hours=24)
        rows, following = await audit_export.page(view.connection, False, since, until, START)
    assert rows
    assert all(since <= row["at"] < until for row in rows)
    assert (following, scanned) == (None, {})


async def test_undo_reads_only_its_period_and_the_tasks_taken_in_it(site):
    async with open_inspector(site) as inspector, inspector.view() as view:
        since = await view.connection.fetchval("select max(at) from taskwarden.audit where handler = 'escalate'")
        recent = await view.connection.fetchval("select count(*) from taskwarden.audit where at >= $1", since)
    async with counting(site) as (inspector, scanned), inspector.view() as view:
        assert len(await brake.takings_since(view.connection, since)) == 1
    assert set(scanned) <= {"audit_at"}
    assert scanned.get("audit_at", 0) <= recent + FEW < CASES


async def test_what_shadow_mode_decided_is_read_without_the_live_audit(site):
    async with counting(site) as (inspector, scanned), inspector.view() as view:
        await view.go_by_key()  # as the report's own connection does
        choices, last = await recollection.shadow_choices(view.connection, "", 1000, None, None)
        assert await recollection.shadow_choices(view.connection, last, 1000, None, None) == ([], None)
        exported, _ = await audit_export.page(view.connection, True, None, None, START)
    assert (len(choices), len(exported), scanned) == (RARE, RARE, {})


async def test_a_scan_would_be_seen(site):
    async with counting(site) as (inspector, scanned):
        await inspector.page(Tasks(step="none"))
    assert scanned == {"act_ru_task": CASES}
