"""From an event to its committed assignee, through a real Kafka. The sender keeps its rate whatever the daemon does."""

from collections.abc import Sequence
from functools import partial

from bench import allocation
from bench.feed import RATE, through_kafka
from bench.harness import spread, stage
from bench.site import Site
from stack.kafka import running_kafka
from taskwarden.demo.postgres import Server

SIZES = allocation.SIZES
COLUMNS = ("open tasks", "pools", f"events, {RATE} a second", "median", "p99", "worst", "target")
SECONDS = 20  # the daemon's background doctor begins within them

prepare = partial(allocation.prepare, name="latency")


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    waits: list[float] = []
    with running_kafka() as broker:
        for _ in range(runs):
            with stage(f"Copying {site.template}"):
                site.reset()
            with stage(f"Sending {RATE} events a second"):
                async with through_kafka(broker, site) as feed:
                    rest = await feed.warm_up(site.tasks)
                    waits += await feed.steadily(rest[: RATE * SECONDS])
    return [(f"{len(site.arrivals):,}", site.data.name, f"{len(waits):,}", *spread(waits), "p99 50 ms")]
