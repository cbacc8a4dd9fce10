"""The settings file that `init` writes."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from taskwarden.inspection.setup.proposals import proposed_routes
from taskwarden.model.errors import SettingsError, TaskwardenError
from taskwarden.model.inventory import Deployed

_TEMPLATE = """\
# Taskwarden's settings. `taskwarden check` tries them.
# A variable such as TASKWARDEN_DATABASE__URL, or a file in a --secrets folder, overrides any of them.

# true: decide and record, but change nothing in the engine and send nothing. Set it to false to go live.
shadow = true

# The ids of those who are told when a task has nowhere to go.
administrators = []

[database]
{url}

[engine]
# The zone of the engine's JVM, in which it stores every time. While it proves wrong, deadlines are held.
timezone = {timezone}
schema = {schema}
{write}

{routes}

# After a send-back, a step goes to the next in turn. With this, it returns to whoever had it.
# [[pools]]
# same_person_again = true

# An overdue task goes to its holder's manager. A deadline that had passed before going live is held instead.
[[policies]]
# deadline = "P3D"      # for tasks to which the model gives no due date
# calendar = "office"   # count it in working time
steps = [{{ at = "due", do = "escalate", to = "manager" }}]

# [calendars.office]
# country = "CN"
# timezone = {timezone}
# hours = ["09:00-12:00", "13:00-18:00"]

# With no listener, new tasks are found within a second, and other changes by the sweep. Events bring all at once.
# [listeners.kafka]
# bootstrap_servers = "kafka:9092"
# topics = ["engine-events"]

# With no channel, nobody is told of anything.
# [channels.ops]
# type = "webhook"
# url = "https://oa.example/hooks/tasks"
"""
_BY_SQL = """\
# By SQL, which does not run engine-wide listeners. If your application has one that must hear of
# assignments, say "rest" and add an [engine.rest] table with url, username and password.
write = "auto\""""
_BY_REST = """\
# Through the engine's REST API, so that its listeners run.
write = "rest"

[engine.rest]
flavour = "{flavour}"
url = {url}
username = {username}
{password}"""


@dataclass(frozen=True)
class Rest:
    flavour: str
    url: str
    username: str
    password: str | None  # None: it is given by the environment or the secrets folder


@dataclass(frozen=True)
class Answers:
    url: str | None  # as for the password
    timezone: str
    schema: str
    rest: Rest | None
    deployed: Sequence[Deployed] = ()

    @property
    def hold_a_password(self) -> bool:
        address = unquote(self.url or "").partition("://")[2]
        return ":" in address.rpartition("@")[0] or "password=" in address or self.rest is not None

    def as_toml(self) -> str:
        write = _BY_SQL
        if rest := self.rest:
            password = _secret("password", rest.password, "ENGINE__REST__PASSWORD")
            write = _BY_REST.format(
                flavour=rest.flavour, url=_quoted(rest.url), username=_quoted(rest.username), password=password
            )
        url = _secret("url", self.url, "DATABASE__URL")
        return _TEMPLATE.format(
            url=url,
            timezone=_quoted(self.timezone),
            schema=_quoted(self.schema),
            write=write,
            routes=proposed_routes(self.deployed),
        )


def _quoted(text: str) -> str:
    if not text.isprintable():
        raise SettingsError("An answer has a line break or another character that cannot be printed: give it again.")
    return json.dumps(text, ensure_ascii=False)


def _secret(key: str, value: str | None, variable: str) -> str:
    if value is None:
        return f"# {key} comes from TASKWARDEN_{variable}, or from the secrets folder."
    return f"{key} = {_quoted(value)}"


def refuse_to_overwrite(path: Path) -> None:
    if os.path.lexists(path):
        raise TaskwardenError(f"{path} exists and was left as it is: run `taskwarden check`, or give another --config.")


def write_new(path: Path, answers: Answers) -> None:
    text, mode = answers.as_toml(), 0o600 if answers.hold_a_password else 0o644
    try:
        with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text)
    except OSError as error:
        raise TaskwardenError(f"Cannot write {path}: {error.strerror}.") from None
