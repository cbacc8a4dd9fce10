import json
import uuid
from datetime import UTC, datetime, timedelta

from taskwarden.inspection.setup.diagnosis import diagnose
from taskwarden.testing import ManualClock
from tests.deadlines.support import CALENDAR, DAY, DEPARTMENTS, ESCALATE, MONDAY, PEOPLE, policy
from tests.fixtures.daemon import driven, prepare, site_for, taskwarden, write_settings
from tests.runtime.support import new_task


async def found(url, settings="", topic=None, **options):
    return [one async for one in diagnose(site_for(url, settings, **options)) if topic in (None, one.topic)]


def faults(findings):
    return [finding.topic for finding in findings if finding.level == "fault"]


async def test_policies_get_their_counts_and_an_example_before_migrate(database_url, engine):
    clock = ManualClock(MONDAY - 30 * DAY)
    engine.now = clock.now
    await new_task(engine, "u1")
    clock.move_to(MONDAY)
    await new_task(engine, "u1")
    await engine.create_task(await engine.start("leave"), "sign", "u1")
    settings = (
        CALENDAR
        + policy(ESCALATE, match='{ process = "claim" }', deadline="P5D", calendar="office")
        + policy(ESCALATE, match='{ role = "auditor" }', deadline="PT2H")
        + policy(ESCALATE, match='{ process = "claim", step = "pay" }')
    )
    total, claims, audits, unreachable = await found(database_url, settings, "policies", clock=clock)
    assert total.text == "Open tasks: 3; under no policy: 1."
    assert [claims.facts[name] for name in ("tasks", "overdue", "held")] == [2, 1, 1]
    assert claims.text.endswith("Mon 2026-03-02 09:00, would be due Fri 2026-03-06 18:00.")
    assert audits.text.endswith("would be due Mon 2026-03-02 11:00.")
    assert unreachable.level == "warning"


async def test_a_condition_that_would_fail_is_one_warning(database_url, engine):
    await new_task(engine)
    await new_task(engine)
    [warning] = [f for f in await found(database_url, policy(when="task.priority")) if "task.priority" in f.text]
    assert warning.level == "warning"
    assert "fails on 2 open tasks" in warning.text


async def test_it_names_lacking_pools_and_unsent_notices_and_changes_nothing(database_url, engine, nowhere):
    await prepare(site_for(database_url), PEOPLE, DEPARTMENTS)
    for assignee in ("#clerk#north", "#clerk#south", "#clerk#south", "#odd"):
        await new_task(engine, assignee)
    settings = f'[channels.ops]\ntype = "webhook"\nurl = "http://{nowhere}"\nnotices = ["assigned", "escalated"]'
    name = await engine.pool.fetchval("select current_database()")
    await engine.pool.execute(f"alter database {name} set default_transaction_read_only = on")
    findings = await found(database_url, settings + "\n" + policy(ESCALATE, deadline="PT1H"))
    assert faults(findings) == ["database", "channels"]  # one is read-only and one is down, but no write failed
    facts = {name: value for finding in findings for name, value in finding.facts.items()}
    assert facts["lacking"] == {"#clerk#south": 2}
    assert facts["unsent"] == ["reminder", "overdue", "unassignable", "breach"]
    assert facts["history"] is True


async def test_the_remedies_for_a_role_with_no_rights_are_enough(database_url, engine, new_role):
    _, url = await new_role(database_url)
    findings = await found(url)
    assert faults(findings) == ["grants", "schema"]
    for finding in findings:
        if finding.level == "fault":
            await engine.pool.execute(finding.remedy.partition("\n")[2])
    await prepare(site_for(url))
    assert faults(await found(url)) == []
    _, stranger = await new_role(database_url)
    assert "may not use" in (await found(stranger, topic="schema"))[0].text


async def test_history_that_is_off_is_noticed(database_url, engine):
    engine.history = False
    await new_task(engine)
    assert [finding.facts for finding in await found(database_url, topic="history")] == [{"history": False}]


async def test_a_wrong_zone_is_a_fault_and_old_tasks_prove_nothing(database_url, engine):
    async def verdict(zone):
        [finding] = await found(database_url, topic="timezone", zone=zone)
        return finding.level

    engine.now = lambda: datetime.now(UTC) - timedelta(hours=8)
    for _ in range(3):
        await new_task(engine)
    assert await verdict("Asia/Shanghai") == "warning"
    engine.now = lambda: datetime.now(UTC)
    for _ in range(3):
        await new_task(engine)
    assert await verdict("UTC") == "fault"
    for _ in range(3):
        await new_task(engine, task_id=str(uuid.uuid1()))
    assert [await verdict("Asia/Shanghai"), await verdict("Asia/Tokyo")] == ["ok", "fault"]
    async with driven(database_url, zone="UTC") as warden:
        await warden.worker.sweep.once()
    assert "Deadlines are held" in (await found(database_url, topic="timezone", zone="UTC"))[0].text


def test_it_goes_on_past_a_database_and_a_listener_that_are_down(tmp_path, nowhere):
    listener = f'[listeners.mqtt]\nurl = "mqtt://{nowhere}"\ntopics = ["events"]'
    write_settings(tmp_path, f"postgresql://u:s3cret@{nowhere}/engine", listener)
    done = taskwarden(tmp_path, "check", "--json")
    report = json.loads(done.stdout)
    failed = [finding for finding in report["findings"] if finding["level"] == "fault"]
    assert (done.returncode, report["ok"]) == (1, False)
    assert [finding["topic"] for finding in failed if finding["remedy"]] == ["database", "listeners"]
    assert "s3cret" not in done.stdout + done.stderr


def test_it_goes_on_past_a_wrong_setting(database_url, tmp_path):
    write_settings(tmp_path, database_url, "shadows = true")
    done = taskwarden(tmp_path, "check")
    assert done.returncode == 2
    assert "shadows" in done.stdout
    assert "taskwarden migrate" in done.stdout


def test_a_database_that_is_not_postgresql_is_named(tmp_path):
    write_settings(tmp_path, "mysql://root@127.0.0.1/engine")
    done = taskwarden(tmp_path, "check")
    assert done.returncode == 2
    assert "only an engine on PostgreSQL" in done.stdout
