"""The rules of allocation, from the event to the engine's tables."""

from collections import Counter
from datetime import timedelta

import pytest

from taskwarden.plugin import Absence
from taskwarden.testing import member
from tests.fixtures.daemon import driven, event, prepare
from tests.runtime.support import DEPARTMENTS, POOL, SECOND, assignees, assignments, clerks, last_reason, new_task

with_and_without_history = pytest.mark.parametrize("history", [True, False])


async def test_round_robin_goes_by_code_point_and_wraps(engine, database_url):
    async with driven(database_url, people=clerks("b", "甲", "B", "007", "10")) as warden:
        tasks = [await new_task(engine) for _ in range(6)]
        await warden.look(*tasks)
    assert await assignees(engine, *tasks) == ["007", "10", "B", "b", "甲", "007"]


async def test_the_turn_survives_a_restart_and_its_last_person_leaving(engine, database_url):
    async with driven(database_url, people=clerks("a", "b", "c")) as warden:
        await warden.look(await new_task(engine), await new_task(engine))
    async with driven(database_url, people=clerks("a", "c")) as warden:
        await warden.look(task := await new_task(engine))
    assert await engine.assignee(task) == "c"


@pytest.mark.parametrize("size", range(1, 9))
async def test_shares_differ_by_one_at_most_whatever_is_repeated(engine, database_url, size):
    people = [f"u{number}" for number in range(size)]
    async with driven(database_url, people=clerks(*people)) as warden:
        tasks = []
        for _ in range(19):
            tasks.append(await new_task(engine))
            await warden.look(tasks[-1], tasks[0], tasks[-1], "no-such-task")
    shares = Counter(await assignees(engine, *tasks))
    assert sorted(shares) == people
    assert max(shares.values()) - min(shares.values()) <= 1


@pytest.mark.parametrize("assignee", [None, "a", "#clerk", "#clerk#", "##north", "#clerk#north#x", " #clerk#north"])
async def test_any_other_assignee_is_left_alone(engine, database_url, assignee):
    async with driven(database_url, people=clerks("a", "b")) as warden:
        await warden.look(task := await new_task(engine, assignee))
        assert await warden.rows("audit") == []
    assert (await engine.task(task))["rev_"] == 1


async def test_suspended_delegated_and_standalone_tasks_are_left_alone(engine, database_url):
    instance = await engine.start()
    suspended = await engine.create_task(instance, "review", POOL)
    await engine.suspend(instance)
    await engine.delegate(delegated := await new_task(engine, "z"), POOL)
    standalone = await engine.create_task(None, "errand", POOL)
    async with driven(database_url, people=clerks("a")) as warden:
        await warden.look(suspended, delegated, standalone)
        assert await assignees(engine, suspended, delegated, standalone) == [POOL] * 3
        assert {row["task_id"] for row in await warden.rows("watch")} == {suspended, delegated}
        await engine.activate(instance)
        await warden.worker.sweep.once()
    assert await engine.assignee(suspended) == "a"


async def test_the_record_says_who_was_passed_over_and_why(engine, database_url, clock):
    people = [*clerks("a", active=False), *clerks("b", "c", "d"), member("x", "auditor", "north")]
    people += clerks("top", department="state")
    instance = await engine.start(starter="c")
    await engine.complete(earlier := await engine.create_task(instance, "accept", "d"))
    away = [Absence("b", clock.now() - SECOND)]
    async with driven(database_url, people=people, departments=DEPARTMENTS, absences=away, clock=clock) as warden:
        await warden.look(task := await engine.create_task(instance, "review", POOL))
        assert await assignments(warden) == [(task, "top")]
        assert await last_reason(warden) == {
            "code": "allocated",
            "facts": {
                "pool": "#clerk#state",
                "strategy": "round_robin",
                "nobody_in": ["north", "city"],
                "passed_over": [
                    ["a", {"code": "inactive"}],
                    ["b", {"code": "absent"}],
                    ["c", {"code": "started_case"}],
                    ["d", {"code": "held_step", "facts": {"step": "accept", "task": earlier}}],
                ],
            },
        }


async def test_a_climb_uses_the_upper_levels_own_turn(engine, database_url):
    async with driven(database_url, people=clerks("m", "n", department="city"), departments=DEPARTMENTS) as warden:
        tasks = [await new_task(engine, pool) for pool in ("#clerk#city", POOL, "#clerk#city")]
        await warden.look(*tasks)
    assert await assignees(engine, *tasks) == ["m", "n", "m"]


@with_and_without_history
async def test_a_case_includes_what_it_called_even_when_that_has_ended(engine, database_url, history):
    engine.history = history
    async with driven(database_url, people=clerks("a", "b", "c", "d")) as warden:
        root = await engine.start(starter="a")
        called = await engine.start("check", called_by=root)
        await warden.look(inner := await engine.create_task(called, "review", POOL))
        assert await engine.assignee(inner) == "b"
        await engine.complete(inner)
        await engine.finish(called)
        await warden.look(await new_task(engine), await new_task(engine))  # the turn comes round to a
        second = await engine.start("recheck", called_by=root)
        await warden.look(inner, task := await engine.create_task(second, "review", POOL))
    assert await engine.assignee(task) == "c"


@with_and_without_history
async def test_parallel_tasks_of_one_batch_bar_each_other(engine, database_url, history):
    engine.history = history
    instance = await engine.start()
    tasks = [await engine.create_task(instance, step, POOL) for step in ("left", "middle", "right")]
    async with driven(database_url, people=clerks("a", "b")) as warden:
        await warden.look(*tasks)
    assert await assignees(engine, *tasks) == ["a", "b", POOL]


@with_and_without_history
async def test_a_step_that_is_reached_again_bars_nobody(engine, database_url, history):
    engine.history = history
    instance = await engine.start()
    async with driven(database_url, people=clerks("a")) as warden:
        await warden.look(first := await engine.create_task(instance, "review", POOL))
        await engine.complete(first)
        await warden.look(again := await engine.create_task(instance, "review", POOL))
    assert await engine.assignee(again) == "a"


@with_and_without_history
async def test_copies_of_a_countersign_bar_each_other_within_their_round(engine, database_url, clock, history):
    engine.history = history
    instance = await engine.start()
    async with driven(database_url, people=clerks("a"), clock=clock) as warden:
        first_round = await engine.begin_round(instance, "sign")
        await warden.look(first := await engine.create_task(instance, "sign", POOL, round=first_round))
        await engine.complete(first)
        clock.advance(SECOND)
        await warden.look(second := await engine.create_task(instance, "sign", POOL, round=first_round))
        assert await engine.assignee(second) == POOL
        await engine.cancel(second)
        clock.advance(SECOND)
        second_round = await engine.begin_round(instance, "sign")
        await warden.look(third := await engine.create_task(instance, "sign", POOL, round=second_round))
    assert await engine.assignee(third) == "a"


async def test_both_the_owner_and_the_delegate_of_another_step_are_barred(engine, database_url):
    instance = await engine.start()
    await engine.delegate(await engine.create_task(instance, "accept", "a"), "b")
    async with driven(database_url, people=clerks("a", "b", "c")) as warden:
        await warden.look(task := await engine.create_task(instance, "review", POOL))
    assert await engine.assignee(task) == "c"


async def test_without_history_someone_whose_step_we_never_saw_is_barred(engine, database_url):
    engine.history = False
    instance = await engine.start()
    await engine.complete(await engine.create_task(instance, "accept", "a"))
    async with driven(database_url, people=clerks("a", "b")) as warden:
        await warden.look(task := await engine.create_task(instance, "review", POOL))
    assert await engine.assignee(task) == "b"


async def test_without_history_the_last_event_of_a_called_process_says_who_held_it(engine, database_url):
    engine.history = False
    root = await engine.start()
    called = await engine.start("check", called_by=root)
    async with driven(database_url, people=clerks("a", "b")) as warden:
        await warden.look(inner := await engine.create_task(called, "check"))
        await engine.assign(inner, "a")
        await engine.complete(inner)
        await engine.finish(called)
        task = await engine.create_task(root, "review", POOL)
        await warden.send(event(task), event(inner, "TASK_COMPLETED", assignee="a", rootProcessInstanceId=root))
    assert await engine.assignee(task) == "b"


async def test_without_history_the_last_holder_counts_though_another_event_came_first(engine, database_url, clock):
    engine.history = False
    root = await engine.start()
    called = await engine.start("check", called_by=root)
    async with driven(database_url, people=clerks("a", "b", "c"), clock=clock) as warden:
        await warden.look(inner := await engine.create_task(called, "check", POOL))
        await engine.assign(inner, "b")
        await engine.complete(inner)
        await engine.finish(called)
        await warden.send(event(inner, "TASK_ASSIGNED"))
        await warden.send(event(inner, "TASK_COMPLETED", assignee="b"))
        await warden.look(task := await engine.create_task(root, "review", POOL))
    assert await engine.assignee(task) == "c"


async def test_without_history_a_task_can_return_to_its_former_holder(engine, database_url):
    engine.history = False
    async with driven(database_url, people=clerks("a")) as warden:
        await warden.look(task := await new_task(engine))
        for assignee in ("z", POOL):
            await engine.assign(task, assignee)
            await warden.look(task)
    assert await engine.assignee(task) == "a"


async def test_in_shadow_mode_a_real_holder_replaces_the_intended_one(engine, database_url):
    instance = await engine.start()
    async with driven(database_url, "shadow = true", people=clerks("a", "b")) as warden:
        await warden.look(first := await engine.create_task(instance, "accept", POOL))
        await engine.assign(first, "b")
        await engine.complete(first)
        await warden.look(second := await engine.create_task(instance, "review", POOL))
        assert await assignments(warden) == [(first, "a"), (second, "a")]


async def test_a_setting_lifts_four_eyes_for_one_step_alone(engine, database_url):
    settings = 'four_eyes.lifted = [{ process = "claim", step = "file" }]'
    tasks = [await engine.create_task(await engine.start(starter="a"), step, POOL) for step in ("file", "review")]
    async with driven(database_url, settings, people=clerks("a")) as warden:
        await warden.look(*tasks)
    assert await assignees(engine, *tasks) == ["a", POOL]


async def test_tenants_keep_their_own_people_and_turns(engine, database_url):
    people = [*clerks("a", "c", tenant="east"), *clerks("b", "d", tenant="west")]
    tenants = ["east", "west", "east", "west", "east"]
    tasks = [await engine.create_task(await engine.start(tenant=tenant), "review", POOL) for tenant in tenants]
    async with driven(database_url, people=people) as warden:
        await warden.look(*tasks)
    assert await assignees(engine, *tasks) == ["a", "b", "c", "d", "a"]


async def test_a_task_with_nobody_waits_is_reported_once_and_goes_to_a_newcomer(engine, database_url, clock):
    async with driven(database_url, 'administrators = ["root"]', people=clerks("a"), clock=clock) as warden:
        told = []
        warden.worker.pipeline.observers.append(lambda step: told.extend(step.decision.notices))
        await warden.look(task := await new_task(engine, starter="a"))
        await warden.look(task)
        await warden.advance(timedelta(hours=3))
        assert [(notice.kind, notice.recipient) for notice in told] == [("unassignable", "root")]
        assert [row["action"] for row in await warden.rows("audit")] == ["wait"]
        await prepare(warden.worker.site, clerks("a", "b"))
        await warden.fire_timers()
        assert await engine.assignee(task) == "b"
        assert [(row["waiting"], row["wake_at"]) for row in await warden.rows("watch")] == [(False, None)]


async def test_a_waiting_task_is_given_out_the_moment_an_absence_ends(engine, database_url, clock):
    away = [Absence("a", clock.now(), clock.now() + timedelta(minutes=10))]
    async with driven(database_url, people=clerks("a"), absences=away, clock=clock) as warden:
        await warden.look(task := await new_task(engine))
        await warden.advance(timedelta(minutes=10) - SECOND)
        assert await engine.assignee(task) == POOL
        await warden.advance(SECOND)
    assert await engine.assignee(task) == "a"


async def test_a_waiting_task_is_given_out_when_its_case_frees_someone(engine, database_url, clock):
    instance = await engine.start()
    other = await engine.create_task(instance, "accept", "a")
    async with driven(database_url, people=clerks("a"), clock=clock) as warden:
        await warden.look(task := await engine.create_task(instance, "review", POOL))
        await engine.assign(other, "z")
        await warden.look(other)
        await warden.fire_timers()
    assert await engine.assignee(task) == "a"


async def test_shadow_mode_decides_alike_changes_nothing_and_leaves_live_mode_a_clean_start(engine, database_url):
    instance = await engine.start()
    tasks = [await engine.create_task(instance, step, POOL) for step in ("left", "middle", "right")]
    async with driven(database_url, "shadow = true", people=clerks("a", "b")) as warden:
        for task in tasks * 2:
            await warden.look(task)
        assert await assignments(warden) == [(tasks[0], "a"), (tasks[1], "b")]
        assert await warden.worker.sweep.once() == 0
    assert [(await engine.task(task))["rev_"] for task in tasks] == [1, 1, 1]
    async with driven(database_url) as warden:
        await warden.look(*reversed(tasks))
    assert await assignees(engine, *tasks) == [POOL, "b", "a"]
