"""A flood of events through a real Kafka to a daemon that is running and warm, beside the stored procedure."""

from collections.abc import Sequence
from functools import partial

from bench import allocation, sides
from bench.feed import through_kafka
from bench.harness import Measurement, median_seconds, peak_memory, stage
from bench.site import Site
from stack.kafka import Broker, running_kafka
from taskwarden.demo.postgres import Server

SIZES = allocation.SIZES
COLUMNS = ("tasks", "pools", "procedure, tasks/s", "through Kafka, tasks/s", "peak memory", "ratio", "target")

prepare = partial(allocation.prepare, name="kafka")


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    tasks = len(site.arrivals)
    rival = tasks / median_seconds(await sides.runs_of(sides.procedure, server, site, runs))
    with running_kafka() as broker:
        ours = [await _per_task(broker, site) for _ in range(runs)]
    speed = 1 / median_seconds(ours)
    figures = f"{rival:,.0f}", f"{speed:,.0f}", peak_memory(ours), f"{speed / rival:.2f} times"
    return [(f"{tasks:,}", site.data.name, *figures, "4 times")]


async def _per_task(broker: Broker, site: Site) -> Measurement:
    with stage(f"Copying {site.template}"):
        site.reset()
    with stage("Sending a flood through Kafka"):
        async with through_kafka(broker, site) as feed:
            tasks = await feed.warm_up(site.tasks)
            run = Measurement(await feed.flood(tasks) / len(tasks), feed.daemon.peak_bytes())
    return run
