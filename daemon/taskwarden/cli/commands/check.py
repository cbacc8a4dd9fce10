from typing import TYPE_CHECKING

import click

from taskwarden.cli.output import json_option, print_json
from taskwarden.cli.shell import asynchronous, load_site, settings_path

if TYPE_CHECKING:
    from taskwarden.site import Site


@click.command()
@json_option
@asynchronous
async def command(form: str | None) -> int:
    """Try the settings against the database, the models, the directory, brokers and channels. Changes nothing."""
    from taskwarden.cli.findings import print_finding
    from taskwarden.inspection.setup.diagnosis import diagnose
    from taskwarden.inspection.setup.findings import Finding
    from taskwarden.logs import without_secrets
    from taskwarden.model.errors import SettingsError

    findings: list[Finding] = []

    def report(finding: Finding) -> None:
        findings.append(finding)
        if not form:
            print_finding(finding)

    site: Site | None
    try:
        site, status = load_site(), 0
        mode = "Shadow mode: nothing is changed in the engine, or sent" if site.settings.shadow else "Live"
        report(Finding("ok", f"The settings are valid. {mode}.", topic="settings"))
    except SettingsError as error:
        site, status = _bare_site(), 2
        remedy = f"Mend {settings_path()}." if settings_path().exists() else "Run `taskwarden init`, or give --config."
        report(Finding("fault", without_secrets(str(error)), remedy, topic="settings"))
    if site:
        async for finding in diagnose(site):
            if not status or finding.topic not in ("names", "policies", "notices", "listeners", "channels"):
                report(finding)
    levels = [finding.level for finding in findings]
    if form:
        print_json({"ok": "fault" not in levels, "findings": findings})
    else:
        click.echo(f"\nFaults: {levels.count('fault')}. Warnings: {levels.count('warning')}.")
    return status or int("fault" in levels)


def _bare_site() -> "Site | None":
    """A wrong setting elsewhere need not keep us from trying the database."""
    from taskwarden.model.errors import SettingsError
    from taskwarden.settings import read_file
    from taskwarden.site import Site

    try:
        given = read_file(settings_path())
        kept = {key: value for key, value in given.items() if key in ("shadow", "database", "engine")}
        return Site(kept, secrets=click.get_current_context().meta["secrets"])
    except SettingsError:
        return None
