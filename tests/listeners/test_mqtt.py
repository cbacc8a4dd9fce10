import asyncio
import signal
import socket
import struct
from contextlib import suppress

import aiomqtt
import pytest

from stack.jvm import LOOPBACK
from stack.mosquitto import running_mosquitto
from stack.programs import find
from taskwarden.plugin import LARGEST_MESSAGE, SettingsError, Unavailable
from taskwarden.site import build_listener
from taskwarden_listeners import mqtt, mqtt_session
from tests.fixtures.daemon import event, eventually, logged, process, serving, write_settings
from tests.fixtures.machine import not_tested
from tests.listeners.support import Desk, causes, listening, numbered, padded, settings_for, shows


@pytest.fixture
def broker(request):
    if not find("mosquitto"):
        not_tested("mosquitto is not installed")
    with running_mosquitto(*getattr(request, "param", ())) as broker:
        broker.table = {"url": broker.url, "topics": ["engine/+"], "client_id": "one"}
        yield broker


async def send(broker, *bodies, qos=1):
    async with aiomqtt.Client(LOOPBACK, broker.port) as client:
        for body in bodies:
            await client.publish("engine/events", body, qos)


async def connected(*desks):
    await eventually(lambda: all(desk.connected for desk in desks))


async def left_at(broker, table):
    """What the broker still has for that session."""
    async with listening("mqtt", table) as desk:
        await connected(desk)
        await send(broker, b"end")
        await desk.has(b"end")
    return desk.bodies[:-1]


@pytest.mark.parametrize("protocol", [5, "3.1.1"])
async def test_only_what_is_committed_is_acknowledged_and_the_session_lasts(broker, protocol):
    table = broker.table | {"protocol": protocol}
    desk = Desk(holding=True)
    listener = asyncio.create_task(build_listener("mqtt", table).listen(desk, asyncio.Event()))
    await connected(desk)
    await send(broker, event("committed"))
    await desk.has(event("committed"))
    desk.commit()
    await send(broker, event("in hand"))
    await desk.has(event("in hand"))
    listener.cancel()
    await asyncio.wait([listener])
    await send(broker, event("while away"))

    assert await left_at(broker, table) == [event("in hand"), event("while away")]
    assert await left_at(broker, table) == []


async def test_a_stop_waits_for_what_is_in_hand_and_acknowledges_it(broker):
    async with listening("mqtt", broker.table, holding=True) as desk:
        await connected(desk)
        await send(broker, *numbered(100))
        await desk.has(*numbered(100))  # more than the 20 that Mosquitto sends unasked
        desk.stop.set()
        await asyncio.wait([desk.listener], timeout=0.2)
        assert not desk.listener.done()
    assert desk.bodies == numbered(100)
    assert await left_at(broker, broker.table) == []


async def test_a_kill_brings_the_message_again_and_sigterm_stops_cleanly(office, broker, tmp_path):
    write_settings(tmp_path, office.url, settings_for("mqtt", broker.table))
    async with process(tmp_path, "run") as child:
        url = (await logged(child, "started"))["http"]
        await shows(url, "listener_connected", 1)
        async with office.commits_held():
            task = await office.task()
            await send(broker, event(task), b"only the broker can bring this again")
            await shows(url, "messages_total", 2)
            child.kill()
            await child.wait()
    assert await office.letters() == []

    async with process(tmp_path, "run") as child:
        await eventually(office.letters)
        await office.allocated(task)
        child.send_signal(signal.SIGTERM)
        log = await child.stderr.read()
        assert await child.wait() == 0
    assert b'"error"' not in log
    assert b"stopped_unfinished" not in log
    assert await left_at(broker, broker.table) == []


async def test_a_broker_that_is_absent_and_then_restarts(broker, logs):
    broker.stop()
    async with listening("mqtt", broker.table, holding=True) as desk:
        assert "Connection refused" in (await eventually(lambda: causes(logs, "mqtt_unavailable")))[0]
        broker.start()
        await connected(desk)
        await send(broker, event("in hand"))
        await desk.has(event("in hand"))
        broker.stop()
        await eventually(lambda: not desk.connected)
        desk.commit()  # too late for that connection
        broker.start()
        await connected(desk)  # Mosquitto 2.0.11 saves a session's messages, but not its shared subscriptions
        await send(broker, event("after"))
        await desk.has(event("after"))
    assert desk.bodies == [event("in hand"), event("in hand"), event("after")]


async def test_a_reset_is_noticed_behind_messages_that_are_still_unread():
    accepted, publish = b"\x20\x02\x00\x00", b"\x30\x04\x00\x01tx"

    def accept():
        line, _ = server.accept()
        line.recv(1024)
        line.sendall(accepted)
        return line

    with socket.create_server((LOOPBACK, 0)) as server, suppress(aiomqtt.MqttError):
        accepting = asyncio.create_task(asyncio.to_thread(accept))
        async with mqtt_session.Session(hostname=LOOPBACK, port=server.getsockname()[1], timeout=2) as session:
            with await accepting as line:
                line.sendall(publish * 50)
                line.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            run = asyncio.wait_for(session.run(Desk(), asyncio.Event()), 10)
            [ending] = await asyncio.gather(run, return_exceptions=True)
    assert isinstance(ending, Unavailable)


async def test_replicas_share_and_neither_a_shadow_nor_a_check_takes_from_them(broker, logs):
    async with (
        listening("mqtt", broker.table) as one,
        listening("mqtt", broker.table | {"client_id": "two"}) as two,
        listening("mqtt", broker.table, shadow=True) as shadow,
    ):
        await connected(one, two, shadow)
        await build_listener("mqtt", broker.table).check()
        await send(broker, *numbered(20))
        await eventually(lambda: len(one.bodies + two.bodies) == len(shadow.bodies) == 20)
    assert sorted(one.bodies + two.bodies) == sorted(shadow.bodies) == sorted(numbered(20))
    assert len(one.bodies) == 10
    assert causes(logs, "mqtt_unavailable") == []


async def test_without_a_group_each_replica_gets_everything(broker):
    table = broker.table | {"group": ""}
    async with listening("mqtt", table) as one, listening("mqtt", table | {"client_id": "two"}) as two:
        await connected(one, two)
        await send(broker, *numbered(2))
        await eventually(lambda: one.bodies == two.bodies == numbered(2))


async def test_two_replicas_with_one_id_are_told_so(broker, logs):
    async with listening("mqtt", broker.table), listening("mqtt", broker.table):
        assert (
            "no other replica has the client_id one" in (await eventually(lambda: causes(logs, "mqtt_unavailable")))[0]
        )


async def test_bad_messages_are_dead_letters_and_their_neighbours_go_on(office, broker):
    async with serving(office.url, settings_for("mqtt", broker.table)) as service:
        await shows(service.url, "listener_connected", 1)
        a, b, over = [await office.task() for _ in range(3)]
        await send(broker, event(a), b"\xff{", b"", padded(over, LARGEST_MESSAGE + 1), event(b))
        await office.allocated(a, b)
    letters = sorted(await office.letters(), key=lambda letter: len(letter["body"]))
    assert [(letter["origin"], len(letter["body"])) for letter in letters] == [
        ("mqtt:engine/events", 2),
        ("mqtt:engine/events", 64 * 1024),
    ]


async def test_qos_0_cannot_fill_the_memory_and_costs_qos_1_nothing(broker, logs, monkeypatch):
    monkeypatch.setattr(mqtt_session, "UNPROMISED_BYTES", 10 * mqtt_session.OVERHEAD)
    async with listening("mqtt", broker.table) as desk:
        await connected(desk)
        desk.room.clear()
        await send(broker, *numbered(100, "unpromised"), qos=0)
        await send(broker, *numbered(30))
        await eventually(lambda: causes(logs, "mqtt_dropping"))
        desk.room.set()
        await desk.has(*numbered(30))
    assert 30 < len(desk.bodies) < 130


@pytest.mark.parametrize("broker", [["max_qos 0"]], indirect=True)
async def test_a_broker_that_will_not_give_qos_1(broker):
    with pytest.raises(Unavailable, match=r"does not give us engine/\+ at QoS 1"):
        await build_listener("mqtt", broker.table).check()


async def test_tls_and_passwords(broker, monkeypatch):
    table = broker.table | broker.secure()
    async with listening("mqtt", table) as desk:
        await connected(desk)
        await send(broker, padded("a", 100_000), *numbered(50))
        await desk.has(padded("a", 100_000), *numbered(50))

    for changes, complaint in (
        ({"password": "wr0ng-s3cret"}, "check username and password"),
        ({"password": "wr0ng-s3cret", "protocol": "3.1.1"}, "check username and password"),
        ({"ca_file": None}, "check ca_file and the address"),
        ({"url": table["url"].replace(LOOPBACK, "localhost")}, "check ca_file and the address"),
        ({"key_password": None}, "key_password"),
        ({"ca_file": __file__}, "ca_file"),
    ):
        with pytest.raises(Unavailable, match=complaint) as failure:
            await build_listener("mqtt", table | changes).check()
        assert "s3cret" not in str(failure.value)

    monkeypatch.setattr(mqtt, "REQUEST_SECONDS", 0.2)
    with pytest.raises(Unavailable, match="check the url"):
        await build_listener("mqtt", broker.table | {"url": f"mqtt://{LOOPBACK}:{broker.secure_port}"}).check()


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        *(({"url": bad}, "mqtt://HOST:PORT") for bad in ("broker:1883", "http://broker", "mqtt://broker/topic")),
        ({"url": "mqtt://taskwarden:s3cret@broker"}, "use the settings username and password"),
        ({"url": "mqtt://broker:port"}, "listeners.mqtt.url"),
        ({"topics": []}, "topics"),
        ({"topics": "a/#/b"}, "topics"),
        ({"topics": "$share/g/a"}, "give the topic alone"),
        ({"group": "a/b"}, "group"),
        ({"password": "s3cret"}, "needs its username"),
        ({"ca_file": __file__}, "mqtts://"),
    ],
)
def test_wrong_settings(changes, complaint):
    with pytest.raises(SettingsError, match=complaint) as failure:
        build_listener("mqtt", {"url": "mqtt://broker", "topics": "t"} | changes)
    assert "s3cret" not in str(failure.value)
