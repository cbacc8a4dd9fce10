"""A real engine, its forwarder, a real Kafka, and `taskwarden run` as a process of its own."""

import signal
import uuid

from stack.bpmn import UserTask, process
from tests.engines.support import CLERKS, DIRECTORY, POOL, left_behind
from tests.fixtures import daemon

STEPS = ["accept", "review", "approve"]


async def test_three_steps_reach_three_people_through_kafka(real, kafka, database, tmp_path):
    settings = f"""
        [sweep]
        every = "PT1H"  # so that only an event can bring a task to the daemon
        [listeners.kafka]
        bootstrap_servers = "{kafka.bootstrap}"
        topics = ["{real.topic}"]
        group_id = "{uuid.uuid4()}"
    """
    daemon.write_settings(tmp_path, real.database_url, settings, zone=real.zone)
    await daemon.prepare(daemon.site_for(real.database_url), **DIRECTORY)
    await real.deploy(process("claim", *(UserTask(step, POOL) for step in STEPS)))

    async def allocated():
        return [task for task in await real.tasks() if task.assignee != POOL]

    async with daemon.process(tmp_path, "run") as child:
        await daemon.logged(child, "kafka_connected")
        await real.start("claim", starter=CLERKS[1])
        done = []
        for _ in STEPS:
            [task] = await daemon.eventually(allocated)
            inbox = await real.chain("task", ["createTaskQuery"], ["taskAssignee", task.assignee], ["list"])
            assert [row["id"] for row in inbox] == [task.id]
            await real.complete(task.id, user=task.assignee)
            done.append((task.key, task.assignee))
        child.send_signal(signal.SIGTERM)
        assert await child.wait() == 0

    assert done == [("accept", "u1"), ("review", "u3"), ("approve", "u4")]
    assert await left_behind(database) == []
