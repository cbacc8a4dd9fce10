"""The options --since and --until."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

from taskwarden.cli.shell import Function

if TYPE_CHECKING:
    from taskwarden.site import Site


def period_options(function: Function) -> Function:
    since = click.option("--since", metavar="T", help="A date, or a date and time, in the engine's zone.")
    return since(click.option("--until", metavar="T", help="A date includes its day.  [default: now]")(function))


def read_period(site: "Site", since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    from taskwarden.directory.dates import typed_dates
    from taskwarden.model.errors import SettingsError

    with typed_dates(site) as dates:
        begins, ends = dates.start(since) if since else None, dates.end(until or "")
    if begins and ends and ends <= begins:
        raise SettingsError("--until must be later than --since.")
    return begins, ends
