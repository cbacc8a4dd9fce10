import asyncio
import signal
import uuid

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from stack.jvm import LOOPBACK
from taskwarden.plugin import LARGEST_MESSAGE, SettingsError, Unavailable
from taskwarden.site import build_listener
from taskwarden_listeners import kafka as module
from tests.fixtures.daemon import event, eventually, logged, process, serving, write_settings
from tests.listeners.support import causes, listening, numbered, padded, settings_for, shows


class Topic:
    def __init__(self, kafka, partitions=0):
        self.name = f"events-{uuid.uuid4().hex}"
        self.servers = kafka.bootstrap
        self.table = {"bootstrap_servers": kafka.bootstrap, "topics": [self.name], "group_id": self.name}
        if partitions:
            kafka.create_topic(self.name, partitions)

    def producer(self, **options):
        return AIOKafkaProducer(bootstrap_servers=self.servers, max_request_size=20 * 2**20, **options)

    async def send(self, *bodies, partition=0, **options):
        async with self.producer(**options) as producer:
            await asyncio.gather(*[await producer.send(self.name, body, b"key", partition) for body in bodies])

    async def committed(self):
        async with AIOKafkaConsumer(
            bootstrap_servers=self.servers, group_id=self.name, enable_auto_commit=False
        ) as consumer:
            return await consumer.committed(TopicPartition(self.name, 0))

    async def reaches(self, offset):
        async def probe():
            return await self.committed() == offset

        await eventually(probe)


@pytest.fixture
def topic(kafka):
    return Topic(kafka, partitions=2)


@pytest.fixture(autouse=True)
def _brisk(monkeypatch):
    monkeypatch.setattr(module, "SURVEY_SECONDS", 0.2)
    monkeypatch.setattr(module, "METADATA_SECONDS", 1)


def secure(kafka, topic, **changes):
    port = kafka.secure
    table = {"bootstrap_servers": port.bootstrap, "tls": True, "ca_file": str(port.certificate)}
    login = {"sasl_mechanism": "PLAIN", "username": port.username, "password": port.password}
    return {key: value for key, value in (topic.table | table | login | changes).items() if value is not None}


async def test_an_offset_is_committed_only_after_our_commit(topic):
    await topic.send(*numbered(3))
    async with listening("kafka", topic.table, holding=True) as desk:
        await eventually(lambda: len(desk.messages) == desk.lag == 3)
        await topic.send(event("late"))
        await eventually(lambda: len(desk.messages) == desk.lag == 4)
        assert await topic.committed() is None
        desk.commit()
        await topic.reaches(4)
        await eventually(lambda: desk.lag == 0)
    assert desk.messages[3].origin == f"kafka:{topic.name}/0@3"


async def test_a_stop_waits_for_what_is_in_hand_and_commits_it(topic):
    await topic.send(event("a"))
    async with listening("kafka", topic.table, holding=True) as desk:
        await desk.has(event("a"))
        desk.stop.set()
        await asyncio.wait([desk.listener], timeout=0.5)
        assert not desk.listener.done()
    assert await topic.committed() == 1


async def test_a_kill_brings_the_message_again_and_sigterm_stops_cleanly(office, topic, tmp_path):
    write_settings(tmp_path, office.url, settings_for("kafka", topic.table))
    async with process(tmp_path, "run") as child:
        url = (await logged(child, "started"))["http"]
        async with office.commits_held():
            task = await office.task()
            await topic.send(event(task), b"only Kafka can bring this again")
            await shows(url, "messages_total", 2)
            await shows(url, "consumer_lag", 2)
            child.kill()
            await child.wait()
    assert (await topic.committed(), await office.letters()) == (None, [])

    async with process(tmp_path, "run") as child:
        await eventually(office.letters)
        await office.allocated(task)
        child.send_signal(signal.SIGTERM)
        log = await child.stderr.read()
        assert await child.wait() == 0
    assert b'"stopped"' in log
    assert b"stopped_unfinished" not in log
    assert b'"error"' not in log
    assert await topic.committed() == 2


async def test_replicas_share_the_partitions_and_take_over(topic, logs):
    async def round_of(name):
        for partition in (0, 1):
            await topic.send(event(f"{name}-{partition}"), partition=partition)
        return {event(f"{name}-0"), event(f"{name}-1")}

    async def shared():
        sent = await round_of(uuid.uuid4().hex)
        await eventually(lambda: sent <= {*first.bodies, *second.bodies})
        return len(sent & set(first.bodies)) == len(sent & set(second.bodies)) == 1

    async with listening("kafka", topic.table, holding=True) as first:
        await first.has(*await round_of("in hand through the rebalance"))
        async with listening("kafka", topic.table) as second:
            await eventually(shared)
            first.holding = False
            first.commit()
        await first.has(*await round_of("alone again"))
        await eventually(lambda: first.lag == 0)
    assert causes(logs, "kafka_unavailable") == []


async def test_a_shadow_takes_nothing_from_a_live_daemon(topic):
    await topic.send(*numbered(2))
    async with listening("kafka", topic.table, shadow=True) as shadow:
        await shadow.has(*numbered(2))
        async with listening("kafka", topic.table) as live:
            await topic.send(event("more"), partition=1)
            for desk in (live, shadow):
                await desk.has(*numbered(2), event("more"))


async def test_an_outage_of_the_broker_is_waited_out_and_leaves_nothing_running(kafka, topic, logs, monkeypatch):
    monkeypatch.setattr(module, "REQUEST_SECONDS", 3)
    late, tasks_before = Topic(kafka, partitions=1), asyncio.all_tasks()
    async with listening("kafka", topic.table) as desk, listening("kafka", topic.table, shadow=True) as leaving:
        await topic.send(event("before"))
        await desk.has(event("before"))
        await leaving.has(event("before"))
        kafka.stop()
        try:
            leaving.stop.set()
            await eventually(lambda: not desk.connected)
            assert leaving.listener.done()
            async with listening("kafka", late.table) as newcomer:
                await eventually(lambda: any("does not answer" in cause for cause in causes(logs, "kafka_unavailable")))
                await asyncio.to_thread(kafka.start)
                kafka = None
                for one, receiver in ((topic, desk), (late, newcomer)):
                    await one.send(event("after"))
                    await receiver.has(event("after"))
        finally:
            if kafka:
                kafka.start()
        await topic.reaches(2)
    await eventually(lambda: len(asyncio.all_tasks()) == len(tasks_before), 5)


async def test_a_client_that_has_hung_is_replaced(topic, logs, monkeypatch):
    monkeypatch.setattr(module, "STUCK_SECONDS", 1)
    getmany, hung = AIOKafkaConsumer.getmany, []

    async def hang_once(consumer, **options):
        if not hung:
            hung.append(consumer)
            await asyncio.Future()
        return await getmany(consumer, **options)

    monkeypatch.setattr(AIOKafkaConsumer, "getmany", hang_once)
    await topic.send(event("a"))
    async with listening("kafka", topic.table) as desk:
        await desk.has(event("a"))
    assert "fetched none of 1" in causes(logs, "kafka_unavailable")[0]


async def test_topics_may_be_created_late(kafka, logs):
    first, second = Topic(kafka), Topic(kafka)
    table = first.table | {"topics": [first.name, second.name]}
    async with listening("kafka", table) as desk:
        for topic, complaint in ((first, "kafka_unavailable"), (second, "kafka_topic_missing")):
            assert topic.name in (await eventually(lambda name=complaint: causes(logs, name)))[0]
            with pytest.raises(Unavailable, match=f"no topic .*{topic.name}"):
                await build_listener("kafka", table).check()
            kafka.create_topic(topic.name)
            await topic.send(event(topic.name))
            await desk.has(event(topic.name))
    await build_listener("kafka", table).check()


async def test_only_committed_transactions_are_seen(topic):
    async with topic.producer(transactional_id=topic.name) as producer:
        for name in ("aborted", "committed", "aborted"):
            await producer.begin_transaction()
            await producer.send_and_wait(topic.name, event(name), partition=0)
            await (producer.abort_transaction() if name == "aborted" else producer.commit_transaction())
    async with listening("kafka", topic.table) as desk:
        await eventually(lambda: desk.messages and desk.lag == 0)
    assert desk.bodies == [event("committed")]


async def test_compressed_batches(topic):
    codecs = ("gzip", "snappy", "lz4", "zstd")
    for codec in codecs:
        await topic.send(*numbered(300, codec), compression_type=codec)
    async with listening("kafka", topic.table) as desk:
        await eventually(lambda: len(desk.messages) >= 1200)
    assert desk.bodies == [body for codec in codecs for body in numbered(300, codec)]


async def test_bad_messages_are_dead_letters_and_their_neighbours_go_on(office, topic):
    async with serving(office.url, settings_for("kafka", topic.table)) as service:
        await shows(service.url, "consumer_lag", 0)
        a, b, c, over = [await office.task() for _ in range(4)]
        await topic.send(event(a), b"\xff{", None, padded(over, LARGEST_MESSAGE + 1), padded(b, LARGEST_MESSAGE))
        await topic.send(event(c))
        await topic.reaches(6)
        await shows(service.url, "listener_connected", 1)
    assert await office.is_allocated(a, b, c)
    assert not await office.is_allocated(over)
    unreadable, oversized = await office.letters()
    assert (unreadable["origin"], unreadable["body"]) == (f"kafka:{topic.name}/0@1", b"\xff{")
    assert "the limit is 16 MiB" in oversized["cause"]


async def test_tls_and_sasl(kafka, topic):
    await topic.send(event("a"))
    await build_listener("kafka", secure(kafka, topic)).check()
    async with listening("kafka", secure(kafka, topic)) as desk:
        await desk.has(event("a"))


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"password": "wrong"}, "refuses our username or password"),
        ({"sasl_mechanism": "SCRAM-SHA-512"}, "does not offer the sasl_mechanism SCRAM-SHA-512"),
        ({"ca_file": None}, "certificate is not trusted"),
        ({"ca_file": None, "tls": None}, "check the address, tls"),
        ({"sasl_mechanism": None, "username": None, "password": None}, "check sasl_mechanism"),
    ],
)
async def test_check_says_what_is_wrong(kafka, topic, changes, complaint):
    with pytest.raises(Unavailable, match=complaint):
        await build_listener("kafka", secure(kafka, topic, **changes)).check()


async def test_a_wrong_password_is_logged_without_it(office, kafka, topic, tmp_path):
    write_settings(tmp_path, office.url, settings_for("kafka", secure(kafka, topic, password="wr0ng-s3cret")))
    async with process(tmp_path, "run", "--log-level", "debug") as child:
        log = b""
        while b"kafka_unavailable" not in log:
            log += await child.stderr.readuntil()
        child.send_signal(signal.SIGTERM)
        log += await child.stderr.read()
        assert await child.wait() == 0
    assert f"Cannot use Kafka at {kafka.secure.bootstrap}: it refuses our username or password.".encode() in log
    assert b"s3cret" not in log
    assert log.count(b'"error"') <= 1


async def test_a_stop_does_not_wait_for_a_silent_server(monkeypatch):
    monkeypatch.setattr(module, "REQUEST_SECONDS", 600)
    callers = []
    async with await asyncio.start_server(lambda _, writer: callers.append(writer), LOOPBACK, 0) as server:
        address = f"{LOOPBACK}:{server.sockets[0].getsockname()[1]}"
        async with listening("kafka", {"bootstrap_servers": address, "topics": "t"}) as desk:
            await eventually(lambda: callers)
        callers[0].close()
    assert desk.listener.result() is None


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        *(({"bootstrap_servers": bad}, "HOST:PORT") for bad in ("kafka://kafka:9092", "kafka:port", "k:99999", [])),
        ({"username": "taskwarden"}, "go together"),
        ({"ca_file": __file__}, "tls = true"),
        ({"tls": True, "key_file": __file__}, "needs its cert_file"),
        ({"tls": True, "ca_file": __file__}, "certificate files cannot be used"),
    ],
)
async def test_wrong_settings(nowhere, changes, complaint):
    table = {"bootstrap_servers": nowhere, "topics": "t"} | changes
    with pytest.raises(SettingsError, match=complaint):
        await build_listener("kafka", table).check()
