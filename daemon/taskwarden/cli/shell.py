"""What every command shares: its options, its site, and how it ends."""

import functools
import io
import signal
import sys
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

if TYPE_CHECKING:
    import asyncio

    from taskwarden.site import Site

DEFAULT_FILE = Path("taskwarden.toml")

Function = TypeVar("Function", bound=Callable[..., Any])
AsyncCommand = Callable[..., Coroutine[Any, Any, int | None]]


def _remember(ctx: click.Context, option: click.Parameter, value: object) -> None:
    # The environment must not override what was typed before the command's name.
    typed = ctx.get_parameter_source(str(option.name)) is click.core.ParameterSource.COMMANDLINE
    if typed or option.name not in ctx.meta:
        ctx.meta[str(option.name)] = value


def common_options(function: Function) -> Function:
    """They may stand before or after a command's name."""
    option = functools.partial(click.option, expose_value=False, callback=_remember)
    levels = click.Choice(["debug", "info", "warning", "error"])
    for add in (
        option("--log-level", type=levels, default="info", envvar="TASKWARDEN_LOG_LEVEL"),
        option(
            "--secrets",
            type=click.Path(path_type=Path),
            envvar="TASKWARDEN_SECRETS",
            help="A folder with one file for each setting, such as database__url.",
        ),
        option(
            "--config",
            type=click.Path(path_type=Path),
            envvar="TASKWARDEN_CONFIG",
            help=f"The settings file.  [default: {DEFAULT_FILE}]",
        ),
    ):
        function = add(function)
    return function


def settings_path() -> Path:
    path: Path = click.get_current_context().meta["config"] or DEFAULT_FILE
    return path


def load_site() -> "Site":
    from taskwarden.model.errors import SettingsError
    from taskwarden.settings import read_file
    from taskwarden.site import Site

    options = click.get_current_context().meta
    if options["secrets"] and not options["secrets"].is_dir():
        raise SettingsError(f"There is no secrets folder {options['secrets']}.")
    given = read_file(settings_path()) if options["config"] or DEFAULT_FILE.exists() else {}
    return Site(given, secrets=options["secrets"])


def operator() -> str:
    """Who is at the keyboard, for the audit."""
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def confirm(question: str) -> None:
    """End the command unless the operator agrees."""
    if not sys.stdin.isatty():
        _fail("Nothing was changed: with no terminal to ask on, say --yes.", 2)
    click.confirm(question, abort=True, err=True)


def stop_signal() -> "asyncio.Event":
    """An event that SIGTERM or Ctrl-C sets. A second one ends the process at once."""
    import asyncio

    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def on_signal(number: signal.Signals) -> None:
        stop.set()
        loop.remove_signal_handler(number)

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, on_signal, number)
    return stop


def asynchronous(function: AsyncCommand) -> Callable[..., None]:
    """Run a command that may return its exit status, and turn the failures that we know into one sentence."""

    @common_options
    @functools.wraps(function)
    def run(**arguments: Any) -> None:
        from taskwarden.database import DATABASE_ERRORS
        from taskwarden.logs import set_up_logs
        from taskwarden.model.errors import SettingsError, TaskwardenError
        from taskwarden.runtime.event_loop import run_on_loop

        ctx = click.get_current_context()
        if isinstance(sys.stdout, io.TextIOWrapper):  # a name in Chinese must not end a report in an ASCII locale
            sys.stdout.reconfigure(errors="backslashreplace")
        sys.stdin = sys.stdin or io.StringIO()  # None if our caller closed it
        set_up_logs(ctx.meta["log_level"])
        try:
            ctx.exit(run_on_loop(function(**arguments)) or 0)
        except TaskwardenError as error:
            _fail(str(error), 2 if isinstance(error, SettingsError) else 1)
        except DATABASE_ERRORS as error:
            _fail(f"The database failed: {str(error).partition(chr(10))[0].rstrip('.')}.", 1)

    return run


def with_site(function: AsyncCommand) -> Callable[..., None]:
    """As `asynchronous`, with the site as the first argument."""

    @functools.wraps(function)
    async def run(**arguments: Any) -> int | None:
        return await function(load_site(), **arguments)

    return asynchronous(run)


def _fail(sentence: str, status: int) -> NoReturn:
    from taskwarden.logs import without_secrets

    click.echo(without_secrets(sentence), err=True)
    raise click.exceptions.Exit(status)
