"""The listeners other than Kafka's: a running daemon gets its events from a sender on the same machine."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from statistics import median

import aiohttp
import aiomqtt

from bench import allocation
from bench.daemon import TOKEN, listening
from bench.feed import Feed
from bench.harness import Measurement, median_seconds, peak_memory, stage
from bench.site import Site
from stack.jvm import LOOPBACK
from stack.mosquitto import running_mosquitto
from taskwarden.demo.postgres import Server

SIZES = (10_000,)
COLUMNS = ("tasks", "listener", "a lone event, ms", "a flood, tasks/s", "peak memory")
LONE_EVENTS, LONE_RATE = 50, 20

prepare = partial(allocation.prepare, name="listeners")


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    rows: list[Sequence[str]] = []
    for name, source in (("mqtt", _mqtt), ("http", _http)):
        lone: list[float] = []
        per_task = []
        for _ in range(runs):
            with stage(f"Sending by {name}"):
                site.reset()
                async with source(site) as feed:
                    few = min(LONE_EVENTS, len(site.tasks) // 4)
                    lone += await feed.steadily(site.tasks[:few], LONE_RATE)
                    rest = site.tasks[few:]
                    per_task.append(Measurement(await feed.flood(rest) / len(rest), feed.daemon.peak_bytes()))
                await feed.verify()
        figures = f"{median(lone) * 1000:.0f}", f"{1 / median_seconds(per_task):,.0f}", peak_memory(per_task)
        rows.append((f"{len(site.arrivals):,}", name, *figures))
    return rows


@asynccontextmanager
async def _mqtt(site: Site) -> AsyncIterator[Feed]:
    async def send(bodies: Sequence[bytes]) -> None:
        for body in bodies:
            await client.publish("events", body, qos=1)

    async def subscribed() -> bool:
        return await daemon.metric("listener_connected") == 1

    with running_mosquitto() as broker:
        listener = f'[listeners.mqtt]\nurl = "{broker.url}"\ntopics = "events"'
        async with aiomqtt.Client(LOOPBACK, broker.port) as client, listening(site, listener) as daemon:
            await daemon.until(subscribed, "subscribe")
            yield Feed(site, daemon, send)


@asynccontextmanager
async def _http(site: Site) -> AsyncIterator[Feed]:
    async def send(bodies: Sequence[bytes]) -> None:
        async with client.post(f"{daemon.url}/events", data=b"[%s]" % b",".join(bodies)):
            pass

    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with (
        aiohttp.ClientSession(headers=headers, raise_for_status=True) as client,
        listening(site, "[listeners.http]") as daemon,
    ):
        yield Feed(site, daemon, send)
