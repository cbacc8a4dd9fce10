"""What we cost the engine's users: Flowable's own `complete()`, timed inside its JVM, with and without us.

Each call is on a case that we do not touch. The time without us is taken both before and after, so that neither a
JVM that still warms up nor a table that grows tilts the ratio.
"""

import asyncio
from collections.abc import Sequence
from functools import partial

from bench import allocation
from bench.feed import RATE, through_kafka
from bench.flowable import flowable, restorable
from bench.harness import BenchError, connected, p99, spread, stage
from bench.site import Site
from stack.kafka import running_kafka
from taskwarden.demo.postgres import Server

SIZES = (10_000, allocation.SIZES[-1])  # fewer would be used up before a 99th percentile means anything
COLUMNS = ("open tasks", "pools", "complete()", "calls", "median", "p99", "worst", "p99 is", "target")

CALLS_A_SECOND = 50
SECONDS = 30  # of each side, if the tasks last
WARM_UP = 8_000  # calls
BEHIND = 3  # seconds

prepare = partial(allocation.prepare, name="neighbour")


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    done = [await _run(server, site) for _ in range(runs)]
    alone, beside = ([seconds for run in done for seconds in run[side]] for side in (0, 1))
    tasks, ratio = f"{len(site.arrivals):,}", f"{p99(beside) / p99(alone):.2f} times"
    return [
        (tasks, site.data.name, "without us", f"{len(alone):,}", *spread(alone)),
        (
            tasks,
            site.data.name,
            f"while we allocate {RATE} a second",
            f"{len(beside):,}",
            *spread(beside),
            ratio,
            "1.2 times",
        ),
    ]


async def _settle(site: Site) -> None:
    """So that no phase pays for the one before."""
    async with connected(site.url) as connection:
        await connection.execute("vacuum analyze")
        await connection.execute("checkpoint")


async def _run(server: Server, site: Site) -> tuple[list[float], list[float]]:
    half = len(site.tasks) // 2
    ours, theirs = site.tasks[:half], site.tasks[half:]
    seconds = min(SECONDS, half * 0.75 / RATE)
    calls = max(2, int(seconds * CALLS_A_SECOND))
    first, second, warming = theirs[-calls:], theirs[-2 * calls : -calls], site.tasks[: -2 * calls][-WARM_UP:]
    with stage(f"Copying {site.template}"):
        site.reset()
    with running_kafka() as broker, flowable(server, site.database) as engine:

        async def complete(tasks: Sequence[str]) -> list[float]:
            return list(await engine.call("bench", "completeSteadily", tasks, CALLS_A_SECOND))

        with stage("Warming Flowable up"):
            async with restorable(site.url) as restore:
                await engine.call("bench", "completeAll", warming, 2)
                if warming[0] in ours:
                    await restore()
        await _settle(site)
        with stage("Completing tasks without us"):
            alone = await complete(first[: calls // 2])
        with stage("Completing tasks while we allocate"):
            async with through_kafka(broker, site) as feed:
                rest = await feed.warm_up(ours)
                await _settle(site)
                beside, waits = await asyncio.gather(complete(second), feed.steadily(rest[: int(seconds * RATE)]))
        await _settle(site)
        with stage("Completing tasks without us"):
            alone += await complete(first[calls // 2 :])
    if waits[-1] > BEHIND:
        raise BenchError(f"Taskwarden fell {waits[-1]:.1f} s behind, so it did not allocate {RATE} tasks a second.")
    async with connected(site.url) as connection:
        ended = await connection.fetchval(
            "select count(end_time_) from act_hi_taskinst where id_ = any($1)", first + second
        )
    if ended != 2 * calls:
        raise BenchError(f"Flowable completed {ended:,} of {2 * calls:,} tasks.")
    return alone, beside
