from typing import TYPE_CHECKING

import click

from taskwarden.cli.output import json_option, print_json
from taskwarden.cli.shell import with_site

if TYPE_CHECKING:
    from taskwarden.model.notices import Language
    from taskwarden.site import Site


@click.command()
@click.argument("task")
@click.option("--language", type=click.Choice(["en", "zh"], case_sensitive=False), help="[default: that of notices]")
@json_option
@with_site
async def command(site: "Site", task: str, language: "Language | None", form: str | None) -> None:
    """Say what was decided about a task and why, and what will happen next."""
    from taskwarden.inspection.explain import explain
    from taskwarden.inspection.explain.lines import lines
    from taskwarden.inspection.opening import open_for_reading
    from taskwarden.model.errors import TaskwardenError
    from taskwarden.model.text import plain

    async with open_for_reading(site) as (database, layout):
        explanation = await explain(site, database, layout, task.strip(), language)
    if explanation is None:
        raise TaskwardenError(f"There is no task {plain(task)} in the engine, its history or Taskwarden's records.")
    if form == "json":
        print_json(explanation)
    else:
        click.echo("\n".join(map(plain, lines(explanation, site.zone))))
