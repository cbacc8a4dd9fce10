import os
import sys
from typing import TYPE_CHECKING, Any

import click

from taskwarden.cli.shell import asynchronous, settings_path

if TYPE_CHECKING:
    from taskwarden.database import Pool
    from taskwarden.engine.layout import Layout
    from taskwarden.inspection.setup.first_settings import Rest
    from taskwarden.site import Site
    from taskwarden.store.server import Server

_LISTENERS = "Does your application have an engine-wide listener that must hear of each assignment (TASK_ASSIGNED)?"


@click.command()
@click.argument("url", required=False)
@click.option("--schema", help="Where the engine's tables are.  [default: found]")
@click.option("--timezone", help="The zone of the engine's JVM, such as Asia/Shanghai.  [default: guessed, or asked]")
@click.option("--listeners/--no-listeners", default=None, help="Whether engine-wide listeners must hear of our writes.")
@click.option("--rest-url", help="The engine's REST API, to write through. It implies --listeners.")
@click.option("--rest-username")
@click.option("--rest-password", help="Or set TASKWARDEN_ENGINE__REST__PASSWORD, which stays out of the file.")
@click.option("--grants", is_flag=True, help="Only print the SQL that gives our role its least rights.")
@asynchronous
async def command(url: str | None, schema: str | None, timezone: str | None, grants: bool, **writing: Any) -> None:
    """Look at the engine's database, and write a settings file for it, in shadow mode.

    URL is postgresql://ROLE:PASSWORD@HOST/DATABASE. One that comes from TASKWARDEN_DATABASE__URL or the secrets
    folder stays out of the file.
    """
    import tomllib

    from taskwarden.cli.findings import print_finding
    from taskwarden.engine.definitions import Definitions
    from taskwarden.engine.layout import missing_grants, probe
    from taskwarden.inspection.setup.diagnosis import diagnose
    from taskwarden.inspection.setup.first_settings import Answers, refuse_to_overwrite, write_new
    from taskwarden.model.errors import SettingsError
    from taskwarden.runtime.startup import connect
    from taskwarden.store.server import describe

    path = settings_path()
    if not grants:
        refuse_to_overwrite(path)
    if (outside := _is_given_outside("database__url")) and url:
        raise SettingsError("The environment or the secrets folder gives database.url already: leave out the URL.")
    if not outside:
        url = (url or _ask("The database's URL (not shown)", "a URL", hide_input=True)).removeprefix("jdbc:")
    site = _site({"database": {"url": url} if url else {}, "engine": {"timezone": timezone or "UTC"}})
    async with connect(site, migrated=False) as database:
        server = await describe(database.pool)
        schema = schema or await _schema(database.pool)
        layout = await probe(database.pool, schema, site.zone)
        if grants:
            click.echo("\n".join(_grants(layout, server)))
            return
        if not timezone and _is_given_outside("engine__timezone"):
            timezone = site.zone.key
        readable = not await missing_grants(database.pool, layout, writing=False)
        timezone = timezone or await _timezone(database.pool, layout, server, readable)
        deployed = await Definitions(layout).in_use(database.pool) if readable else {}
    answers = Answers(url, timezone, schema, _rest(layout, **writing), list(deployed.values()))
    site = _site(tomllib.loads(answers.as_toml()))
    write_new(path, answers)
    click.echo(f"Wrote {path}, in shadow mode.\n")
    async for finding in diagnose(site):
        print_finding(finding)
    click.echo("\nThe least rights that Taskwarden's role needs:\n")
    click.echo("\n".join(f"    {statement}" for statement in _grants(layout, server, answers.rest is None)))
    click.echo("\nNext: `taskwarden migrate`, `taskwarden directory import`, `taskwarden check` and `taskwarden run`.")


def _site(given: dict[str, Any]) -> "Site":
    from taskwarden.site import Site

    return Site(given, secrets=click.get_current_context().meta["secrets"])


def _is_given_outside(name: str) -> bool:
    secrets = click.get_current_context().meta["secrets"]
    return f"TASKWARDEN_{name.upper()}" in os.environ or bool(secrets and (secrets / name).exists())


def _ask(question: str, option: str, **how: Any) -> str:
    from taskwarden.model.errors import SettingsError

    if not sys.stdin.isatty():
        raise SettingsError(f"Nothing was written: with no terminal to ask on, give {option}.")
    return str(click.prompt(question, err=True, **how))


async def _schema(pool: "Pool") -> str:
    from taskwarden.engine.survey import schemas_with_an_engine

    found = await schemas_with_an_engine(pool)
    if len(found) > 1:
        return _ask("Which schema has your engine?", f"--schema, as {' or '.join(found)}", type=click.Choice(found))
    return found[0] if found else "public"


async def _timezone(pool: "Pool", layout: "Layout", server: "Server", readable: bool) -> str:
    from zoneinfo import ZoneInfo, available_timezones

    from taskwarden.inspection.setup.timezone import from_open_tasks

    def known(name: str) -> str:
        if name not in available_timezones():
            raise click.BadParameter(f"{name!r} is not a zone's name, such as Asia/Shanghai or UTC.")
        return name

    found = await from_open_tasks(pool, layout, server.now) if readable else None
    guess = None
    if found and len(found.minutes) == 1 and (zones := found.zones()):
        same = server.timezone in available_timezones() and found.fit(ZoneInfo(server.timezone))
        guess = server.timezone if same else zones[0]
        click.echo(f"By its tasks, the engine's clock is {found.in_words()}, as in {', '.join(zones)}.", err=True)
        if not sys.stdin.isatty():
            click.echo(f"Taking {guess}: if the engine's JVM is in another zone, edit engine.timezone.", err=True)
            return guess
    option = "--timezone, the zone of the engine's JVM, such as Asia/Shanghai"
    return _ask("The time zone of the engine's JVM (its user.timezone)", option, default=guess, value_proc=known)


def _rest(
    layout: "Layout", listeners: bool | None, rest_url: str | None, rest_username: str | None, rest_password: str | None
) -> "Rest | None":
    from taskwarden.engine.survey import rest_flavour
    from taskwarden.inspection.setup.first_settings import Rest

    if rest_url or rest_username or rest_password:
        if listeners is False:
            raise click.UsageError("The --rest options do not go with --no-listeners.")
        listeners = True
    if listeners is None and sys.stdin.isatty():
        listeners = click.confirm(_LISTENERS, default=None, err=True)
    elif listeners is None:
        click.echo("Writes by SQL run no engine-wide listener. If you have one, see engine.write.", err=True)
    if not listeners:
        return None
    url = rest_url or _ask("The URL of the engine's REST API", "--rest-url")
    username = rest_username or _ask("Its user name", "--rest-username")
    if not rest_password and not _is_given_outside("engine__rest__password"):
        rest_password = _ask("Its password", "--rest-password", hide_input=True)
    return Rest(rest_flavour(layout), url, username, rest_password)


def _grants(layout: "Layout", server: "Server", writing: bool = True) -> list[str]:
    """A superuser is taken to be asking on behalf of the role that Taskwarden should have."""
    from taskwarden.engine.survey import least_grants
    from taskwarden.inspection.setup.storage import own_schema_grant

    role = "taskwarden" if server.superuser else server.role
    return [own_schema_grant(role), *least_grants(layout, role, writing=writing)]
