"""`python -m bench`. To add a benchmark, write a module with the members of `Benchmark` and list it below."""

import signal
import sys
import time
import traceback
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Protocol

import click
import uvloop
from rich import box
from rich.console import Console
from rich.table import Column, Table

from bench import (
    allocation,
    directory,
    idle,
    inspection,
    java,
    kafka,
    latency,
    listeners,
    neighbour,
    notices,
    scale,
    serial,
    simulate,
    startup,
    strategies,
    timers,
)
from bench.harness import SERVER_SETTINGS, BenchError, exists, hardware
from bench.seed import EVEN, UNEVEN, Data
from bench.site import Site
from stack.maven import StackError
from taskwarden.demo.postgres import PostgresError, Server, embedded_postgres


class Benchmark(Protocol):
    @property
    def SIZES(self) -> Sequence[int]: ...  # noqa: N802

    @property
    def COLUMNS(self) -> Sequence[str]: ...  # noqa: N802

    async def prepare(self, server: Server, tasks: int) -> Site: ...

    async def measure(self, server: Server, site: Site, runs: int) -> list[Sequence[str]]:
        """Run each side, check its result, and return the table's rows."""


class Comparison(Benchmark, Protocol):
    """It has a goal to meet, and so runs on the organisation that we are not tuned to as well."""

    async def prepare(self, server: Server, tasks: int, *, data: Data = EVEN) -> Site: ...


COMPARISONS: dict[str, Comparison] = {
    "allocation": allocation,
    "kafka": kafka,
    "java": java,
    "latency": latency,
    "neighbour": neighbour,
    "timers": timers,
    "idle": idle,
    "scale": scale,
}
BENCHMARKS: dict[str, Benchmark] = {
    **COMPARISONS,
    "serial": serial,
    "startup": startup,
    "strategies": strategies,
    "listeners": listeners,
    "notices": notices,
    "directory": directory,
    "simulate": simulate,
    "inspection": inspection,
}


@click.command()
@click.argument("names", type=click.Choice(list(BENCHMARKS)), nargs=-1)
@click.option("--tasks", type=click.IntRange(min=100), help="One size, in place of a small and a large one.")
@click.option(
    "--runs",
    type=click.IntRange(min=0),
    default=1,
    show_default=True,
    help="Runs of each side; the median is shown. With 0 and --keep, only seed.",
)
@click.option("--keep", is_flag=True, help="Afterwards keep the server running, to profile by hand.")
def main(names: Sequence[str], tasks: int | None, runs: int, keep: bool) -> None:
    """Run the named benchmarks, or all of them. One that fails does not stop the others."""
    sites: list[Site] = []
    failed = []
    try:
        with embedded_postgres(tcp=True, settings=SERVER_SETTINGS) as server:
            for name in dict.fromkeys(names or BENCHMARKS):
                try:
                    sites += uvloop.run(run(name, server, tasks, runs, keep))  # the rivals get the loop that we have
                except Exception as error:
                    known = isinstance(error, BenchError | StackError)
                    click.echo(f"{name}: {error if known else traceback.format_exc()}", err=True)
                    failed.append(name)
            if keep:
                wait_for_profiling(sites)
    except PostgresError as error:
        raise click.ClickException(str(error)) from None
    if failed:
        raise click.ClickException(f"No figures from {', '.join(failed)}.")


async def run(name: str, server: Server, tasks: int | None, runs: int, keep: bool) -> list[Site]:
    benchmark, began = BENCHMARKS[name], time.monotonic()
    columns = (Column(header, justify="right") for header in benchmark.COLUMNS)
    table = Table(*columns, caption=await hardware(server), box=box.SIMPLE_HEAD)
    sites = []
    preparers: list[Callable[[Server, int], Awaitable[Site]]] = [benchmark.prepare]
    if name in COMPARISONS:
        preparers.append(partial(COMPARISONS[name].prepare, data=UNEVEN))
    for size, prepare in product([tasks] if tasks else benchmark.SIZES, preparers):
        sites.append(await prepare(server, size))
        try:
            for row in await benchmark.measure(server, sites[-1], runs) if runs else []:
                table.add_row(*row)
        finally:
            if not keep and await exists(server, sites[-1].database):
                server.drop_database(sites[-1].database)  # or its vacuum would run in the next benchmark's time
    if runs:
        table.title = f"{name}, run in {time.monotonic() - began:.0f} s"
        Console(width=None if sys.stdout.isatty() else 200).print(table)
    return sites


def wait_for_profiling(sites: Sequence[Site]) -> None:
    for site in sites:
        click.echo(f"\n{site.instructions()}")
    click.echo("\nReset before each run. Ctrl-C stops the server and removes all of this.")
    with suppress(KeyboardInterrupt):
        signal.pause()


if __name__ == "__main__":
    main()
