from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from taskwarden.cli.output import json_option, listing_options, print_listing, print_record
from taskwarden.cli.shell import confirm, with_site

if TYPE_CHECKING:
    from taskwarden.database import Pool
    from taskwarden.site import Site
    from taskwarden.store.dead_letters import Letter

COLUMNS = ("id", "kind", "task_id", "origin", "attempts", "last_at", "retry_at", "cause")
SHOWN_CHARACTERS = 2000

_ids = click.argument("ids", nargs=-1, metavar="[ID]...")
_all = click.option("--all", "everything", is_flag=True, help="Every dead letter.")


@click.group()
def command() -> None:
    """Work that Taskwarden gave up on."""


@command.command("list")
@listing_options
@with_site
async def list_(site: "Site", form: str | None) -> None:
    """List them, oldest first."""
    from taskwarden.runtime.startup import connect
    from taskwarden.store import dead_letters

    async with connect(site) as database:
        letters = await dead_letters.listing(database.pool, site.settings.shadow)
    print_listing(letters, COLUMNS, form, site.zone, "There are no dead letters.")


@command.command()
@click.argument("letter_id", metavar="ID")
@click.option("--raw", is_flag=True, help="Print its bytes alone, to mend and replay them.")
@json_option
@with_site
async def show(site: "Site", letter_id: str, raw: bool, form: str | None) -> None:
    """Show one, with its bytes."""
    from taskwarden.runtime import revival
    from taskwarden.runtime.startup import connect

    async with connect(site) as database:
        letter = await revival.find(database.pool, letter_id, site.settings.shadow)
    if raw:
        click.echo(letter["body"])
        return
    body = letter["body"].decode(errors="backslashreplace")
    if form is None and len(body) > SHOWN_CHARACTERS:
        body = f"{body[:SHOWN_CHARACTERS]}… (--raw prints all)"
    print_record(letter | {"body": body}, form, site.zone)


@command.command()
@_ids
@_all
@with_site
async def retry(site: "Site", ids: Sequence[str], everything: bool) -> int:
    """Try them again now."""
    from taskwarden.model.text import plain
    from taskwarden.runtime import revival
    from taskwarden.runtime.worker import open_worker

    failed = False
    async with open_worker(site) as worker:
        for letter in await _chosen(site, worker.database.pool, ids, everything):
            cause = await revival.retry(worker, letter)
            failed = failed or cause is not None
            done = "is back in the outbox" if letter["kind"] == "delivery" else "is done"
            click.echo(f"{letter['id']} failed again: {plain(cause)}" if cause else f"{letter['id']} {done}.")
    return int(failed)


@command.command()
@_ids
@_all
@click.option("--yes", is_flag=True, help="With --all, do not ask.")
@with_site
async def discard(site: "Site", ids: Sequence[str], everything: bool, yes: bool) -> None:
    """Throw them away. A task that fails again gets a new one."""
    from taskwarden.runtime import revival
    from taskwarden.runtime.startup import connect

    async with connect(site) as database:
        letters = await _chosen(site, database.pool, ids, everything)
        if everything and letters and not yes:
            confirm(f"Discard all {len(letters):,}?")
        await revival.discard(database.pool, letters)
    click.echo(f"Dead letters discarded: {len(letters):,}.")


async def _chosen(site: "Site", pool: "Pool", ids: Sequence[str], everything: bool) -> list["Letter"]:
    from taskwarden.runtime import revival
    from taskwarden.store import dead_letters

    if bool(ids) == everything:
        raise click.UsageError("Give either ids or --all.")
    if everything:
        return await dead_letters.listing(pool, site.settings.shadow)
    return [await revival.find(pool, letter_id, site.settings.shadow) for letter_id in ids]
