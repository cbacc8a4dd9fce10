import json

from stack.bpmn import UserTask, process
from tests.fixtures.daemon import eventually

CLAIM = process("claim", UserTask("review", "#clerk#north"), UserTask("approve"))


async def counts(engine):
    """The forwarder's own: waiting, sent, dropped."""
    return tuple([await engine.call("forwarder", name) for name in ("getWaiting", "getSent", "getDropped")])


async def drained(engine):
    async def empty():
        return await engine.call("forwarder", "getWaiting") == 0

    await eventually(empty, 90)


async def logged(engine, words):
    await eventually(lambda: words in engine.log(), 90)


def outline(events):
    return [(event["type"], event.get("activityId")) for event in events]


class Feed:
    def __init__(self, engine, consumer):
        self._engine = engine
        self._consumer = consumer

    async def news(self):
        """Every event since the last call, each with its message's key."""
        await drained(self._engine)
        events = []
        for partition, end in (await self._consumer.end_offsets(list(self._consumer.assignment()))).items():
            while await self._consumer.position(partition) < end:
                message = await self._consumer.getone(partition)
                events.append(json.loads(message.value) | {"key": message.key.decode()})
        return events
