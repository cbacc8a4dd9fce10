"""One connection to an MQTT broker. All that we use of aiomqtt's insides is here.

Left to itself, aiomqtt acknowledges a message before we have seen it.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import aiomqtt
import structlog
from paho.mqtt.client import MQTTMessage
from paho.mqtt.enums import MQTTErrorCode

from taskwarden.plugin import Intake, Message, Unavailable
from taskwarden_listeners.sessions import first_of

IN_FLIGHT = 1000  # what an MQTT 5 broker may send ahead of our acknowledgements
MESSAGES_AT_ONCE = 500
BYTES_AT_ONCE = 1024 * 1024
UNPROMISED_BYTES = 16 * 1024 * 1024  # nothing holds back QoS 0 messages, so beyond this they are dropped
OVERHEAD = 1024  # the memory that a message takes beside its payload
PARTING_SECONDS = 2

log = structlog.get_logger()


class Session(aiomqtt.Client):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._client.manual_ack_set(True)
        self._read_some = self._client.loop_read
        self._client.loop_read = self._read  # type: ignore[method-assign]
        self._disconnected.add_done_callback(lambda done: done.cancelled() or done.exception())  # or asyncio logs it
        self._inbox: deque[MQTTMessage] = deque()
        self._inbox_bytes = 0
        self._arrived = asyncio.Event()
        self._dropping = False
        self._in_hand: deque[tuple[asyncio.Future[Any], list[tuple[int, int]]]] = deque()

    async def join(self, filters: list[str]) -> Sequence[object]:
        """Subscribe, and return the QoS or the refusal that each filter got."""
        try:
            return await self.subscribe([(topic, 1) for topic in filters])
        except aiomqtt.MqttError as error:
            raise self._lost(error) from None

    async def run(self, intake: Intake, stop: asyncio.Event) -> None:
        await first_of(self._keep_submitting(intake), self._fail_when_cut_off(), stop.wait())
        await asyncio.gather(*(done for done, _ in self._in_hand))
        self._acknowledge()
        # A broker may discard what it has not yet read when we hang up. Any answer shows that it has read it all.
        with suppress(aiomqtt.MqttError):
            await self.unsubscribe("taskwarden/never-subscribed", timeout=PARTING_SECONDS)

    def _read(self, max_packets: int = 1) -> MQTTErrorCode:
        """After a reset uvloop calls this once and no more, so it must read on until it meets the reset."""
        while not (failure := self._read_some(max_packets)) and (line := self._client.socket()):
            with suppress(OSError):
                line.getpeername()  # type: ignore[attr-defined]
                break
        return failure

    def _on_message(self, client: object, userdata: object, message: MQTTMessage) -> None:
        if message.qos == 0 and self._inbox_bytes > UNPROMISED_BYTES:
            if not self._dropping:
                log.warning("mqtt_dropping", cause="QoS 0 messages come faster than we commit: publish at QoS 1.")
            self._dropping = True
            return
        self._inbox.append(message)
        self._inbox_bytes += len(message.payload) + OVERHEAD
        self._arrived.set()

    async def _keep_submitting(self, intake: Intake) -> None:
        while True:
            await self._arrived.wait()
            portion = self._portion()
            done = await intake.submit([Message(bytes(one.payload), f"mqtt:{one.topic}") for one in portion])
            self._in_hand.append((done, [(one.mid, one.qos) for one in portion]))
            done.add_done_callback(self._acknowledge)

    def _portion(self) -> list[MQTTMessage]:
        portion: list[MQTTMessage] = []
        before = self._inbox_bytes
        while self._inbox and len(portion) < MESSAGES_AT_ONCE and before - self._inbox_bytes < BYTES_AT_ONCE:
            portion.append(self._inbox.popleft())
            self._inbox_bytes -= len(portion[-1].payload) + OVERHEAD
        if not self._inbox:
            self._arrived.clear()
            self._dropping = False
        return portion

    def _acknowledge(self, _: object = None) -> None:
        """In the order of arrival, as the protocol demands. What a lost connection leaves comes again."""
        while self._in_hand and (done := self._in_hand[0][0]).done() and not done.cancelled():
            for mid, qos in self._in_hand.popleft()[1]:
                if not self._disconnected.done():
                    self._client.ack(mid, qos)

    async def _fail_when_cut_off(self) -> None:
        await asyncio.wait([self._disconnected])
        raise self._lost(self._disconnected.exception() or "closed by the broker")

    def _lost(self, cause: object) -> Unavailable:
        return Unavailable(
            f"The connection to the MQTT broker was lost ({cause}). If this keeps happening,"
            f" see that no other replica has the client_id {self.identifier}."
        )
