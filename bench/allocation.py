"""Allocation: `taskwarden replay`, as a whole process, beside a stored procedure and beside plain SQL.

The procedure cannot climb. A task that nobody in its pool may take stays waiting, and counts as done all the same.
"""

from collections.abc import Sequence

from bench import sides
from bench.harness import median_seconds, peak_memory
from bench.seed import EVEN, Data
from bench.site import Site, seeded_site
from taskwarden.demo.postgres import Server

SIZES = (2_000, 40_000)
COLUMNS = ("tasks", "pools", "side", "seconds", "tasks/s", "beyond their pool", "peak memory", "replay is", "target")

RIVALS: dict[str, tuple[sides.Side, str]] = {
    "procedure, per event": (sides.procedure, "5 times"),
    "procedure, on a backlog": (sides.procedure_on_backlog, ""),
    "the floor": (sides.plain_sql, "0.75 times"),
}


async def prepare(server: Server, tasks: int, *, data: Data = EVEN, name: str = "allocation") -> Site:
    return await seeded_site(server, name, tasks, data)


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    done: dict[sides.Side, list[sides.Run]] = {sides.replay: [], **{side: [] for side, _ in RIVALS.values()}}
    for _ in range(runs):  # in turns, since a shared machine's speed drifts
        for side, so_far in done.items():
            so_far += await sides.runs_of(side, server, site, 1)
    ours = done[sides.replay]
    rows: list[Sequence[str]] = [_figures(site, "taskwarden replay", ours, "climbed")]
    for name, (side, target) in RIVALS.items():
        theirs = done[side]
        ratio = median_seconds(theirs) / median_seconds(ours)
        rows.append([*_figures(site, name, theirs, "left waiting"), f"{ratio:.2f} times", target])
    return rows


def _figures(site: Site, side: str, runs: Sequence[sides.Run], fate: str) -> list[str]:
    tasks, seconds, beyond = len(site.arrivals), median_seconds(runs), runs[0].beyond_their_pool
    speed = f"{seconds:.2f}", f"{tasks / seconds:,.0f}"
    return [f"{tasks:,}", site.data.name, side, *speed, f"{beyond:,} {fate}" if beyond else "-", peak_memory(runs)]
