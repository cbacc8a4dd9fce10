from typing import TYPE_CHECKING

import click

from taskwarden.cli.output import listing_options, print_pages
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
    import msgspec

    from taskwarden.runtime.startup import connect
    from taskwarden.store import audit_export

    def shown(row: audit_export.Row) -> audit_export.Row:
        if form == "json":
            return row | {"reason": msgspec.Raw(row["reason"])}
        return row | {"at": row["at"].astimezone(site.zone).isoformat(" ", "milliseconds")}

    period = read_period(site, since, until)
    async with connect(site) as database:
        pages = audit_export.pages(database.pool, site.settings.shadow, *period)
        await print_pages(
            (list(map(shown, rows)) async for rows in pages), audit_export.COLUMNS, form or "csv", site.zone
        )
