from typing import TYPE_CHECKING

import click

from taskwarden.cli.output import json_option
from taskwarden.cli.shell import confirm, operator, with_site

if TYPE_CHECKING:
    from taskwarden.site import Site


@click.command()
@click.option("--escalate-overdue", is_flag=True, help="Release the deadlines that are held.")
@click.option("--yes", is_flag=True, help="Release them without asking.")
@json_option
@with_site
async def command(site: "Site", escalate_overdue: bool, yes: bool, form: str | None) -> int:
    """Look at every task that has changed unseen, and exit."""
    from taskwarden.cli.tally import Tally
    from taskwarden.runtime.orders import release
    from taskwarden.runtime.worker import open_worker
    from taskwarden.store.watches import held_tasks

    async with open_worker(site) as worker:
        tally = Tally(worker)
        counts = {"tasks": await worker.sweep.once()}
        if escalate_overdue:
            held = await held_tasks(worker.database.pool, site.settings.shadow)
            effects = await release(worker, held, operator(), dry_run=True)
            means = ", ".join(f"{kind} {count:,}" for kind, count in effects.items())
            click.echo(f"Held deadlines: {len(held):,}. Releasing them would mean: {means}.", err=True)
            if held and not yes:
                confirm("Release them?")
            await release(worker, held, operator(), dry_run=False)
            counts["released"] = len(held)
    return tally.show(form, **counts)
