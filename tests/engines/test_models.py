"""The shapes of real models give the right people and the right deadlines."""

import json
from datetime import timedelta

import pytest

from stack.bpmn import BoundaryTimer, Call, Parallel, SendBack, UserTask, Wait, process
from tests.engines.support import (
    HOUR,
    MONDAY,
    POOL,
    WITH_HISTORY,
    SweptOffice,
    history_at,
    left_behind,
    only,
    warden_of,
)

ALLOWED = 4 * HOUR
POLICIES = """
[[policies]]
when = 'variables.amount > 1000 && variables.rate == 0.5 && variables.urgent && variables.kind == "差旅"'
deadline = "PT1H"

[[policies]]
when = 'variables.filed < task.created && variables.cents == 5000000000'
deadline = "PT2H"

[[policies]]
deadline = "PT4H"
steps = [{ at = "due", do = "escalate", to = "manager", timer = "late" }]
"""


class Office(SweptOffice):
    starter = "u1"

    async def finish(self, **variables):
        """Complete the open tasks ten minutes on, and return who had each step. Their deadlines must be fresh."""
        tasks = await self.tasks()
        assert [task.due for task in tasks] == [self.warden.clock.now() + ALLOWED] * len(tasks)
        await self.wait(timedelta(minutes=10))
        for task in tasks:
            await self.engine.complete(task.id, variables, user=task.assignee)
        return [(task.key, task.assignee) for task in tasks]

    async def timer_fired(self, **naming):
        event = {"type": "TIMER_FIRED", "activityId": "late", "timestamp": self.warden.clock.now().isoformat()}
        await self.warden.send(json.dumps(event | naming).encode())

    async def outcomes(self):
        await self.tasks()
        return sorted(row["outcome"] for row in await self.warden.rows("outcome"))


@pytest.fixture
async def office(real):
    async with warden_of(real, POLICIES) as warden:
        yield Office(real, warden)


def people(steps):
    return sorted(person for _, person in steps)


async def test_parallel_branches(office, database):
    await office.start(Parallel("both", [[UserTask("a", POOL)], [UserTask("b", POOL)]]), UserTask("last", POOL))
    assert people(await office.finish()) == ["u2", "u3"]
    assert await office.finish() == [("last", "u4")]
    assert await left_behind(database) == []


async def test_an_owner_whom_history_does_not_show_is_barred(office):
    """Flowable records no owner when a task is delegated to the person who has it."""
    await office.start(UserTask("first", POOL), UserTask("sign", POOL, copies=3))
    [task] = await office.tasks()
    await office.engine.delegate(task.id, task.assignee)
    await office.engine.resolve(task.id)
    await office.wait(ALLOWED + HOUR)
    assert (task.assignee, await office.holders()) == ("u2", ["head"])
    await office.engine.complete(task.id)
    assert await office.holders() == [POOL, "u3", "u4"]


async def test_a_parallel_countersign_waits_for_a_fourth_person(office):
    await office.start(UserTask("sign", POOL, copies=4))
    waiting, *signing = await office.tasks()
    assert [task.assignee for task in (waiting, *signing)] == [POOL, "u2", "u3", "u4"]
    await office.engine.complete(signing[0].id)
    await office.tasks()
    await office.wait(HOUR)
    assert await office.holders() == [POOL, "u3", "u4"]


async def test_a_sequential_countersign_never_asks_the_same_person_twice(office):
    await office.start(UserTask("sign", POOL, copies=4, sequential=True))
    assert [people(await office.finish()) for _ in range(3)] == [["u2"], ["u3"], ["u4"]]
    assert await office.holders() == [POOL]


async def through_called_processes(office):
    await office.engine.deploy(process("inner", UserTask("review", POOL)))
    await office.engine.deploy(process("middle", Call("call", "inner")))
    await office.start(UserTask("accept", POOL), Call("one", "middle"), Call("two", "inner"), UserTask("last", POOL))
    assert [await office.finish() for _ in range(3)] == [[("accept", "u2")], [("review", "u3")], [("review", "u4")]]
    assert await office.holders() == [POOL]


async def test_a_case_includes_the_processes_that_it_calls(office):
    await through_called_processes(office)


@only(*WITH_HISTORY)
@pytest.mark.parametrize("level", ["none", "activity"])
async def test_four_eyes_holds_when_the_history_tables_have_no_tasks(office, level):
    async with history_at(office.engine, level):
        await through_called_processes(office)


async def test_a_step_that_is_sent_back_bars_nobody_and_has_a_fresh_deadline(office):
    steps = UserTask("accept", "u2"), UserTask("review", POOL), UserTask("approve", "u4")
    await office.start(*steps, SendBack("again", to="review", when="${rejected}"))
    done = [await office.finish(rejected=True) for _ in range(4)]
    assert done == [[("accept", "u2")], [("review", "u3")], [("approve", "u4")], [("review", "u3")]]


@pytest.mark.parametrize("sequential", [False, True], ids=["parallel", "sequential"])
async def test_a_countersign_that_is_sent_back_is_a_new_round(office, sequential):
    steps = UserTask("sign", POOL, copies=2, sequential=sequential), UserTask("approve", "u4")
    await office.start(*steps, SendBack("again", to="sign", when="${rejected}"))
    for _ in range(2):
        signed = [step for _ in range(2 if sequential else 1) for step in await office.finish()]
        assert people(signed) == ["u2", "u3"]
        await office.finish(rejected=True)


async def test_a_deadline_that_passes_takes_the_task_to_the_manager(office):
    await office.start(UserTask("review", POOL))
    await office.tasks()
    await office.wait(ALLOWED - timedelta(seconds=1))
    assert await office.holders() == ["u2"]
    await office.wait(timedelta(seconds=1))
    assert await office.holders() == ["head"]
    assert await office.outcomes() == ["timeout"]


async def test_a_date_in_the_model_wins(office):
    await office.start(UserTask("review", POOL, due="PT30M"))
    assert [task.due for task in await office.tasks()] == [MONDAY + HOUR / 2]
    await office.wait(HOUR / 2)
    assert await office.holders() == ["head"]


async def test_history_tells_a_met_deadline_from_a_cancelled_one(office, variant):
    instance = await office.start(UserTask("review", POOL), UserTask("approve", POOL))
    await office.finish()
    await office.tasks()
    await office.engine.delete(instance)
    await office.outcomes()
    await office.wait(timedelta(minutes=1))  # without history, an event of the task's end may still come
    assert await office.outcomes() == (["unknown"] * 2 if variant.endswith("no-history") else ["cancelled", "met"])


@pytest.mark.parametrize("copies", [None, 2], ids=["single", "countersign"])
@pytest.mark.parametrize("naming", ["task", "task's execution", "timer's execution"])
async def test_a_boundary_timer_escalates_its_tasks_and_no_other(office, naming, copies):
    timed = UserTask("review", POOL, copies=copies, timer=BoundaryTimer("late", "PT1H"))
    await office.start(Parallel("both", [[timed], [UserTask("other", "u4")]]))
    _, *guarded = await office.tasks()
    [timer] = await office.engine.timers()
    await office.wait(HOUR)
    events = {
        "task": [{"taskId": task.id} for task in guarded],
        "task's execution": [{"executionId": task.execution_id} for task in guarded],
        "timer's execution": [{"executionId": timer.execution_id}],
    }
    await office.engine.fire(timer.id)
    for event in events[naming]:
        await office.timer_fired(**event)
    assert await office.holders() == ["u4", "head", "mayor"][: 1 + len(guarded)]


@pytest.mark.parametrize("naming", ["task's execution", "timer's execution"])
async def test_an_interrupting_timer_leaves_the_next_task_alone(office, naming):
    late = BoundaryTimer("late", "PT1H", interrupting=True, then=[UserTask("chase", POOL)])
    await office.start(UserTask("review", POOL, timer=late))
    [task] = await office.tasks()
    [timer] = await office.engine.timers()
    await office.wait(HOUR)
    await office.engine.fire(timer.id)
    await office.timer_fired(executionId=(task if naming == "task's execution" else timer).execution_id)
    assert await office.finish() == [("chase", "u3")]


async def test_a_timer_beside_a_task_does_not_escalate_it(office):
    await office.start(Parallel("both", [[Wait("late", "PT1H")], [UserTask("other", POOL)]]))
    await office.tasks()
    [timer] = await office.engine.timers()
    await office.wait(HOUR)
    await office.engine.fire(timer.id)
    await office.timer_fired(executionId=timer.execution_id)
    assert await office.holders() == ["u2"]


async def test_a_delegated_task_stays_and_bars_both_its_people(office):
    await office.start(Parallel("both", [[UserTask("a", "u2")], [UserTask("b", "head"), UserTask("c", POOL)]]))
    delegated, other = await office.tasks()
    await office.engine.delegate(delegated.id, "u3")
    await office.wait(HOUR)
    await office.engine.complete(other.id)
    assert await office.holders() == ["u3", "u4"]
    await office.wait(ALLOWED - HOUR)
    assert await office.holders() == ["u3", "u4"]
    await office.engine.resolve(delegated.id)
    await office.engine.complete(delegated.id)


async def test_a_suspended_task_is_left_alone_and_its_deadline_moves_by_the_pause(office):
    instance = await office.start(UserTask("review", POOL))
    await office.engine.suspend(instance)
    assert [(task.assignee, task.due) for task in await office.tasks()] == [(POOL, None)]
    await office.engine.activate(instance)
    assert [(task.assignee, task.due) for task in await office.tasks()] == [("u2", MONDAY + ALLOWED)]
    await office.engine.suspend(instance)
    await office.tasks()
    await office.wait(10 * HOUR)
    await office.engine.activate(instance)
    assert [(task.assignee, task.due) for task in await office.tasks()] == [("u2", MONDAY + ALLOWED + 10 * HOUR)]


async def test_a_task_of_no_process_is_left_alone(office):
    await office.warden.look(await office.engine.standalone_task("Call back", POOL))
    assert [(task.assignee, task.due) for task in await office.tasks()] == [(POOL, None)]


async def test_an_added_signer_with_no_execution_is_part_of_the_case(office, database):
    await office.start(UserTask("review", POOL), UserTask("approve", POOL), variables={"amount": 5})
    [parent] = await office.tasks()
    await office.engine.added_task(parent.id, POOL)
    added, _ = await office.tasks()
    assert (added.execution_id, added.assignee, added.due) == (None, "u3", MONDAY + ALLOWED)
    await office.engine.complete(added.id)
    assert await office.finish() == [("review", "u2")]
    assert await office.finish() == [("approve", "u4")]
    assert await left_behind(database) == []


@pytest.mark.parametrize(
    ("variables", "hours"),
    [
        ({"amount": 1001, "rate": 0.5, "urgent": True, "kind": "差旅"}, 1),
        ({"amount": 1001, "rate": 0.5, "urgent": False, "kind": "差旅"}, 4),
        ({"filed": MONDAY - HOUR, "cents": 5_000_000_000, "note": "x" * 5000, "list": [1], "nothing": None}, 2),
    ],
)
async def test_a_condition_sees_the_variables(office, variables, hours):
    await office.start(Parallel("both", [[UserTask("sign", POOL, copies=2)], [UserTask("b")]]), variables=variables)
    assert [task.due for task in await office.tasks()] == [MONDAY + hours * HOUR] * 3


async def test_a_variable_of_one_task_hides_that_of_the_process(office):
    variables = {"amount": 1, "rate": 0.5, "urgent": True, "kind": "差旅"}
    await office.start(Parallel("both", [[UserTask("a")], [UserTask("b")]]), variables=variables)
    first, _ = await office.engine.tasks()
    await office.engine.call("task", "setVariableLocal", first.id, "amount", 2000)
    assert [task.due for task in await office.tasks()] == [MONDAY + HOUR, MONDAY + ALLOWED]


async def test_an_added_signer_sees_its_own_variables_and_those_of_the_process(office):
    await office.start(UserTask("review"), variables={"amount": 1, "rate": 0.5, "urgent": True, "kind": "差旅"})
    [parent] = await office.engine.tasks()
    await office.engine.call(
        "task", "setVariableLocal", await office.engine.added_task(parent.id, "u2"), "amount", 2000
    )
    assert [task.due for task in await office.tasks()] == [MONDAY + HOUR, MONDAY + ALLOWED]
