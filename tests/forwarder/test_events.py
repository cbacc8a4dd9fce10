"""What each engine's forwarder says, read from a real Kafka."""

import time
from datetime import UTC, datetime

import asyncpg
import pytest

from stack.bpmn import BoundaryTimer, Call, Parallel, UserTask, Wait, process
from stack.client import EngineError
from tests.forwarder.support import CLAIM, outline

NOON = datetime(2026, 3, 2, 4, tzinfo=UTC)


async def begin(engine, feed, model=CLAIM):
    await engine.deploy(model)
    instance = await engine.start("claim")
    await feed.news()
    return instance, await engine.tasks(instance)


async def test_a_new_task_is_one_event_with_every_field(real, feed):
    await real.deploy(CLAIM)
    await real.set_clock(NOON)
    before = time.time_ns() // 10**6
    instance = await real.start("claim")
    [task] = await real.tasks(instance)
    [event] = await feed.news()
    assert before <= event.pop("timestamp") <= time.time_ns() // 10**6
    assert event == {
        "type": "TASK_CREATED",
        "taskId": task.id,
        "executionId": task.execution_id,
        "activityId": "review",
        "processInstanceId": instance,
        "rootProcessInstanceId": instance,
        "assignee": "#clerk#north",
        "createTime": NOON.timestamp() * 1000,
        "key": instance,
    }


async def test_each_change_to_a_task_is_told(real, feed):
    instance, [task] = await begin(real, feed)
    for person in ('用"户\\\n😀', None):
        await real.set_assignee(task.id, person)
        assigned = [event for event in await feed.news() if event["type"] == "TASK_ASSIGNED"]
        assert [event.get("assignee") for event in assigned] == [person]
    await real.claim(task.id, "u1001")
    assert ("TASK_ASSIGNED", "review") in outline(await feed.news())

    await real.set_due(task.id, NOON)
    assert outline(await feed.news()) == [("TASK_UPDATED", "review")]
    await real.suspend(instance)
    assert outline(await feed.news()) == [("TASK_UPDATED", "review")]
    await real.activate(instance)
    assert outline(await feed.news()) == [("TASK_UPDATED", "review")]

    await real.delegate(task.id, "u1002")
    assert {event["assignee"] for event in await feed.news()} == {"u1002"}
    await real.resolve(task.id)
    assert {event["assignee"] for event in await feed.news()} == {"u1001"}

    await real.complete(task.id)
    assert outline(await feed.news()) == [("TASK_COMPLETED", "review"), ("TASK_CREATED", "approve")]
    await real.delete(instance)
    assert outline(await feed.news()) == [("TASK_CANCELLED", "approve")]


async def test_a_rollback_sends_nothing(real, feed):
    await real.deploy(CLAIM)
    await real.start("claim", rollback=True)
    committed = await real.start("claim")
    assert [event["processInstanceId"] for event in await feed.news()] == [committed]


async def test_a_commit_that_fails_sends_nothing(real, feed):
    await real.deploy(CLAIM)
    database = await asyncpg.connect(real.database_url)
    await database.execute("""
        create function refuse() returns trigger language plpgsql as $$ begin raise 'not today'; end $$;
        create constraint trigger at_commit after insert on act_ru_task
            initially deferred for each row execute function refuse()""")
    try:
        with pytest.raises(EngineError, match="not today"):
            await real.start("claim")
    finally:
        await database.execute("drop function refuse cascade")
        await database.close()
    assert await feed.news() == []


async def test_a_called_process_is_keyed_by_its_root(real, feed):
    await real.deploy(process("inner", UserTask("first"), UserTask("second")))
    await real.deploy(process("middle", Call("call", "inner")))
    await real.deploy(process("outer", Call("call", "middle")))
    root = await real.start("outer")
    [first] = await real.tasks()
    await real.complete(first.id)
    await real.delete(root)
    events = await feed.news()
    assert outline(events) == [
        ("TASK_CREATED", "first"),
        ("TASK_COMPLETED", "first"),
        ("TASK_CREATED", "second"),
        ("TASK_CANCELLED", "second"),
    ]
    assert first.instance_id != root
    places = {(event["key"], event["rootProcessInstanceId"], event["processInstanceId"]) for event in events}
    assert places == {(root, root, first.instance_id)}


async def test_a_task_without_a_process_is_keyed_by_itself(real, feed):
    task = await real.standalone_task("Call back", "u1001")
    events = await feed.news()
    assert [(event["type"], event["key"], event["assignee"]) for event in events] == [("TASK_CREATED", task, "u1001")]


@pytest.mark.parametrize("copies", [None, 2])
async def test_a_boundary_timer_names_its_tasks_and_no_others(real, feed, copies):
    timed = UserTask("review", copies=copies, timer=BoundaryTimer("late", "PT1H"))
    instance, tasks = await begin(real, feed, process("claim", Parallel("both", [[timed], [UserTask("other")]])))
    [timer] = await real.timers(instance)
    await real.fire(timer.id)
    events = await feed.news()
    assert outline(events) == [("TIMER_FIRED", "late")] * (copies or 1)
    assert {(event["taskId"], event["executionId"], event["key"]) for event in events} == {
        (task.id, task.execution_id, instance) for task in tasks if task.key == "review"
    }


async def test_an_interrupting_timer_cancels_its_task(real, feed):
    late = BoundaryTimer("late", "PT1H", interrupting=True, then=[UserTask("chase")])
    instance, [task] = await begin(real, feed, process("claim", UserTask("review", timer=late)))
    [timer] = await real.timers(instance)
    await real.fire(timer.id)
    events = await feed.news()
    assert outline(events) == [
        ("TIMER_FIRED", "late"),
        ("TASK_CANCELLED", "review"),
        ("TASK_CREATED", "chase"),
    ]
    assert events[0]["executionId"] == task.execution_id


async def test_a_timer_beside_a_task_does_not_name_it(real, feed):
    model = process("claim", Parallel("both", [[Wait("pause", "PT1H")], [UserTask("other")]]))
    instance, _ = await begin(real, feed, model)
    [timer] = await real.timers(instance)
    await real.fire(timer.id)
    [event] = await feed.news()
    assert outline([event]) == [("TIMER_FIRED", "pause")]
    assert (event.get("taskId"), event["executionId"]) == (None, timer.execution_id)


async def test_the_switch_turns_it_off_and_on(real, feed):
    await real.deploy(CLAIM)
    await real.call("forwarder", "setEnabled", False)
    await real.start("claim")
    await real.call("forwarder", "setEnabled", True)
    heard = await real.start("claim")
    assert [event["processInstanceId"] for event in await feed.news()] == [heard]
