"""How long each command that needs no large data takes, from its start to its exit, on a site of 5,000 people.

Those that read more as a site grows are timed beside a million tasks too, by `inspection`.
"""

import sys
import time
from collections.abc import Sequence
from functools import partial

from bench import allocation
from bench.daemon import running
from bench.harness import Measurement, failure, measured, median_seconds, peak_memory, stage
from bench.organisation import POOLS
from bench.site import Site
from taskwarden.demo.postgres import Server

SIZES = (allocation.SIZES[0],)
COLUMNS = ("command", "ms", "peak memory", "target")

ROUNDS = 3  # for each of `--runs`
PERSON = POOLS[0].members[0]
POLICY = '[[policies]]\nsteps = [{ at = "due", do = "escalate", to = "#clerk" }]\n'
TARGETS = {"--help": "150 ms"}

# Each with something that it must print. A round leaves the site as it found it.
COMMANDS = {
    "--help": "Commands:",
    "--version": "version",
    "run --help": "Run the daemon",
    "inspect --help": "Commands:",
    "deadline P3D": "+08:00",
    "init URL --grants": "grant usage",
    "migrate": "up to date",
    "check": "Faults: 0",
    "replay empty.jsonl": "Lines 0",
    "sweep": "Tasks 0",
    f"away {PERSON}": "is away",
    f"back {PERSON}": "is not away",
    "trigger TASK": "escalated",
    "undo --since 2020-01-01 --yes": "Given back",
    "pause": "Paused: all",
    "resume": "Nothing is paused",
    "dead-letters list": "no dead letters",
}

prepare = partial(allocation.prepare, name="startup")


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    site.settings.write_text(site.settings.read_text() + POLICY)
    site.write_events([], "empty.jsonl")
    done: dict[str, list[Measurement]] = {}
    with stage("Running each command"):
        site.reset()
        site.run("sweep")
        for task in site.tasks[: ROUNDS * runs]:
            for command, run in (await _round(site, task)).items():
                done.setdefault(command, []).append(run)
    return [
        (command, f"{median_seconds(times) * 1000:,.0f}", peak_memory(times), TARGETS.get(command, ""))
        for command, times in done.items()
    ]


async def _round(site: Site, task: str) -> dict[str, Measurement]:
    runs = {"(Python alone)": measured([sys.executable, "-c", ""], site.log)}
    for command, expected in COMMANDS.items():
        runs[command] = site.run(*({"TASK": task, "URL": site.url}.get(word, word) for word in command.split()))
        if expected not in site.log.read_text():
            raise failure(f"taskwarden {command} did not print {expected!r}:", site.log)
    began = time.perf_counter()
    async with running(site) as daemon:
        runs["run, until it has swept"] = Measurement(time.perf_counter() - began, daemon.peak_bytes())
    return runs
