from typing import TYPE_CHECKING

import click

from taskwarden.cli.commands.pause import check_name
from taskwarden.cli.shell import confirm, operator, with_site

if TYPE_CHECKING:
    from taskwarden.site import Site


@click.command()
@click.option("--since", required=True, metavar="T", help="A date, or a date and time, in the engine's zone.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_site
async def command(site: "Site", since: str, yes: bool) -> int:
    """Pause, and give back the tasks that Taskwarden took from people.

    A task that a person has moved or ended since stays as it is. Mend the cause, and then resume.
    """
    from taskwarden.directory.dates import typed_dates
    from taskwarden.model.brake import ALL
    from taskwarden.runtime.orders import give_back
    from taskwarden.runtime.worker import open_worker
    from taskwarden.store import brake

    check_name(site, ALL)
    with typed_dates(site) as dates:
        start = dates.start(since)
    async with open_worker(site) as worker:
        pool = worker.database.pool
        found = len(await brake.takings_since(pool, start))
        click.echo(f"Tasks taken from people since {start.astimezone(site.zone):%Y-%m-%d %H:%M}: {found:,}.", err=True)
        if not found:
            click.echo("Nothing was changed, and nothing was paused.")
            return 0
        if not yes:
            confirm("Pause everything, and give them back?")
        await brake.pause(pool, ALL, operator(), site.clock.now())
        takings = await brake.takings_since(pool, start)
        given = await give_back(worker, takings, operator())
    click.echo(f"Given back: {given:,} of {len(takings):,}. Everything is paused until `taskwarden resume`.")
    if site.sends_errands:
        click.echo("Those that go by REST are queued, for the daemon to carry out.")
    return int(given < len(takings))
