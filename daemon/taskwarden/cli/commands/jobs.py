from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from taskwarden.cli.shell import Function, confirm, operator, with_site

if TYPE_CHECKING:
    from taskwarden.inspection.job_actions import JobAction
    from taskwarden.site import Site

SHOWN = 10


def _choosing_jobs(function: Function) -> Function:
    for add in (
        click.option("--yes", is_flag=True, help="Do not ask."),
        click.option("--process", metavar="KEY", help="With --all: only those of this process definition."),
        click.option("--all", "everything", is_flag=True, help="Every dead-letter job."),
        click.argument("ids", nargs=-1, metavar="[ID]..."),
    ):
        function = add(function)
    return function


@click.group()
def command() -> None:
    """The engine's dead-letter jobs, through its REST API. `inspect jobs --state dead` lists them."""


@command.command()
@_choosing_jobs
@with_site
async def retry(site: "Site", **options: Any) -> int:
    """Have the engine run them again, with fresh retries."""
    return await _act(site, "retry", **options)


@command.command()
@_choosing_jobs
@with_site
async def delete(site: "Site", **options: Any) -> int:
    """Delete them. Their processes stay where they are, with nothing to move them on."""
    return await _act(site, "delete", **options)


async def _act(
    site: "Site", action: "JobAction", ids: Sequence[str], everything: bool, process: str | None, yes: bool
) -> int:
    from taskwarden.inspection.inspector import open_inspector
    from taskwarden.inspection.job_actions import act_on_jobs, dead_jobs, rest_settings
    from taskwarden.inspection.jobs import Jobs
    from taskwarden.model.text import plain

    if bool(ids) == everything or (ids and process):
        raise click.UsageError("Give either ids or --all.")
    rest_settings(site)
    async with open_inspector(site) as inspector:
        if everything:
            jobs = [job async for rows in inspector.stream(Jobs(state="dead", process=process)) for job in rows]
        else:
            jobs = await dead_jobs(inspector, ids)
        if jobs and not yes:
            for job in jobs[:SHOWN]:
                click.echo(
                    plain(f"{job.id}  {job.process}/{job.step}  {job.business_key or ''}  {job.failure}"), err=True
                )
            effect = "They will run again" if action == "retry" else "Their processes will never go on by themselves"
            confirm(f"Dead-letter jobs: {len(jobs):,}. {effect}. {action.capitalize()} them?")
        done = 0
        async for result in act_on_jobs(inspector, action, jobs, operator()):
            done += result.error is None
            if result.error:
                click.echo(plain(f"{result.job_id}: {result.error}"), err=True)
    click.echo(f"Jobs {'retried' if action == 'retry' else 'deleted'}: {done:,} of {len(jobs):,}.")
    return int(done < len(jobs))
