"""The stack's own parts: what the other tests take for granted."""

import asyncio
import ssl
import sys
from asyncio.subprocess import PIPE
from datetime import UTC, datetime, timedelta
from pathlib import Path

import asyncpg
import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from stack import ROOT
from stack.bpmn import BoundaryTimer, Call, Parallel, SendBack, UserTask, process
from stack.client import EngineError
from stack.programs import is_listening
from tests.fixtures.daemon import eventually

NOON = datetime(2026, 3, 2, 4, tzinfo=UTC)  # in Shanghai


async def finish(engine, instance, *keys, **variables):
    tasks = await engine.tasks(instance)
    assert sorted(task.key for task in tasks) == list(keys)
    for task in tasks:
        await engine.complete(task.id, variables)


async def test_every_shape_of_model_runs_to_its_end(real):
    await real.deploy(process("inner", UserTask("inside", "${who}")), tenant="north")
    outer = process(
        "outer",
        UserTask("draft", "#clerk#north"),
        SendBack("again", to="draft", when="${rejected}"),
        Parallel("both", [[UserTask("left")], [UserTask("right")]]),
        UserTask("together", copies=2),
        UserTask("in_turn", copies=2, sequential=True),
        Call("call", "inner", variables=["who"]),
    )
    await real.deploy(outer, tenant="north")
    instance = await real.start("outer", tenant="north", variables={"who": "u1002"})

    await finish(real, instance, "draft", rejected=True)
    await finish(real, instance, "draft", rejected=False)
    await finish(real, instance, "left", "right")
    await finish(real, instance, "together", "together")
    await finish(real, instance, "in_turn")
    await finish(real, instance, "in_turn")
    [inner] = await real.called(instance)
    assert [task.assignee for task in await real.tasks(inner)] == ["u1002"]
    await finish(real, inner, "inside")
    assert await real.chain("runtime", ["createExecutionQuery"], ["count"]) == 0


async def test_a_task_can_be_handled_in_every_way(real):
    await real.set_clock(NOON)
    timer = BoundaryTimer("late", "PT1H", interrupting=True, then=[UserTask("chase")])
    await real.deploy(process("claim", UserTask("review", name="审核", due="P1D", listener=True, timer=timer)))
    instance = await real.start("claim", starter="u1001", business_key="C-1")
    [task] = await real.tasks(instance)
    assert (task.name, task.created, task.due) == ("审核", NOON, NOON + timedelta(days=1))
    links = await real.call("runtime", "getIdentityLinksForProcessInstance", instance)
    assert [(link["type"], link["userId"]) for link in links] == [("starter", "u1001")]

    await real.claim(task.id, "u1002")
    assert await real.call("runtime", "getVariable", instance, "review_heard") == "u1002"
    with pytest.raises(EngineError) as refusal:
        await real.claim(task.id, "u1003")
    assert refusal.value.java_class.endswith("TaskAlreadyClaimedException")

    await real.delegate(task.id, "u1003")
    assert (await real.task(task.id)).delegation == "PENDING"
    await real.resolve(task.id)
    await real.set_due(task.id, None)
    await real.suspend(instance)
    task = await real.task(task.id)
    assert (task.assignee, task.due, task.suspended) == ("u1002", None, True)
    await real.activate(instance)

    [timer] = await real.timers(instance)
    assert timer.due == NOON + timedelta(hours=1)
    await real.fire(timer.id)
    assert await real.task(task.id) is None
    assert [task.key for task in await real.tasks(instance)] == ["chase"]

    await real.delete(instance)
    await real.start("claim", rollback=True)
    alone = await real.standalone_task("Call back", "u1001")
    assert [(task.id, task.execution_id) for task in await real.tasks()] == [(alone, None)]


async def test_activiti_7_without_history_has_no_history_tables(engines):
    connection = await asyncpg.connect(engines.get("activiti-7", forward=True, history="none").database_url)
    tables = await connection.fetchrow("select to_regclass('act_ru_task'), to_regclass('act_hi_taskinst')")
    await connection.close()
    assert tuple(tables) == ("act_ru_task", None)


async def test_an_engine_uses_its_zone_schema_and_executor(engines):
    with engines.fresh("flowable-7", zone="Asia/Tokyo", schema="bpm", async_executor=True) as engine:
        await engine.set_clock(NOON)
        await engine.deploy(process("claim", UserTask("review")))
        await engine.start("claim")
        connection = await asyncpg.connect(engine.database_url)
        created = await connection.fetchval("select create_time_::text from bpm.act_ru_task")
        await connection.close()
        assert created == "2026-03-02 13:00:00"
        assert await engine.chain("configuration", ["getAsyncExecutor"], ["isActive"])


async def test_the_broker_keeps_a_large_message_over_a_restart_and_serves_it_securely(kafka):
    message = b"x" * 20 * 2**20
    kafka.create_topic("large")
    async with AIOKafkaProducer(bootstrap_servers=kafka.bootstrap, max_request_size=2**25) as producer:
        await producer.send_and_wait("large", message)
    kafka.stop()
    kafka.start()
    async with AIOKafkaConsumer(
        "large",
        bootstrap_servers=kafka.secure.bootstrap,
        auto_offset_reset="earliest",
        security_protocol="SASL_SSL",
        ssl_context=ssl.create_default_context(cafile=kafka.secure.certificate),
        sasl_plain_username=kafka.secure.username,
        sasl_plain_password=kafka.secure.password,
    ) as consumer:
        assert (await consumer.getone()).value == message


@pytest.mark.java
async def test_a_jvm_and_its_folder_go_when_their_parent_is_killed():
    script = """
from stack.kafka import running_kafka
with running_kafka() as broker:
    print(broker.bootstrap, broker._jvm.folder, flush=True)
    input()
"""
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", script, cwd=ROOT, stdin=PIPE, stdout=PIPE)
    address, folder = (await parent.stdout.readline()).decode().split(maxsplit=1)
    port = int(address.partition(":")[2])

    def remains():
        return is_listening(port), Path(folder.strip()).exists()

    assert remains() == (True, True)
    parent.kill()
    await parent.wait()
    await eventually(lambda: remains() == (False, False))
