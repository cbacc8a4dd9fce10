from typing import TYPE_CHECKING, Any

import click

from taskwarden.cli.output import listing_options, print_json, print_listing
from taskwarden.cli.period import period_options, read_period
from taskwarden.cli.shell import with_site

if TYPE_CHECKING:
    from datetime import tzinfo

    from taskwarden.inspection.shadow_report import ShadowReport
    from taskwarden.site import Site

TASKS_SHOWN = 20
TOTALS = {
    "same": "the same choice",
    "different": "another person",
    "we_would_wait": "given out, where we would have waited",
    "left_waiting": "not given out, where we would have",
    "unknown": "ended with no record of who had it",
}
FAULTS = {
    "four_eyes": "given to someone whom four eyes bars",
    "absent": "given to someone who was absent",
    "other_tenant": "given to someone of another tenant",
}


@click.command()
@period_options
@click.option("--all", "with_same", is_flag=True, help="List the tasks on which we agree too.")
@click.option("--pools", "by_pool", is_flag=True, help="With --csv: a row for each pool, not for each task.")
@listing_options
@with_site
async def command(
    site: "Site", since: str | None, until: str | None, with_same: bool, by_pool: bool, form: str | None
) -> None:
    """Show where shadow mode would have differed from the present way of assigning."""
    from msgspec.structs import asdict

    from taskwarden.inspection.opening import open_for_reading
    from taskwarden.inspection.shadow_report import Comparison, Totals, shadow_report

    period, most = read_period(site, since, until), None if form else TASKS_SHOWN + 1
    async with open_for_reading(site) as (database, layout):
        report = await shadow_report(site, database, layout, *period, with_same=with_same, most=most)
    pools = [{"pool": pool} | asdict(totals) for pool, totals in report.pools.items()]
    if form == "json":
        print_json(report)
    elif form and by_pool:
        print_listing(pools, ("pool", *Totals.__struct_fields__), form, site.zone, "")
    elif form:
        print_listing(map(asdict, report.tasks), Comparison.__struct_fields__, form, site.zone, "")
    elif report.totals.tasks:
        _print(report, pools, site.zone)
    else:
        click.echo("Shadow mode has allocated no task in this period. Set shadow = true, and start `taskwarden run`.")


def _print(report: "ShadowReport", pools: list[dict[str, Any]], zone: "tzinfo") -> None:
    from msgspec.structs import asdict

    from taskwarden.model.text import plain

    totals = asdict(report.totals)
    width = len(f"{totals['tasks']:,}")
    for heading, labels in ((f"Tasks compared: {totals['tasks']:,}", TOTALS), ("Faults of the present way", FAULTS)):
        lines = [f"  {totals[name]:>{width},}  {label}" for name, label in labels.items() if totals[name]]
        click.echo("\n".join([heading, *(lines or ["  none that can be told"]), ""]))
    print_listing(pools, ["pool", *(name for name, count in totals.items() if count)], None, zone, "")
    for task in report.tasks[:TASKS_SHOWN]:
        fault = f" (fault: {task.fault_reason})" if task.fault else ""
        theirs = task.theirs or ("unknown" if task.verdict == "unknown" else "nobody")
        lines = [f"{task.at.astimezone(zone):%Y-%m-%d %H:%M}  {task.task_id}  {task.name or ''}"]
        lines += [f"  present way: {theirs}{fault}", f"  Taskwarden:  {task.reason}"]
        click.echo("\n".join(["", *map(plain, lines)]))
    if len(report.tasks) > TASKS_SHOWN:
        click.echo(f"\nThese are the first {TASKS_SHOWN}. --csv and --json have them all.")
