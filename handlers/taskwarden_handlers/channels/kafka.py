"""Writes each notice to a Kafka topic, as the JSON that a webhook gets, for a site's own inbox."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, MessageSizeTooLargeError
from pydantic import Field

from taskwarden.plugin import Channel, ChannelSettings, KafkaConnection, Outgoing, Rejected, Site, Unavailable

_FAULTS = KafkaError, OSError, RuntimeError  # the last is uvloop's, for a write to a connection that has just closed


class KafkaChannelSettings(ChannelSettings, KafkaConnection):
    topic: str = Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")
    concurrency: int = Field(default=100, ge=1, le=100)


class KafkaChannel(Channel):
    Settings = KafkaChannelSettings
    audience = "program"
    settings: KafkaChannelSettings

    def __init__(self, name: str, settings: KafkaChannelSettings, site: Site) -> None:
        super().__init__(name, settings, site)
        self._options = settings.client_options()
        self._producer: AIOKafkaProducer | None = None
        self._started: asyncio.Task[None] | None = None
        self._stopping: set[asyncio.Task[None]] = set()

    async def send(self, message: Outgoing) -> None:
        key = message.task_id or (message.recipient.id if message.recipient else message.id)
        async with self._connected() as producer:
            await producer.send_and_wait(
                self.settings.topic,
                msgspec.json.encode(message.as_json()),
                key=key.encode(),
                headers=[("id", message.id.encode()), ("kind", message.kind.encode())],
            )

    async def check(self) -> None:
        async with self._connected() as producer:
            await producer.partitions_for(self.settings.topic)

    async def close(self) -> None:
        self._retire(self._producer)
        await asyncio.gather(*self._stopping)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[AIOKafkaProducer]:
        """After any fault the producer is replaced: it would go on retrying by itself, beside the outbox."""
        if self._producer is None or self._started is None:
            patience = int(self.settings.timeout.total_seconds() * 800)  # so that its own error comes before our limit
            self._producer = AIOKafkaProducer(**self._options, acks="all", request_timeout_ms=patience)
            self._started = asyncio.create_task(self._producer.start())
        producer = self._producer
        try:
            await asyncio.shield(self._started)
            yield producer
        except MessageSizeTooLargeError:
            raise Rejected(f"The message is too large for the topic {self.settings.topic}.") from None
        except _FAULTS as error:
            self._retire(producer)
            raise Unavailable(
                f"Cannot write to the Kafka topic {self.settings.topic} ({type(error).__name__}):"
                " check that it exists, bootstrap_servers, TLS and SASL."
            ) from None
        except asyncio.CancelledError:
            self._retire(producer)
            raise

    def _retire(self, producer: AIOKafkaProducer | None) -> None:
        if producer is not None and producer is self._producer and self._started:
            stopping = asyncio.create_task(_stop(producer, self._started))
            self._stopping.add(stopping)
            stopping.add_done_callback(self._stopping.discard)
            self._producer = self._started = None


async def _stop(producer: AIOKafkaProducer, started: "asyncio.Task[None]") -> None:
    with suppress(*_FAULTS):
        await started
    with suppress(*_FAULTS):
        await producer.stop()
