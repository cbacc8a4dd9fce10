"""The buffer and the two targets. This code is the same for every engine."""

import asyncio
import zipfile
from collections import deque
from contextlib import ExitStack

import pytest
from aiohttp import web
from aiokafka import AIOKafkaConsumer

from stack.engine import ENGINES
from stack.maven import StackError, forwarder_jar
from tests.fixtures.network import served
from tests.forwarder.support import CLAIM, counts, drained, logged

TOKEN = "s3cret-t0ken"


class Receiver:
    """Answers with the statuses it is given and then with 200, while its gate is open."""

    def __init__(self):
        self.statuses = deque()
        self.gate = asyncio.Event()
        self.gate.set()
        self.requests = []
        self.settings = {"token": TOKEN}

    async def handle(self, request):
        events = await request.json()
        await self.gate.wait()
        status = self.statuses.popleft() if self.statuses else 200
        assert (request.method, request.path, request.content_type) == ("POST", "/events", "application/json")
        assert request.headers["Authorization"] == f"Bearer {TOKEN}"
        self.requests.append((status, [event["processInstanceId"] for event in events]))
        return web.Response(status=status, headers={"Location": "/elsewhere"})

    def accepted(self):
        return [instance for status, instances in self.requests if status == 200 for instance in instances]


@pytest.fixture
async def receiver():
    receiver = Receiver()
    async with served(receiver.handle) as url:
        receiver.settings["target"] = url
        yield receiver
        receiver.gate.set()


@pytest.mark.parametrize("name", ENGINES)
async def test_a_stuck_target_fills_the_buffer_and_holds_up_no_transaction(engines, receiver, name):
    receiver.gate.clear()
    with engines.fresh(name, forwarder=receiver.settings | {"buffer": "3"}) as engine:
        await engine.deploy(CLAIM)
        instances = [await engine.start("claim") for _ in range(5)]
        assert len(await engine.tasks()) == 5
        assert await counts(engine) == (3, 0, 2)
        assert engine.log().count("The buffer is full") == 1

        receiver.gate.set()
        await drained(engine)
        later = await engine.start("claim")
        await engine.call("forwarder", "close")
        assert receiver.accepted() == [*instances[:3], later]


async def test_http_is_tried_again_unless_the_events_themselves_are_refused(engines, receiver):
    with engines.fresh("flowable-7", forwarder=receiver.settings) as engine:
        await engine.deploy(CLAIM)
        receiver.statuses.extend([503, 401, 307, 200, 400])
        instances = []
        for _ in range(3):
            instances.append(await engine.start("claim"))
            await drained(engine)
        retried, refused, last = ([instance] for instance in instances)
        attempts = [(status, retried) for status in (503, 401, 307, 200)]
        assert receiver.requests == [*attempts, (400, refused), (200, last)]
        assert await counts(engine) == (0, 2, 1)
        assert "HTTP 503" in engine.log()
        assert "HTTP 400" in engine.log()
        assert TOKEN not in engine.log()


async def test_events_wait_for_an_absent_broker(engines, kafka):
    senders = [engines.get(name, forward=True) for name in ENGINES]
    for engine in senders:
        await engine.deploy(CLAIM)
        await drained(engine)
    before = {engine.name: await counts(engine) for engine in senders}
    kafka.stop()
    try:
        for engine in senders:
            await asyncio.gather(*(engine.start("claim") for _ in range(8)))
            assert await counts(engine) == (8, before[engine.name][1], 0)
    finally:
        kafka.start()
    for engine in senders:
        await drained(engine)
        assert await counts(engine) == (0, before[engine.name][1] + 8, 0)
        await engine.clear()


async def test_producer_properties_reach_a_secured_broker_that_was_absent_at_the_start(engines, kafka):
    secure = kafka.secure
    kafka.create_topic("secured")
    login = f'required username="{secure.username}" password="{secure.password}";'
    settings = {
        "target": f"kafka://{secure.bootstrap}/secured",
        "kafka.max.block.ms": "500",
        "kafka.security.protocol": "SASL_SSL",
        "kafka.sasl.mechanism": "PLAIN",
        "kafka.sasl.jaas.config": f"org.apache.kafka.common.security.plain.PlainLoginModule {login}",
        "kafka.ssl.truststore.type": "PEM",
        "kafka.ssl.truststore.location": str(secure.certificate),
    }
    with ExitStack() as running:
        kafka.stop()
        try:
            engine = running.enter_context(engines.fresh("flowable-7", forwarder=settings))
            await engine.deploy(CLAIM)
            instance = await engine.start("claim")
            await logged(engine, "will be tried again")
        finally:
            kafka.start()
        await drained(engine)
        assert secure.password not in engine.log()
    async with AIOKafkaConsumer("secured", bootstrap_servers=kafka.bootstrap, auto_offset_reset="earliest") as consumer:
        assert (await consumer.getone()).key.decode() == instance


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"target": f"http://me:{TOKEN}@127.0.0.1/events"}, "'target' must look like"),
        ({"target": "http://127.0.0.1/events", "token": f"{TOKEN}\nX: y"}, "'token' is needed for HTTP"),
        ({"target": "kafka://127.0.0.1:1/events", "buffer": "0"}, "'buffer' must be a positive number"),
        ({"target": "kafka://127.0.0.1:1/events", "kafka.acks": "some"}, "Invalid value some"),
        ({"target": "kafka://127.0.0.1:1/events", "tokn": TOKEN}, "'tokn' is unknown"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_repeated(engines, settings, complaint):
    with (
        pytest.raises(StackError, match=complaint) as failure,
        engines.fresh("activiti-6", forwarder=settings),
    ):
        pass
    assert TOKEN not in str(failure.value)


@pytest.mark.java
def test_the_jar_is_java_8_bytecode_and_needs_no_json_library():
    with zipfile.ZipFile(forwarder_jar()) as jar:
        classes = [jar.read(name) for name in jar.namelist() if name.endswith(".class")]
    assert {int.from_bytes(code[6:8]) for code in classes} == {52}
    assert not any(library in code for code in classes for library in (b"jackson", b"gson", b"/json/"))
