"""What a check is given, and what it gives back."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

from msgspec import Struct

from taskwarden.database import Database
from taskwarden.engine.definitions import Definitions
from taskwarden.engine.layout import Layout
from taskwarden.model.intents import Json
from taskwarden.model.people import Directory
from taskwarden.site import Site
from taskwarden.store.server import Server

Level: TypeAlias = Literal["ok", "warning", "fault", "skipped"]


class Finding(Struct, frozen=True):
    """A fault keeps the daemon from working as it is set up. A warning is something that the site may have meant."""

    level: Level
    text: str
    remedy: str | None = None
    facts: dict[str, Json] = {}
    topic: str = ""  # filled in from the list of checks


@dataclass
class Examination:
    """Earlier checks leave here what later ones need."""

    site: Site
    known: set[str] = field(default_factory=set)  # what has proved to be there: see `NEEDS`
    directory: Directory = field(default_factory=Directory)
    database: Database = field(init=False)
    server: Server = field(init=False)
    layout: Layout = field(init=False)

    @cached_property
    def definitions(self) -> Definitions:
        return Definitions(self.layout)


NEEDS = {
    "database": "the database can be reached",
    "layout": "the engine's tables are found",
    "tasks": "the engine's tables can be read",
    "schema": "Taskwarden's own schema is there",
}

Check: TypeAlias = Callable[[Examination], AsyncIterator[Finding]]
