"""How much of a flood is serial: where one replay spends its time, and what a second one beside it adds.

A batch is read and decided while the one before it is written, so the phases add up to more than the whole. Only
the time under the site's one lock cannot be shared, so no number of replicas could be quicker than that.
"""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from bench import allocation
from bench.check import verify
from bench.harness import HERE, BenchError, Measurement, connected, measured, stage
from bench.site import TASKWARDEN, Site
from taskwarden.demo.postgres import Server

SIZES = (allocation.SIZES[-1],)
COLUMNS = ("tasks", "part", "seconds", "of one replay", "tasks/s if it were all")

PHASES = ("read", "decide", "write")
SAMPLE_SECONDS = 0.01
# A row's xmax names the last transaction that locked it, so this looks without taking the lock.
IS_LOCKED = "select exists (select from taskwarden.site s join pg_stat_activity on backend_xid = s.xmax)"

prepare = partial(allocation.prepare, name="serial")


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    done = [await _one(site) | await _two(site) for _ in range(runs)]
    tasks, parts = len(site.arrivals), {part: median(run[part] for run in done) for part in done[0]}
    whole = parts["one replay"]
    return [
        (f"{tasks:,}", part, f"{seconds:.2f}", f"{seconds / whole:.0%}", f"{tasks / seconds:,.0f}" if seconds else "-")
        for part, seconds in parts.items()
    ]


async def _one(site: Site) -> dict[str, float]:
    report = site.folder / "phases.json"
    command: list[str | Path] = [
        sys.executable,
        "-P",
        HERE / "phases.py",
        report,
        "--config",
        site.settings,
        "replay",
        site.events,
    ]
    with stage("Timing the phases of one replay"):
        site.reset()
        run, locked = await _seconds_locked(site, asyncio.to_thread(measured, command, site.folder / "phases.log"))
    await verify(site.url, "Taskwarden")
    seconds = json.loads(report.read_text())
    if missing := set(PHASES) - seconds.keys():
        raise BenchError(f"The stopwatch of phases.py saw no {' or '.join(sorted(missing))}.")
    return {
        "one replay": run.seconds,
        **{phase: seconds[phase] for phase in PHASES},
        "under the site's lock": locked,
        "Python's processor time": seconds["processor"],
    }


async def _seconds_locked(site: Site, replay: Awaitable[Measurement]) -> tuple[Measurement, float]:
    """Each sample stands for the time since the one before."""
    async with connected(site.url) as connection:
        running, seconds, last = asyncio.ensure_future(replay), 0.0, time.perf_counter()
        while not running.done():
            is_locked, now = await connection.fetchval(IS_LOCKED), time.perf_counter()
            seconds, last = seconds + is_locked * (now - last), now
            await asyncio.wait([running], timeout=SAMPLE_SECONDS)
    return running.result(), seconds


async def _two(site: Site) -> dict[str, float]:
    def replay(half: int) -> Measurement:
        return measured([TASKWARDEN, "--config", site.settings, "replay", halves[half]], site.folder / f"{half}.log")

    halves = [site.write_events(site.tasks[half::2], f"{half}.jsonl") for half in (0, 1)]
    with stage("Running two replays at once"):
        site.reset()
        both = await asyncio.gather(*(asyncio.to_thread(replay, half) for half in (0, 1)))
    await verify(site.url, "Two replays")
    return {"two replays at once, half each": max(run.seconds for run in both)}
