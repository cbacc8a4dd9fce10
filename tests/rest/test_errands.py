"""The channel's own rules, on PostgreSQL and the stand-in for Activiti Cloud."""

import asyncio
from datetime import timedelta

import pytest

from taskwarden.plugin import Absence
from taskwarden.runtime import revival
from taskwarden.runtime.foresight import foresee
from taskwarden.runtime.orders import give_order
from taskwarden.store import outbox, workloads
from tests.approvals.support import breaches, complete_unclaimed
from tests.fixtures.daemon import prepare
from tests.rest.support import HOUR, POOL, policy, replica
from tests.runtime.support import new_task

ESCALATE = policy('{ do = "escalate" }')


async def loads(warden):
    return {person: load.open for person, load in (await workloads.read(warden.pool, False)).items() if load.open}


async def test_a_task_is_assigned_dated_and_completed_under_one_token(cloud, engine):
    async with cloud.open(policy('{ do = "complete", variables = { approved = false } }')) as warden:
        task = await new_task(engine)
        await warden.handle(task)
        assert await engine.assignee(task) == "u1"
        await warden.flush(HOUR * 1.1)
        assert (cloud.api.completed, len(cloud.api.tokens)) == ({task: {"approved": False}}, 1)
        assert [
            entry["outcome"] for entry in await outbox.of_task(warden.pool, task) if entry["channel"] == "engine"
        ] == ["sent"] * 2


async def test_a_token_that_is_no_longer_taken_is_renewed(cloud, engine):
    async with cloud.open() as warden:
        await warden.handle(await new_task(engine))
        cloud.api.tokens.append("someone else's")
        await warden.handle(task := await new_task(engine))
        await warden.keep_trying()
        assert (await engine.assignee(task), await warden.letters()) == ("u2", [])


async def test_events_and_the_sweep_add_nothing_while_an_errand_waits(cloud, engine):
    async with cloud.open() as warden:
        task = await new_task(engine)
        for _ in range(3):
            await warden.look(task)
        assert (await warden.worker.sweep.once(), await warden.errands(), await loads(warden)) == (0, 1, {"u1": 1})
        await warden.flush()
        assert (await warden.story(task), await loads(warden)) == (
            [("assign", "u1"), ("confirm", "engine_answered")],
            {"u1": 1},
        )


async def test_four_eyes_is_judged_again_before_the_call(cloud, engine):
    case = await engine.start()
    task, other = await engine.create_task(case, "review", POOL), await engine.create_task(case, "audit")
    async with cloud.open() as warden:
        await warden.look(task)
        await engine.assign(other, "u1")
        await warden.flush()
        assert (await warden.story(task))[:3] == [("assign", "u1"), ("abandon", "no_longer_fit"), ("assign", "u2")]
        assert (await engine.assignee(task), await warden.notices()) == ("u2", [("assigned", "u2")])
        assert len(cloud.relay.calls) == 1


async def test_someone_who_went_away_during_an_outage_is_passed_over(cloud, engine):
    cloud.relay.refusal = 503
    async with cloud.open() as warden:
        await warden.handle(task := await new_task(engine))
        await prepare(warden.worker.site, absences=[Absence("u1", cloud.clock.now(), None)])
        cloud.relay.refusal = None
        await warden.keep_trying()
        assert (await engine.assignee(task), await warden.notices()) == ("u2", [("assigned", "u2")])


async def test_whoever_never_got_a_task_is_not_barred_by_it(cloud, engine):
    case = await engine.start()
    task = await engine.create_task(case, "review", POOL)
    async with cloud.open() as warden:
        await warden.look(task)
        await engine.cancel(task)
        await warden.handle(task)
        assert (await warden.story(task))[-1] == ("abandon", "task_ended")
        await warden.handle(following := await engine.create_task(case, "approve", POOL))
        assert (await engine.assignee(following), await loads(warden)) == ("u1", {"u1": 1})


async def test_a_replica_that_takes_the_lease_over_leaves_a_call_in_flight_alone(cloud, engine):
    cloud.relay.gate.clear()
    async with cloud.open() as first, cloud.open() as second:
        await first.look(task := await new_task(engine))
        sending = asyncio.create_task(first.flush())
        await cloud.relay.arrived.wait()
        await first.pool.execute("delete from taskwarden.lease")
        async with asyncio.timeout(5):
            await second.flush()
        assert await first.pool.fetchval("select count(*) from taskwarden.lease") == 1
        cloud.relay.gate.set()
        await sending
        await second.flush()
        assert (len(cloud.relay.calls), await second.notices()) == (1, [("assigned", "u1")])
        assert await engine.assignee(task) == "u1"


async def test_a_crash_during_a_call_is_settled_by_the_row(cloud, engine):
    cloud.relay.gate.clear()
    async with cloud.open() as warden:
        await warden.look(task := await new_task(engine))
        sending = asyncio.create_task(warden.flush())
        await cloud.relay.arrived.wait()
        sending.cancel()
        await asyncio.wait([sending])
    await engine.assign(task, "u1")  # the engine carries on
    async with cloud.open() as warden:
        await warden.let_holds_run_out()
        await warden.flush()
        assert await warden.story(task) == [("assign", "u1"), ("confirm", "row_shows_it")]
        assert (cloud.relay.calls, await warden.notices()) == ([], [("assigned", "u1")])


@pytest.mark.parametrize("fault", [("loses", "call"), ("refusal", 504)])
async def test_a_call_with_no_reply_is_repeated_only_once_the_engine_has_had_its_time(cloud, engine, fault):
    setattr(cloud.relay, *fault)
    async with cloud.open() as warden:
        await warden.handle(task := await new_task(engine))
        setattr(cloud.relay, fault[0], None)
        await warden.keep_trying()
        assert cloud.relay.calls == []
        await warden.let_holds_run_out()
        await warden.flush()
        assert (await engine.assignee(task), len(cloud.relay.calls)) == ("u1", 1)


async def test_a_refused_escalation_is_taken_back_and_fires_once_when_retried(cloud, engine):
    async with cloud.open(ESCALATE) as warden:
        await warden.handle(task := await new_task(engine, "u1"))
        cloud.relay.refusal = 400
        await warden.flush(HOUR * 1.1)
        [letter] = await warden.letters()
        assert (await warden.notices(), await loads(warden), await warden.errands()) == ([], {"u1": 1}, 0)
        cloud.relay.refusal = None
        assert await revival.retry(warden.worker, letter) is None
        await warden.keep_trying()
        assert (await engine.assignee(task), await warden.letters()) == ("boss", [])
        assert await warden.notices() == [("escalated", "u1"), ("escalated", "boss")]
        assert len(await warden.driver.rows("outcome")) == 1


async def test_a_week_long_outage_ends_in_a_dead_letter_and_gives_the_turn_back(cloud, engine):
    cloud.relay.refusal = 503
    async with cloud.open() as warden:
        await warden.handle(task := await new_task(engine))
        await warden.flush(timedelta(days=8))
        assert ([letter["task_id"] for letter in await warden.letters()], await loads(warden)) == ([task], {})
        cloud.relay.refusal = None
        cloud.clock.advance(HOUR)
        await warden.handle(await new_task(engine))
        assert await warden.notices() == [("assigned", "u1")]


async def test_a_task_that_a_failed_assignment_left_with_nobody_is_still_allocated(cloud, engine):
    cloud.api.refuses = {"u1"}
    async with cloud.open() as warden:
        await warden.handle(task := await new_task(engine))
        await warden.keep_trying()
        [letter] = await warden.letters()
        assert (await engine.assignee(task), "The listener refused" in letter["cause"]) == (None, True)
        await warden.flush(HOUR)
        assert (await engine.assignee(task), await warden.notices()) == ("u2", [("assigned", "u2")])


async def test_nobody_is_told_of_a_task_that_a_listener_passed_on(cloud, engine):
    cloud.api.redirects = {"u1": "u3"}
    async with cloud.open() as warden:
        await warden.handle(task := await new_task(engine))
        assert (await engine.assignee(task), await warden.notices(), await loads(warden)) == ("u3", [], {"u3": 1})


@pytest.mark.parametrize("fault", ["listener", "login page"])
async def test_a_yes_that_changes_nothing_is_a_failure(cloud, engine, fault):
    cloud.api.redirects = {"u1": POOL}
    cloud.relay.refusal = 200 if fault == "login page" else None
    async with cloud.open() as warden:
        await warden.handle(task := await new_task(engine))
        await warden.look(task)  # the event that the call set off
        [letter] = await warden.letters()
        assert await warden.errands() == 0
        assert ("do not show it" in letter["cause"], await warden.notices()) == (True, [])


async def test_an_order_outlives_a_dropped_errand_and_one_that_comes_meanwhile_waits(cloud, engine):
    async with cloud.open(ESCALATE) as warden:
        await warden.look(task := await new_task(engine, "u1"))
        assert (await give_order(warden.worker, task, "trigger", "operator")).status == "deferred"
        await warden.flush()
        assert await engine.assignee(task) == "boss"

        await warden.handle(task := await new_task(engine, "u1"))
        assert (await give_order(warden.worker, task, "trigger", "operator")).status == "done"
        await engine.set_due(task, cloud.clock.now() + 5 * HOUR)
        await warden.flush()
        assert [action for action, _ in await warden.story(task)][-4:] == ["assign", "abandon", "assign", "confirm"]


async def test_errands_are_taken_back_when_rest_leaves_the_settings(cloud, engine, database_url):
    async with cloud.open() as warden:
        await warden.look(task := await new_task(engine))
    async with replica(database_url, "", clock=cloud.clock) as warden:
        await warden.worker.sweep.once()
        assert await warden.story(task) == [("assign", "u1"), ("abandon", "rest_removed"), ("assign", "u1")]
        assert (await engine.assignee(task), await warden.errands()) == ("u1", 0)
        assert await warden.notices() == [("assigned", "u1")]


async def test_with_no_history_a_completion_is_settled_before_its_event_comes(cloud, engine):
    async with cloud.open(policy('{ do = "complete" }')) as warden:
        await warden.handle(task := await new_task(engine))
        await engine.pool.execute("delete from act_hi_taskinst")
        await warden.flush(HOUR * 1.1)
        assert ((await warden.story(task))[-1], await warden.errands()) == (("confirm", "engine_answered"), 0)
        await warden.flush(HOUR)
        assert (await warden.driver.rows("watch"), await loads(warden)) == ([], {})


async def test_shadow_mode_calls_nothing(cloud, engine, database_url):
    settings = "shadow = true\n" + cloud.settings + policy('{ do = "complete" }')
    async with replica(database_url, settings, clock=cloud.clock) as warden:
        await warden.handle(task := await new_task(engine))
        await warden.flush(HOUR * 1.1)
        await warden.handle(task)
        assert [action for action, _ in await warden.story(task)] == ["assign", "set_due", "complete"]
        assert (cloud.relay.calls, await warden.errands(), await engine.assignee(task)) == ([], 0, POOL)


@pytest.mark.parametrize("waiting", [False, True])
async def test_the_future_is_foreseen_past_errands_and_up_to_the_end(cloud, engine, waiting):
    ladder = policy('{ do = "escalate" }', '{ at = "due+PT1H", do = "complete" }', '{ at = "due+PT2H", do = "remind" }')
    async with cloud.open(ladder) as warden:
        task = await new_task(engine)
        if waiting:
            await warden.look(task)
        decisions, goes_on = await foresee(warden.worker.site, await warden.worker.read(task), task)
        actions = [entry.action for decision in decisions for entry in decision.audit]
        assert (actions, goes_on) == ([*([] if waiting else ["assign", "set_due"]), "assign", "complete"], False)


async def test_an_applicant_who_claims_while_an_errand_waits_is_a_breach(cloud, engine):
    async with cloud.open('[[routes]]\nrole = "clerk"') as warden:
        await warden.look(task := await engine.create_task(await engine.start(starter="ann"), "approve"))
        await engine.assign(task, "ann")
        await warden.look(task)
        await warden.flush()
        assert await breaches(warden.driver) == [("approve", "ann", True)]


async def test_a_choice_that_was_never_sent_does_not_hide_who_completed_the_task(cloud, engine):
    async with cloud.open('[[routes]]\nrole = "clerk"') as warden:
        await warden.look(review := await engine.create_task(case := await engine.start(), "review"))  # for u1
        await complete_unclaimed(engine, case, review, "u2")
        await warden.look(review, approve := await engine.create_task(case, "approve"))
        await warden.flush()
        assert await engine.assignee(approve) == "u3"
