from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from taskwarden.cli.output import json_option, print_json, print_listing
from taskwarden.cli.period import period_options, read_period
from taskwarden.cli.shell import settings_path, with_site

if TYPE_CHECKING:
    from datetime import tzinfo

    from taskwarden.inspection.simulation import Simulation
    from taskwarden.inspection.simulation.scripts import Progress
    from taskwarden.site import Site

ROWS_SHOWN = 20


@click.command()
@click.option(
    "--with",
    "other",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The settings to try, in place of all but [database] and [engine].  [default: the present ones]",
)
@period_options
@click.option("--infer-pools", is_flag=True, help="Give a task with no pool on record that of its first holder.")
@click.option("--html", type=click.Path(path_type=Path, dir_okay=False), help="Also write a page of charts.")
@json_option
@with_site
async def command(
    site: "Site",
    other: Path | None,
    since: str | None,
    until: str | None,
    infer_pools: bool,
    html: Path | None,
    form: str | None,
) -> int:
    """Run past tasks through other settings, and compare with what happened. Nothing is changed."""
    from taskwarden.inspection.opening import open_for_reading
    from taskwarden.inspection.simulation import simulate
    from taskwarden.inspection.simulation.page import page
    from taskwarden.model.errors import SettingsError

    period, on_trial = read_period(site, since, until), _site_from(other, site) if other else site
    if html and not html.parent.is_dir():
        raise SettingsError(f"There is no folder {html.parent} to write {html.name} into.")
    async with open_for_reading(site) as (database, layout):
        with _progress_bar() as progress:
            simulation = await simulate(on_trial, database, layout, *period, infer_pools=infer_pools, progress=progress)
    if form == "json":
        print_json(simulation)
    else:
        _print(simulation, site.zone)
    if html:
        _write(html, page(simulation, site.zone, (other or settings_path()).name))
    return int(simulation.failed_tasks > 0)


def _write(path: Path, text: str) -> None:
    from taskwarden.model.errors import TaskwardenError

    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise TaskwardenError(f"Cannot write {path}: {error.strerror}.") from None


def _site_from(path: Path, present: "Site") -> "Site":
    from taskwarden.model.errors import SettingsError
    from taskwarden.settings import read_file
    from taskwarden.site import Site

    given, engine = read_file(path), present.settings.engine
    given["database"] = {"url": "postgresql://"}
    given["engine"] = {"timezone": engine.timezone.key, "write": engine.write}
    if engine.rest:  # as a table, so that a password from the environment can join it
        given["engine"]["rest"] = engine.rest.model_dump(exclude_unset=True, by_alias=True)
    try:
        return Site(given, secrets=click.get_current_context().meta["secrets"])
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        line = bar.add_task("Finding tasks", total=None)
        yield lambda done, total: bar.update(
            line, completed=done, total=total, description="Simulating" if total else "Finding tasks"
        )


def _print(simulation: "Simulation", zone: "tzinfo") -> None:
    from msgspec.structs import asdict

    from taskwarden.inspection.simulation import figures
    from taskwarden.model.text import plain

    click.echo(figures.summary(simulation, zone))
    if failures := figures.failures(simulation):
        click.echo(plain(failures))
    late = list(map(asdict, figures.late_steps(simulation)))
    for heading, rows in (
        ("In all", figures.measures(simulation)),
        ("Shares: the fewest and the most tasks that one person got", figures.spreads(simulation)),
        ("Timeouts", late),
    ):
        if rows:
            click.echo(f"\n{heading}")
            print_listing(rows[:ROWS_SHOWN], list(rows[0]), None, zone, "")
        if len(rows) > ROWS_SHOWN:
            click.echo(f"and {len(rows) - ROWS_SHOWN:,} more, which --json has")
    click.echo("\nThis assumes:\n" + "\n".join(f"- {assumption}" for assumption in simulation.assumptions))
