from typing import TYPE_CHECKING

import click

from taskwarden.cli.output import listing_options
from taskwarden.cli.period import period_options, read_period
from taskwarden.cli.shell import with_site

if TYPE_CHECKING:
    from taskwarden.site import Site


@click.command()
@period_options
@listing_options
@with_site
async def command(site: "Site", since: str | None, until: str | None, form: str | None) -> None:
    """Export every decision with its reason, as CSV unless --json is given."""
    import sys

    import msgspec

    from taskwarden.model.spreadsheets import csv_head, csv_lines
    from taskwarden.runtime.startup import connect
    from taskwarden.store.recollection import AUDIT_COLUMNS, audit_rows

    start, end = read_period(site, since, until)
    async with connect(site) as database:
        rows = audit_rows(database.pool, site.settings.shadow, start, end)
        if form == "json":
            before = "["
            async for row in rows:
                sys.stdout.write(before + msgspec.json.encode(row | {"reason": msgspec.Raw(row["reason"])}).decode())
                before = ",\n"
            click.echo("[]" if before == "[" else "]")
            return
        output = sys.stdout.buffer
        output.write(csv_head(AUDIT_COLUMNS))
        async for row in rows:
            row["at"] = row["at"].astimezone(site.zone).isoformat(" ", "milliseconds")
            output.write(csv_lines([row.values()], site.zone))
