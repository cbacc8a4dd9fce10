"""What all benchmarks share: connections, progress, measured processes and the description of the machine."""

import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

import asyncpg

from taskwarden.database import Connection
from taskwarden.demo.postgres import Server

HERE = Path(__file__).parent
# Memory as a site would give it. Every durability setting keeps its default.
SERVER_SETTINGS = {"shared_buffers": "2GB", "max_wal_size": "8GB"}


class BenchError(Exception):
    """A run failed or gave a wrong result, so its time means nothing."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int | None = None


@asynccontextmanager
async def connected(url: str) -> AsyncIterator[Connection]:
    connection = await asyncpg.connect(url)
    try:
        yield connection
    finally:
        await connection.close()


async def exists(server: Server, database: str) -> bool:
    async with connected(server.socket_url()) as connection:
        return bool(await connection.fetch("select from pg_database where datname = $1", database))


@contextmanager
def stage(doing: str) -> Iterator[None]:
    print(f"{doing} ... ", end="", file=sys.stderr, flush=True)
    began = time.perf_counter()
    try:
        yield
    finally:
        print(f"{time.perf_counter() - began:.1f} s", file=sys.stderr)


def clean_environment() -> dict[str, str]:
    """The caller's own settings could point a command at another database."""
    return {name: value for name, value in os.environ.items() if not name.upper().startswith(("TASKWARDEN_", "PG"))}


def failure(sentence: str, log: Path) -> BenchError:
    return BenchError("\n".join([sentence, *log.read_text(errors="replace").splitlines()[-15:]]))


def measured(command: Sequence[str | Path], log: Path) -> Measurement:
    """Run a command from start to exit, with its output in `log`."""
    with log.open("wb") as output:
        done = subprocess.run(
            [sys.executable, "-I", "-S", HERE / "meter.py", *command],
            cwd=log.parent,
            env=clean_environment(),
            stdout=subprocess.PIPE,
            stderr=output,
        )
    if done.returncode:
        raise failure(f"{Path(command[0]).name} failed:", log)
    return Measurement(**json.loads(done.stdout))


def spread(seconds: Sequence[float]) -> list[str]:
    """The median, the 99th percentile and the worst."""
    return [f"{1000 * figure:,.1f} ms" for figure in (median(seconds), p99(seconds), max(seconds))]


def p99(seconds: Sequence[float]) -> float:
    return quantiles(seconds, n=100, method="inclusive")[-1]


def peak_memory(runs: Iterable[Measurement]) -> str:
    peak = max(run.peak_bytes or 0 for run in runs)
    return f"{peak / 1e6:.0f} MB" if peak else "-"


def median_seconds(runs: Iterable[Measurement]) -> float:
    return median(run.seconds for run in runs)


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return model[1] if model else platform.machine()


async def hardware(server: Server) -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    async with connected(server.socket_url()) as connection:
        postgres = (await connection.fetchval("show server_version")).split()[0]
    return (
        f"{_processor()}, {os.cpu_count()} cores, {memory:.0f} GiB; "
        f"Python {platform.python_version()}; PostgreSQL {postgres} on the same machine, "
        + ", ".join(f"{name} {value}" for name, value in SERVER_SETTINGS.items())
    )
