import textwrap
from typing import TYPE_CHECKING

import click

from taskwarden.cli.output import listing_options
from taskwarden.cli.shell import with_site

if TYPE_CHECKING:
    from taskwarden.model.notices import Language
    from taskwarden.site import Site

COLUMNS = ("level", "code", "count", "title", "cause", "remedy", "subject", "ids", "statements")


@click.command()
@click.option("--language", type=click.Choice(["en", "zh"]), default="en", show_default=True, help="Of the findings.")
@click.option(
    "--time-limit",
    metavar="SECONDS",
    type=click.IntRange(1, 100),
    default=20,
    show_default=True,
    help="For each query.",
)
@listing_options
@with_site
async def command(site: "Site", language: "Language", time_limit: int, form: str | None) -> int:
    """Everything that is stuck or wrong, with ids, cause and remedy. Changes nothing, and exits 1 on a finding."""
    from msgspec.structs import asdict

    from taskwarden.cli.listings import print_all
    from taskwarden.inspection.doctor import Limits, examine, wording
    from taskwarden.inspection.inspector import open_inspector
    from taskwarden.inspection.phrases import say
    from taskwarden.model.text import plain

    async with open_inspector(site) as inspector:
        report = await examine(inspector, Limits(seconds=time_limit))
    worded = [(finding, wording(finding, language, site.zone)) for finding in report.findings]
    if form:
        await print_all([asdict(finding) | words._asdict() for finding, words in worded], COLUMNS, form, site.zone, "")
    else:
        for finding, words in worded:
            level = click.style(f"{finding.level:<8}", fg="red" if finding.level == "fault" else "yellow")
            click.echo(f"{level} {click.style(words.title, bold=True)} ({finding.count:,})")
            more = " …" if finding.count > len(finding.ids) else ""
            ids = [] if finding.subject in ("table", "site") else [f"{finding.subject}s: {' '.join(finding.ids)}{more}"]
            wrapped = textwrap.wrap(" ".join(ids), 100, break_on_hyphens=False, break_long_words=False)
            for line in (words.cause, *wrapped, words.remedy, *finding.statements):
                click.echo(f"{'':9}{plain(line)}")
            click.echo()
        click.echo(f"Findings: {len(worded):,}." if worded else "Nothing is stuck or wrong.")
    for note in report.notes:
        click.echo(say(note, language, site.zone), err=True)
    return int(bool(worded))
