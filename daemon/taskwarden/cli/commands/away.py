from typing import TYPE_CHECKING

import click

from taskwarden.cli.output import json_option, print_json
from taskwarden.cli.shell import operator, with_site

if TYPE_CHECKING:
    from taskwarden.directory.absences import Outcome
    from taskwarden.site import Site


@click.command()
@click.argument("person")
@click.option("--from", "starts", metavar="T", help="A date, or a date and time, in the engine's zone.  [default: now]")
@click.option("--until", "ends", metavar="T", help="A date includes its day.  [default: no end]")
@click.option("--substitute", metavar="PERSON", help="Who takes their turns.")
@json_option
@with_site
async def command(
    site: "Site", person: str, starts: str | None, ends: str | None, substitute: str | None, form: str | None
) -> None:
    """Record an absence by hand. Imports keep it."""

    from taskwarden.directory.absences import away
    from taskwarden.directory.dates import typed_dates
    from taskwarden.model.people import Absence
    from taskwarden.runtime.startup import connect

    now = site.clock.now()
    with typed_dates(site) as dates:
        absence = Absence(person, dates.start(starts) if starts else now, dates.end(ends or ""), substitute or None)
    async with connect(site) as database:
        outcome = await away(database.pool, absence, operator(), now)
    print_outcome(site, person, outcome, form, ended="Replaced")


def print_outcome(site: "Site", person: str, outcome: "Outcome", form: str | None, *, ended: str) -> None:
    from taskwarden.directory.absences import describe
    from taskwarden.model.text import plain

    if form == "json":
        print_json(outcome._asdict())
        return
    for absence in outcome.ended:
        click.echo(f"{ended} the absence {describe(absence, site.zone)}.")
    now = site.clock.now()
    if all(absence.starts > now for absence in outcome.standing):
        click.echo(f"{plain(person)} is not away now.")
    for absence in outcome.standing:
        click.echo(
            f"{plain(person)} {'will be' if absence.starts > now else 'is'} away {describe(absence, site.zone)}."
        )
