"""A flood of events through a real Kafka to a daemon that is running and warm, beside the stored procedure."""

from collections.abc import Sequence
from functools import partial

from bench import allocation, sides
from bench.feed import through_kafka
from bench.harness import Measurement, median_seconds, peak_memory, stage
from bench.seed import UNEVEN
from bench.site import Site, seeded_site
from stack.kafka import Broker, running_kafka
from taskwarden.demo.postgres import Server

SIZES = allocation.SIZES
COLUMNS = ("tasks", "pools", "procedure, tasks/s", "through Kafka, tasks/s", "peak memory", "ratio", "target")

prepare = partial(allocation.prepare, name="kafka")


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    tasks = len(site.arrivals)
    sites = site, await seeded_site(server, "kafka", tasks, UNEVEN)
    theirs = [tasks / median_seconds(await sides.runs_of(sides.procedure, server, each, runs)) for each in sites]
    rows: list[Sequence[str]] = []
    with running_kafka() as broker:
        for each, rival in zip(sites, theirs, strict=True):
            ours = [await _per_task(broker, each) for _ in range(runs)]
            server.drop_database(each.database)
            speed = 1 / median_seconds(ours)
            figures = f"{rival:,.0f}", f"{speed:,.0f}", peak_memory(ours), f"{speed / rival:.2f} times"
            rows.append((f"{tasks:,}", each.data.name, *figures, "4 times"))
    return rows


async def _per_task(broker: Broker, site: Site) -> Measurement:
    with stage(f"Copying {site.template}"):
        site.reset()
    with stage("Sending a flood through Kafka"):
        async with through_kafka(broker, site) as feed:
            tasks = await feed.warm_up(site.tasks)
            run = Measurement(await feed.flood(tasks) / len(tasks), feed.daemon.peak_bytes())
    return run
