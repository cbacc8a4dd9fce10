"""Allocation by a loop over Flowable's own `setAssignee`, inside its JVM, beside `taskwarden replay`.

The loop decides nothing: it is told each task's person. It is warmed up, and the best of its trials is its figure.
That trial is repeated last of all, in case the JVM was still getting quicker.
"""

from collections.abc import Sequence
from functools import partial
from statistics import median

from bench import allocation, sides
from bench.check import verify
from bench.flowable import flowable, restorable
from bench.harness import median_seconds, stage
from bench.site import Site
from taskwarden.demo.postgres import Server

SIZES = allocation.SIZES
COLUMNS = ("tasks", "pools", "side", "threads", "tasks/s", "replay is", "target")

CALLS = 2_000  # in a trial
GROUPED = 50
WARM_UP = [*[(2, GROUPED)] * 2, *[(2, 1)] * 6]  # few threads leave the JIT room
TRIALS = [*((threads, GROUPED) for threads in (2, 4, 8)), *((threads, 1) for threads in (1, 2, 4, 8, 16))]

prepare = partial(allocation.prepare, name="java")


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    tasks = len(site.arrivals)
    ours = tasks / median_seconds(await sides.runs_of(sides.replay, server, site, runs))
    done = [await _trials(server, site) for _ in range(runs)]
    speeds = {trial: median(run[trial] for run in done) for trial in TRIALS}
    of_input = f"{tasks:,}", site.data.name
    rows: list[Sequence[str]] = [(*of_input, "taskwarden replay", "", f"{ours:,.0f}")]
    for (threads, together), speed in speeds.items():
        side = "setAssignee" if together == 1 else f"setAssignee, {together} in a transaction"
        best = speed == max(other for (_, size), other in speeds.items() if size == together)
        verdict = (f"{ours / speed:.2f} times", "10 times" if together == 1 else "") if best else ()
        rows.append((*of_input, side, str(threads), f"{speed:,.0f}", *verdict))
    return rows


async def _trials(server: Server, site: Site) -> dict[tuple[int, int], float]:
    choices = [(choice.task, choice.person) for choice in site.choices]
    calls, used, speeds = min(CALLS, len(choices)), 0, {}

    async def speed(threads: int, together: int) -> float:
        nonlocal used
        if used + calls > len(choices):
            await restore()
            used = 0
        some = choices[used : (used := used + calls)]
        return calls / float(await engine.call("bench", "assign", some, threads, together))

    with stage(f"Copying {site.template}"):
        server.create_database(site.database, site.template)
    async with restorable(site.url) as restore:
        with flowable(server, site.database) as engine:
            with stage("Warming Flowable up"):
                for trial in WARM_UP:
                    await speed(*trial)
            with stage("Calling setAssignee"):
                for trial in TRIALS:
                    speeds[trial] = await speed(*trial)
                best = max((trial for trial in TRIALS if trial[1] == 1), key=speeds.__getitem__)
                speeds[best] = max(speeds[best], await speed(*best))
    await verify(site.url, "The Java loop", only=site.tasks[:used])
    server.drop_database(site.database)
    return speeds
