"""Idle beside many open tasks: the processor time of the daemon and of all PostgreSQL's processes, as set by default.

The background doctor rests three hundred times as long as it ran. Its run is watched whole, and its rest for as many
whole sweeps as fit into a minute for each of `--runs`. What is left of the rest is counted at the rate of those.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil  # type: ignore[import-untyped]

from bench import timers
from bench.armed import armed_site
from bench.daemon import running
from bench.harness import BenchError, Measurement, peak_memory, stage
from bench.seed import EVEN, Data
from bench.site import Site
from taskwarden.demo.postgres import Server
from taskwarden.inspection.gauges import FIRST_PAUSE, REST, SHORTEST_PAUSE
from taskwarden.settings import SweepSettings

SIZES = timers.SIZES
COLUMNS = ("open tasks", "pools", "span", "seconds", "daemon", "PostgreSQL", "both, of a core", "target", "peak memory")
DOCTOR_BEGAN = "doctor_timestamp_seconds"  # set when it ends
SWEEP_SECONDS = SweepSettings().every.total_seconds()


class Use(NamedTuple):
    seconds: float
    daemon: float
    postgres: float

    def since(self, earlier: "Use") -> "Use":
        return Use(*(now - then for now, then in zip(self, earlier, strict=True)))


async def prepare(server: Server, tasks: int, *, data: Data = EVEN) -> Site:
    return await armed_site(server, "idle", tasks, data)


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    def use() -> Use:
        return Use(time.monotonic(), _processor_seconds(daemon.process.pid), _processor_seconds(postmaster))

    async def doctor_has_run() -> float:
        for child in psutil.Process(daemon.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                doctor_bytes.append(child.memory_info().rss)
        return await daemon.metric(DOCTOR_BEGAN)

    doctor_bytes = [0]
    postmaster = int((server.folder / "data/postmaster.pid").read_text().split()[0])
    with stage(f"Copying {site.template}"):
        site.reset()
    with stage("Watching an idle daemon"):
        launched = time.monotonic()
        async with running(site) as daemon:
            tasks = await daemon.connection.fetchval("select count(*) from act_ru_task")
            await asyncio.sleep(launched + FIRST_PAUSE.total_seconds() - time.monotonic())
            before = use()
            await daemon.until(doctor_has_run, "run its doctor", pause=0.25)
            after = use()
            doctor = after.since(before)
            # Counted from the examination's own start, the run and its rest come out short, and the share high.
            rest = max(SHORTEST_PAUSE.total_seconds(), REST * (time.time() - await daemon.metric(DOCTOR_BEGAN)))
            await asyncio.sleep(min(rest, 60 * runs) // SWEEP_SECONDS * SWEEP_SECONDS)
            quiet = use().since(after)
            swept = await daemon.connection.fetchval("select extract(epoch from now() - began) from taskwarden.swept")
            if swept > 1.5 * SWEEP_SECONDS or await daemon.metric("batches_total"):
                raise BenchError("The daemon did not sweep, or it found work to do.")
            if await daemon.metric(r'doctor_findings\{code="check_failed'):
                raise BenchError("A check of the doctor's failed.")
            memory = peak_memory([Measurement(0, (daemon.peak_bytes() or 0) + max(doctor_bytes))])
    period = Use(*(once + steady * rest / quiet.seconds for once, steady in zip(doctor, quiet, strict=True)))
    of_input = f"{tasks:,}", site.data.name
    return [
        (*of_input, "the doctor's run", *_shares(doctor)),
        (*of_input, "sweeps alone", *_shares(quiet)),
        (*of_input, "the doctor's whole period", *_shares(period), "3%", memory),
    ]


def _shares(use: Use) -> list[str]:
    shares = (f"{used / use.seconds:.2%}" for used in (use.daemon, use.postgres, use.daemon + use.postgres))
    return [f"{use.seconds:,.0f}", *shares]


def _processor_seconds(pid: int) -> float:
    """Of a process and all that it has started, ended or not."""
    root = psutil.Process(pid)
    while True:
        with suppress(psutil.NoSuchProcess):  # its time has just gone to its parent, so count anew
            return float(sum(sum(process.cpu_times()[:4]) for process in [root, *root.children(recursive=True)]))
        if not root.is_running():
            raise BenchError(f"Process {pid} has ended.")
