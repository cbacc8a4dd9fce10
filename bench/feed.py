"""Sends a listening daemon the events of its tasks, one at a time, at a steady rate or all at once."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaProducer

from bench.check import verify
from bench.daemon import Daemon, listening
from bench.site import Site, event
from stack.kafka import Broker

RATE = 500  # events a second
AT_ONCE = 500  # in a flood, as the forwarder sends them
WARM_UP = 2_000
PARTITIONS = 3

Send = Callable[[Sequence[bytes]], Awaitable[None]]


class Feed:
    """Each way of sending returns once all its tasks are committed."""

    def __init__(self, site: Site, daemon: Daemon, send: Send) -> None:
        self.daemon = daemon
        self._site, self._send = site, send
        self._sent: list[str] = []

    async def warm_up(self, tasks: Sequence[str]) -> Sequence[str]:
        """Spend the first of the tasks, and return the rest."""
        spent = min(WARM_UP, len(tasks) // 4)
        await self.flood(tasks[:spent])
        return tasks[spent:]

    async def flood(self, tasks: Sequence[str]) -> float:
        """Seconds from the first event to the last commit."""
        bodies, began = [event(task) for task in tasks], time.time()
        for start in range(0, len(bodies), AT_ONCE):
            await self._send(bodies[start : start + AT_ONCE])
        return max(await self._committed(tasks), default=began) - began

    async def steadily(self, tasks: Sequence[str], rate: float = RATE) -> list[float]:
        """Seconds to each commit from when its event should have left, so a late sender hides nothing."""
        began = time.time()
        planned = [began + number / rate for number in range(len(tasks))]
        for task, moment in zip(tasks, planned, strict=True):
            await asyncio.sleep(moment - time.time())
            await self._send([event(task)])
        return [done - moment for done, moment in zip(await self._committed(tasks), planned, strict=True)]

    async def verify(self) -> None:
        await verify(self._site.url, "Taskwarden", only=self._sent)

    async def _committed(self, tasks: Sequence[str]) -> list[float]:
        self._sent += tasks
        await self.daemon.changed(len(self._sent))
        times = await self.daemon.commit_times()
        return [times[task] for task in tasks]


@asynccontextmanager
async def through_kafka(broker: Broker, site: Site) -> AsyncIterator[Feed]:
    """What was sent is checked at the end."""

    async def send(bodies: Sequence[bytes]) -> None:
        for body in bodies:
            await producer.send(topic, body)  # this does not wait for the broker

    topic = f"events-{secrets.token_hex(4)}"
    broker.create_topic(topic, PARTITIONS)
    listener = f'[listeners.kafka]\nbootstrap_servers = "{broker.bootstrap}"\ntopics = "{topic}"\ngroup_id = "{topic}"'
    async with AIOKafkaProducer(bootstrap_servers=broker.bootstrap) as producer, listening(site, listener) as daemon:
        feed = Feed(site, daemon, send)
        yield feed
    await feed.verify()
