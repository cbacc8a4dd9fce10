"""From an event to its committed assignee, through a real Kafka. The sender keeps its rate whatever the daemon does."""

from collections.abc import Sequence
from functools import partial

from bench import allocation
from bench.feed import RATE, through_kafka
from bench.harness import spread, stage
from bench.seed import UNEVEN
from bench.site import Site, seeded_site
from stack.kafka import running_kafka
from taskwarden.demo.postgres import Server

SIZES = (allocation.SIZES[-1],)
COLUMNS = ("open tasks", "pools", f"events, {RATE} a second", "median", "p99", "worst", "target")
SECONDS = 20  # the daemon's background doctor begins within them

prepare = partial(allocation.prepare, name="latency")


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    tasks = len(site.arrivals)
    rows: list[Sequence[str]] = []
    sites = site, await seeded_site(server, "latency", tasks, UNEVEN)
    with running_kafka() as broker:
        for each in sites:
            waits: list[float] = []
            for _ in range(runs):
                with stage(f"Copying {each.template}"):
                    each.reset()
                with stage(f"Sending {RATE} events a second"):
                    async with through_kafka(broker, each) as feed:
                        rest = await feed.warm_up(each.tasks)
                        waits += await feed.steadily(rest[: RATE * SECONDS])
            server.drop_database(each.database)
            rows.append((f"{tasks:,}", each.data.name, f"{len(waits):,}", *spread(waits), "p99 50 ms"))
    return rows
