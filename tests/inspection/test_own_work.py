"""The doctor on Taskwarden's own tables, and its words."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from string import Formatter

from prometheus_client import CollectorRegistry

from taskwarden.inspection.doctor import Limits, examine
from taskwarden.inspection.words import FINDINGS, SENTENCES
from taskwarden.runtime.directory_sync import DirectorySync
from taskwarden.store import timezone
from taskwarden.testing import ManualClock
from tests.fixtures.daemon import driven
from tests.inspection.support import MINUTE, beside, finding, findings
from tests.runtime.support import POOL, clerks, new_task

HOOK = '[channels.ops]\ntype = "webhook"\nurl = "http://127.0.0.1:%d/never-called"\n'


async def test_our_dead_letters_outbox_and_timers(engine, database_url, unused_tcp_port):
    settings = HOOK % unused_tcp_port + '[[policies]]\ndeadline = "PT1H"\nsteps = [{ at = "10%", do = "remind" }]'
    async with driven(database_url, settings, clock=ManualClock(), people=clerks("a")) as warden, beside(warden) as doc:
        task = await new_task(engine)
        await warden.look(task)
        assert await findings(doc) == {}
        await warden.send(b"not an event")
        warden.clock.advance(20 * MINUTE)
        [letter] = await warden.rows("dead_letter")
        assert await findings(doc) == {"dead_letters": [letter["id"]], "outbox_stuck": [task], "daemon_behind": [task]}


async def test_a_task_that_an_abandoned_transaction_keeps_from_us(engine, database_url):
    instance = await engine.start()
    other, task = [await engine.create_task(instance, *step) for step in (("accept", "b"), ("review", POOL))]
    async with driven(database_url, clock=ManualClock(), people=clerks("a", "b")) as warden, beside(warden) as doc:
        async with engine.pool.acquire() as user, user.transaction():
            await user.execute("select from act_ru_task where id_ = $1 for update", other)
            await warden.look(task)
            assert "task_locked" not in await findings(doc)
            warden.clock.advance(20 * MINUTE)
            await warden.fire_timers()
            assert (await findings(doc))["task_locked"] == [task]
        await warden.advance(MINUTE)
        assert await findings(doc) == {}


async def test_held_and_provisional_deadlines(engine, database_url):
    now = datetime(2090, 3, 1, tzinfo=UTC)
    settings = """[calendars.office]\ncountry = "CN"\ntimezone = "Asia/Shanghai"\nhours = ["09:00-17:00"]
                  [[policies]]\ndeadline = "P3D"\ncalendar = "office"\nsteps = [{ at = "due", do = "remind" }]"""
    old, new = await new_task(engine, "a", due=now - timedelta(days=1)), await new_task(engine, "a")
    async with (
        driven(database_url, settings, clock=ManualClock(now), people=clerks("a")) as warden,
        beside(warden) as doc,
    ):
        await warden.pool.execute("update act_ru_task set create_time_ = '2090-03-01 07:00' where id_ = $1", new)
        await warden.look(old, new)
        assert await findings(doc) == {"overdue": [old], "deadline_held": [old], "deadline_provisional": [new]}


async def test_a_wrong_zone_and_a_failing_directory(database_url, tmp_path):
    settings = f'[directory.files]\npeople = "{tmp_path}/gone.csv"'
    async with driven(database_url, settings) as warden, beside(warden) as inspector:
        await DirectorySync(warden.worker.site, warden.worker.database, CollectorRegistry()).step()
        async with warden.pool.acquire() as connection:
            await timezone.record_offset(connection, [0], warden.clock.now(), ["t1"])
        assert (await findings(inspector)).keys() == {"timezone_wrong", "directory_failing"}


async def test_shadow_mode_s_choices_are_neither_breaches_nor_neglect(engine, database_url):
    options = {"clock": ManualClock(), "people": clerks("a")}
    async with driven(database_url, "shadow = true", **options) as warden, beside(warden) as inspector:
        case = await engine.start()
        await warden.look(await engine.create_task(case, "review", "#clerk#north"))
        await engine.create_task(case, "sign", "a")
        warden.clock.advance(20 * MINUTE)
        assert await findings(inspector) == {}


async def test_the_doctor_says_what_it_only_sampled(engine, database_url):
    async with driven(database_url, people=clerks("a")) as warden, beside(warden) as inspector:
        for _ in range(3):
            await new_task(engine, "#clerk#south")
            await new_task(engine, "a", starter="a")
        assert (
            (await finding(inspector, "unassignable")).count == (await finding(inspector, "four_eyes_open")).count == 3
        )
        notes = (await examine(inspector, Limits(examined=2))).notes
        assert {note.code for note in notes} == {"sampled_pools", "sampled_four_eyes", "skipped_no_jobs"}


def test_both_languages_tell_the_same_facts_and_the_manual_has_every_finding():
    for pair in (*SENTENCES.values(), *(part for diagnosis in FINDINGS.values() for part in diagnosis)):
        english, chinese = ({name for _, name, _, _ in Formatter().parse(text) if name} for text in pair)
        assert english == chinese, pair
    page = (Path(__file__).parents[2] / "docs/doctor.md").read_text()
    assert [code for code in FINDINGS if f"`{code}`" not in page] == []
