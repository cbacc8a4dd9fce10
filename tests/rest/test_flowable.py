"""Against Flowable's own REST application."""

import uuid
from contextlib import AsyncExitStack
from datetime import timedelta
from types import SimpleNamespace

import asyncpg
import pytest

from stack.boot import running_rest
from stack.bpmn import Parallel, UserTask, process
from taskwarden.engine.layout import missing_grants, probe
from taskwarden.engine.rest import engine_api
from taskwarden.inspection.setup.diagnosis import diagnose
from taskwarden.model.errors import TaskwardenError
from taskwarden.model.rest import RestSettings
from taskwarden.testing import ManualClock
from tests.fixtures.daemon import eventually, serving, site_for
from tests.fixtures.network import changed_url, served
from tests.rest.support import DEPARTMENTS, HOUR, PEOPLE, POOL, Relay, policy, replica

COMPLETE = '{ do = "complete", variables = { approved = true, note = "超时", level = 2, rate = 0.5 } }'
JUMP = '{ do = "jump", to = "archive" }'
ENDINGS = pytest.mark.parametrize("step", [COMPLETE, JUMP], ids=["complete", "jump"])
THREE_STEPS = process("claim", UserTask("review", "u1"), UserTask("approve", "u2"), UserTask("archive", "u3"))


@pytest.fixture(scope="module")
def application(engines):
    with engines.database() as url, running_rest(url) as running:
        yield running


@pytest.fixture
async def site(application):
    real, clock = application.engine, ManualClock()
    await real.clear()
    relay = Relay(application.url)
    async with AsyncExitStack() as stack:
        database = await asyncpg.connect(real.database_url)
        stack.push_async_callback(database.close)
        await database.execute("drop schema if exists taskwarden cascade")
        url = await stack.enter_async_context(served(relay.handle))
        rest = (
            f'[engine.rest]\nurl = "{url}"\nusername = "{application.username}"\npassword = "{application.password}"\n'
        )

        def settings(write="rest", more="", rest=rest):
            return f'[engine]\nwrite = "{write}"\n{rest}{more}'

        def open_replica(*arguments, url=real.database_url, **options):
            return replica(url, settings(*arguments, **options), zone=real.zone, clock=clock)

        async def start(model, key="claim"):
            await real.deploy(model)
            return (await real.tasks(await real.start(key)))[0]

        async def steps():
            return [task.key for task in await real.tasks()]

        yield SimpleNamespace(
            real=real, relay=relay, database=database, settings=settings, open=open_replica, start=start, steps=steps
        )


async def heard(site, task):
    return await site.real.call("runtime", "getVariable", task.instance_id, "review_heard")


@pytest.mark.parametrize("vendor", ["flowable", "activiti"])
async def test_auto_goes_by_rest_only_where_a_listener_must_run(site, vendor):
    listened = await site.start(process("claim", UserTask("review", POOL, listener=True), vendor=vendor))
    plain = await site.start(process("leave", UserTask("review", POOL)), "leave")
    async with site.open("auto") as warden:
        await warden.look(listened.id, plain.id)
        assert [(await site.real.task(task.id)).assignee for task in (listened, plain)] == [POOL, "u2"]
        assert await warden.notices() == [("assigned", "u2")]
        await warden.flush()
        assert (await site.real.task(listened.id)).assignee == await heard(site, listened) == "u1"
        assert await warden.notices() == [("assigned", "u2"), ("assigned", "u1")]
        assert await warden.story(listened.id) == [("assign", "u1"), ("confirm", "engine_answered")]
        assert site.relay.calls == [("POST", f"/runtime/tasks/{listened.id}/identitylinks")]


async def test_without_rest_the_task_is_on_show_until_the_settings_are_mended(site):
    task = await site.start(process("claim", UserTask("review", POOL, listener=True)))
    async with site.open("auto", rest="") as warden:
        await warden.handle(task.id)
        [letter] = await warden.letters()
        assert all(words in letter["cause"] for words in ("listener on review", "[engine.rest]", 'write = "sql"'))
        assert (await site.real.task(task.id)).assignee == POOL
        assert await warden.notices() == []
    async with site.open("auto") as warden:
        await warden.worker.sweep.once()
        await warden.flush()
        assert await heard(site, task) == "u1"
        assert await warden.letters() == []


async def test_sql_means_that_the_site_accepts_a_skipped_listener(site):
    task = await site.start(process("claim", UserTask("review", POOL, listener=True)))
    async with site.open("sql") as warden:
        await warden.handle(task.id)
    assert ((await site.real.task(task.id)).assignee, await heard(site, task), site.relay.calls) == ("u1", POOL, [])


async def test_a_role_that_can_only_read_allocates_dates_raises_and_escalates(site):
    role = f"r{uuid.uuid4().hex}"
    await site.database.execute(f"create role {role} login password 'p'; create schema taskwarden authorization {role}")
    url = changed_url(site.real.database_url, login=f"{role}:p")
    own = await asyncpg.connect(url)
    grants = await missing_grants(own, await probe(own, "public", site.real.zone), writing=False)
    await own.close()
    assert grants
    await site.database.execute(" ".join(grants))
    task = await site.start(process("claim", UserTask("review", POOL)))
    ladder = policy('{ at = "50%", do = "raise_priority", to = 80 }', '{ do = "escalate" }')
    async with site.open("rest", ladder, url=url) as warden:
        await warden.handle(task.id)
        now = await site.real.task(task.id)
        assert (now.assignee, now.due) == ("u1", task.created + HOUR)
        await warden.flush(HOUR * 0.75)
        await warden.flush(HOUR)
        row = await site.database.fetchrow("select assignee_, priority_ from act_ru_task")
        assert tuple(row) == ("boss", 80)
        assert await warden.notices() == [("assigned", "u1"), ("escalated", "u1"), ("escalated", "boss")]
        assert len(site.relay.calls) == 4
        assert await warden.worker.sweep.once() == 0


async def test_a_lost_reply_is_settled_by_the_row(site):
    task = await site.start(process("claim", UserTask("review", POOL, listener=True)))
    site.relay.loses = "reply"
    async with site.open() as warden:
        await warden.handle(task.id)
        await warden.keep_trying()
        assert await warden.story(task.id) == [("assign", "u1"), ("confirm", "row_shows_it")]
        assert (len(site.relay.calls), await warden.notices()) == (1, [("assigned", "u1")])


async def test_an_outage_is_waited_out_with_turns_and_four_eyes_kept(site):
    branches = Parallel("both", [[UserTask("review", POOL)], [UserTask("audit", POOL)]])
    await site.start(process("claim", branches))
    first, second = await site.real.tasks()
    others = [(await site.real.tasks(await site.real.start("claim")))[0] for _ in range(2)]
    site.relay.refusal = 503
    async with site.open() as warden:
        for task in (first, *others, second):  # it is u1's turn again, but u1 is to have the first
            await warden.handle(task.id)
        await warden.keep_trying()
        assert (await warden.notices(), await warden.letters(), await warden.errands()) == ([], [], 4)
        site.relay.refusal = None
        await warden.flush(HOUR)
        assert [(await site.real.task(t.id)).assignee for t in (first, *others, second)] == ["u1", "u2", "u3", "u2"]
        assert (len(await warden.notices()), await warden.errands()) == (4, 0)


async def test_a_claim_between_decision_and_call_wins_and_costs_no_turn(site):
    task = await site.start(process("claim", UserTask("review", POOL)))
    async with site.open() as warden:
        await warden.look(task.id)
        await site.real.set_assignee(task.id, None)
        await site.real.claim(task.id, "u3")
        await warden.flush()
        assert ((await site.real.task(task.id)).assignee, site.relay.calls) == ("u3", [])
        assert await warden.story(task.id) == [("assign", "u1"), ("abandon", "task_changed")]
        [later] = await site.real.tasks(await site.real.start("claim"))
        await warden.handle(later.id)
        assert await warden.notices() == [("assigned", "u1")]


async def test_a_listener_that_throws_makes_a_dead_letter_and_no_notice(site):
    model = process("claim", UserTask("review", POOL, listener=True))
    task = await site.start(
        model.replace("task.setVariable('review_heard', task.assignee)", "task.assignee == 'u1' ? nowhere.fail() : 0")
    )
    async with site.open("auto") as warden:
        await warden.handle(task.id)
        await warden.keep_trying()
        [letter] = await warden.letters()
        assert (letter["task_id"], len(site.relay.calls), await warden.notices()) == (task.id, 3, [])
        assert "HTTP 500" in letter["cause"]
        assert "nowhere" in letter["cause"]
        await warden.flush(HOUR)
        assert (await warden.notices(), await warden.letters()) == ([("assigned", "u2")], [])


@pytest.mark.parametrize("loses", [None, "reply"])
async def test_complete_happens_once_with_its_variables(site, loses):
    task = await site.start(THREE_STEPS)
    async with site.open("auto", policy(COMPLETE)) as warden:
        await warden.handle(task.id)
        site.relay.loses = loses
        await warden.flush(HOUR * 1.1)
        await warden.handle(task.id)
        assert (await site.steps(), len(site.relay.calls)) == (["approve"], 1)
        variables = await site.real.call("runtime", "getVariables", task.instance_id)
        assert variables == {"approved": True, "note": "超时", "level": 2, "rate": 0.5}
        assert (await warden.story(task.id))[-1] == ("confirm", "row_shows_it" if loses else "engine_answered")
        assert (await warden.notices(), await warden.driver.rows("watch")) == ([("overdue", "u1")], [])
        assert [row["outcome"] for row in await warden.driver.rows("outcome")] == ["timeout"]


@pytest.mark.parametrize("loses", [None, "reply"])
@pytest.mark.parametrize("copies", [None, 3])
async def test_jump_happens_once_even_for_a_countersign(site, copies, loses):
    await site.start(
        process("claim", UserTask("review", "u1", copies=copies), UserTask("approve"), UserTask("archive"))
    )
    async with site.open("auto", policy(JUMP)) as warden:
        await warden.worker.sweep.once()
        site.relay.loses = loses
        await warden.flush(HOUR * 1.1)
        assert (await site.steps(), len(site.relay.calls)) == (["archive"], 1)
        assert (await warden.errands(), await warden.letters()) == (0, [])


@ENDINGS
@pytest.mark.parametrize("act", ["complete", "take", "delegate", "extend", "suspend"])
async def test_nothing_ends_a_task_that_a_person_has_dealt_with(site, step, act):
    task, real = await site.start(THREE_STEPS), site.real
    async with site.open("auto", policy(step)) as warden:
        await warden.handle(task.id)
        await warden.driver.advance(HOUR * 1.1)
        assert await warden.errands() == 1
        await {
            "complete": lambda: real.complete(task.id),
            "take": lambda: real.set_assignee(task.id, "u3"),
            "delegate": lambda: real.delegate(task.id, "u3"),
            "extend": lambda: real.set_due(task.id, task.created + timedelta(days=9)),
            "suspend": lambda: real.suspend(task.instance_id),
        }[act]()
        await warden.keep_trying()
        assert await site.steps() == ["approve" if act == "complete" else "review"]
        assert (site.relay.calls, await warden.notices(), await warden.errands()) == ([], [], 0)
        if act in ("extend", "suspend"):  # these only put the step off
            await (real.activate(task.instance_id) if act == "suspend" else warden.flush(timedelta(days=9)))
            await warden.handle(task.id)
            await warden.flush(HOUR)
            assert "review" not in await site.steps()


async def test_a_jump_to_a_step_that_the_model_lacks_is_on_show(site):
    task = await site.start(process("claim", UserTask("review", "u1")))
    async with site.open("auto", policy(JUMP)) as warden:
        await warden.handle(task.id)
        await warden.flush(HOUR * 1.1)
        await warden.keep_trying()
        [letter] = await warden.letters()
        assert "archive" in letter["cause"]
        assert (await site.steps(), await warden.notices()) == (["review"], [])


async def test_the_running_daemon_needs_no_prompting(site):
    await site.real.deploy(process("claim", UserTask("review", POOL, listener=True)))
    for _ in range(30):
        await site.real.start("claim")

    async def all_confirmed():
        return await site.database.fetchval("select count(*) = 30 from taskwarden.audit where action = 'confirm'")

    url, settings = site.real.database_url, site.settings("auto")
    async with serving(url, settings, zone=site.real.zone, people=PEOPLE, departments=DEPARTMENTS):
        await eventually(all_confirmed)
    assert sorted([await heard(site, task) for task in await site.real.tasks()]) == sorted(["u1", "u2", "u3"] * 10)
    assert len(site.relay.calls) == 30


async def test_check_finds_listeners_and_tries_the_api(site, application):
    await site.start(process("claim", UserTask("review", POOL, listener=True)))

    async def findings(settings):
        found = diagnose(site_for(site.real.database_url, settings, zone=site.real.zone))
        return {finding.topic: finding async for finding in found if finding.topic in ("writing", "rest")}

    unset = await findings(site.settings("auto", rest=""))
    assert (list(unset), unset["writing"].level) == (["writing"], "fault")
    assert "[engine.rest]" in unset["writing"].remedy
    assert (await findings(site.settings("sql", rest="")))["writing"].level == "warning"
    good = await findings(site.settings("auto"))
    assert [finding.level for finding in good.values()] == ["ok", "ok"]
    assert "knows a task" in good["rest"].text
    wrong = (await findings(site.settings("auto").replace(application.password, "not-it")))["rest"]
    assert (wrong.level, "HTTP 401" in wrong.text, "not-it" in wrong.text) == ("fault", True, False)
    assert {method for method, _ in site.relay.calls} == {"GET"}


async def test_dead_jobs_are_moved_and_deleted(site, application):
    real = site.real
    await real.deploy(process("claim", UserTask("review")).replace("<userTask", '<userTask activiti:async="true"'))
    jobs = []
    for _ in range(2):
        instance = await real.start("claim")
        job = await real.chain("management", ["createJobQuery"], ["processInstanceId", instance], ["singleResult"])
        jobs.append((await real.call("management", "moveJobToDeadLetterJob", job["id"]))["id"])
    api = engine_api(RestSettings(url=application.url, username=application.username, password=application.password))
    try:
        await api.move_dead_job(jobs[0])
        await api.delete_dead_job(jobs[1])
        with pytest.raises(TaskwardenError, match="HTTP 404"):
            await api.move_dead_job(jobs[1])
    finally:
        await api.close()
    await real.call("management", "executeJob", jobs[0])
    assert await site.steps() == ["review"]
    assert await site.database.fetchval("select count(*) from act_ru_deadletter_job") == 0
