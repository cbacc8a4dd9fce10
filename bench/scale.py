"""Ten times the tasks, the history or the people: what a task costs `taskwarden replay`, against ourselves.

The start of the process is taken off, or the larger run would look the cheaper for spreading it wider.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import median

from bench import allocation
from bench.cases import LONG
from bench.check import verify
from bench.harness import Measurement, median_seconds, peak_memory, stage
from bench.site import Site, seeded_site
from taskwarden.demo.postgres import Server

SIZES = (allocation.SIZES[-1] // 10,)
COLUMNS = ("tasks", "pools", "ten times the", "start", "a task", "ratio", "target", "peak memory", "target")
STARTS = 3

prepare = partial(allocation.prepare, name="scale")


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    tasks, data = len(site.arrivals), site.data
    crowded = data.organisation.crowded(10)
    larger = {
        "tasks": (10 * tasks, data),
        "cases in history": (tasks, replace(data, name=f"{data.name}_history", ended_per_task=9)),
        "people in each pool": (tasks, replace(data, name=f"{data.name}_people", organisation=crowded)),
    }
    if LONG not in data.mix:
        larger["steps in each case"] = tasks, replace(data, name=f"{data.name}_steps", mix={LONG: 1})
    sites = {"-": site} | {what: await seeded_site(server, "scale", *size) for what, size in larger.items()}
    rows: list[Sequence[str]] = []
    costs = []
    for what, each in sites.items():
        starts, per_task = zip(*[await _run(each) for _ in range(runs)], strict=True)
        server.drop_database(each.database)
        costs.append(median_seconds(per_task))
        ratio = ("", "") if each is site else (f"{costs[-1] / costs[0]:.2f} times", "1.3 times")
        times = f"{median(starts):.2f} s", f"{costs[-1] * 1e6:,.0f} µs"
        rows.append((f"{len(each.arrivals):,}", data.name, what, *times, *ratio, peak_memory(per_task), "300 MB"))
    return rows


async def _run(site: Site) -> tuple[float, Measurement]:
    """The start is the shortest replay of one event, which reads the directory too."""
    with stage(f"Copying {site.template}"):
        site.reset()
    with stage("Running taskwarden replay"):
        start = min(site.run("replay", site.write_events([task], "one.jsonl")).seconds for task in site.tasks[:STARTS])
        rest = site.tasks[STARTS:]
        run = site.run("replay", site.write_events(rest, "rest.jsonl"))
    await verify(site.url, "Taskwarden")
    return start, Measurement((run.seconds - start) / len(rest), run.peak_bytes)
