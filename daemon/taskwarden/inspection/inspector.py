"""Puts questions to the database: read-only, briefly, and on connections that allocation does not use."""

import asyncio
import base64
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Protocol, TypeVar

import msgspec
from msgspec import Struct

from taskwarden.database import Connection, Database
from taskwarden.engine import executions, upkeep
from taskwarden.engine.definitions import Definitions
from taskwarden.engine.layout import Layout, probe
from taskwarden.engine.searches import Key, Search
from taskwarden.inspection.preview import Previewer
from taskwarden.model.decisions import Snapshot
from taskwarden.model.errors import TaskwardenError
from taskwarden.model.people import Directory
from taskwarden.runtime.startup import connect
from taskwarden.site import Site
from taskwarden.store import directory, reading
from taskwarden.store import site as site_row

SECONDS = 10  # for each statement
PAGE, LARGEST_PAGE = 100, 1000
KEYS_AT_ONCE = 100_000  # an export finds this many rows with one scan, and then reads them page by page
MOST_CASES_OF_A_KEY = 100

Row = TypeVar("Row")


class NotFound(TaskwardenError):
    """Nothing has that id or key."""


class Page(Struct, Generic[Row], frozen=True):
    rows: list[Row]
    after: str | None  # asks for the next page; None on the last


@dataclass(frozen=True)
class View:
    """One read-only transaction."""

    site: Site
    connection: Connection
    access: upkeep.Access
    own_schema: reading.SchemaState
    directory: Directory  # empty until our schema is ready
    now: datetime
    definitions: Definitions

    @property
    def layout(self) -> Layout:
        return self.access.layout

    @property
    def migrated(self) -> bool:
        return self.own_schema == "ready"

    @property
    def shadow(self) -> bool:
        return self.site.settings.shadow

    def require(self, *tables: str) -> None:
        if set(tables) & set(self.access.denied):
            raise TaskwardenError(f"Our database role lacks rights; have an administrator run: {self.access.grant()}")

    async def go_by_key(self) -> None:
        await reading.go_by_key(self.connection)

    async def instances(self, key: str | None) -> list[str] | None:
        """The running instances of the cases that a business key or an id means."""
        if key is None:
            return None
        await self.go_by_key()
        cases = await executions.find_cases(self.connection, self.layout, key, MOST_CASES_OF_A_KEY)
        return await executions.instances_of(self.connection, self.layout, cases)


class Question(Protocol[Row]):
    """A list with its filters."""

    async def search(self, view: View) -> Search: ...

    async def rows(self, view: View, ids: list[str]) -> dict[str, Row]:
        """Those that are still there."""


class Inspector:
    """Keep one for as long as the database is open: it remembers the directory."""

    def __init__(self, site: Site, database: Database, layout: Layout, *, at_once: int = 2) -> None:
        self.site = site
        self.database = database
        self._layout = layout
        self._turns = asyncio.Semaphore(at_once)  # `explain` and the console's actions need the rest of the pool
        self._directory, self._directory_version = Directory(), -1
        self._previewer: Previewer | None = None
        self._definitions = Definitions(layout)

    @asynccontextmanager
    async def view(self, seconds: float = SECONDS) -> AsyncIterator[View]:
        async with self._turns, reading.read_only(self.database.pool, seconds) as connection:
            access = await upkeep.access(connection, self._layout)
            state = await reading.schema_state(connection)
            known = await self._read_directory(connection) if state == "ready" else Directory()
            view = View(self.site, connection, access, state, known, self.site.clock.now(), self._definitions)
            view.require(*upkeep.ESSENTIAL)
            yield view

    async def _read_directory(self, connection: Connection) -> Directory:
        await site_row.require_engine(connection, self.site.settings.engine.schema_name)
        version = (await site_row.read(connection)).directory_version
        if version != self._directory_version:
            self._directory, self._directory_version = await directory.read(connection), version
        return self._directory

    async def snapshot(self, view: View, ids: Collection[str]) -> Snapshot:
        """These tasks as the daemon would read them, for `preview.look_at_all`. It needs our schema."""
        if self._previewer is None or self._previewer.layout != view.layout:
            self._previewer = Previewer(self.site, view.layout)
        await view.go_by_key()
        return await self._previewer.read(view.connection, ids)

    async def page(self, question: Question[Row], after: str | None = None, limit: int = PAGE) -> Page[Row]:
        if not 1 <= limit <= LARGEST_PAGE:
            raise TaskwardenError(f"A page has from 1 to {LARGEST_PAGE:,} rows.")
        async with self.view() as view:
            keys = await (await question.search(view)).keys(view.connection, _key(after), limit + 1)
            rows = await _rows(view, question, keys[:limit])
        return Page(rows, _cursor(keys[limit - 1]) if len(keys) > limit else None)

    async def stream(self, question: Question[Row]) -> AsyncIterator[list[Row]]:
        """Every row, in the order of the pages. No transaction is open while the caller has its turn."""
        after = None
        while True:
            async with self.view() as view:
                keys = await (await question.search(view)).keys(view.connection, after, KEYS_AT_ONCE)
            for start in range(0, len(keys), LARGEST_PAGE):
                async with self.view() as view:
                    rows = await _rows(view, question, keys[start : start + LARGEST_PAGE])
                yield rows
            if len(keys) < KEYS_AT_ONCE:
                return
            after = keys[-1]


@asynccontextmanager
async def open_inspector(site: Site) -> AsyncIterator[Inspector]:
    async with connect(site, migrated=False) as database:
        async with reading.read_only(database.pool, SECONDS) as connection:
            layout = await probe(connection, site.settings.engine.schema_name, site.zone)
        yield Inspector(site, database, layout)


async def _rows(view: View, question: Question[Row], keys: list[Key]) -> list[Row]:
    await view.go_by_key()
    found = await question.rows(view, [key.id for key in keys])
    return [found[key.id] for key in keys if key.id in found]


def _cursor(key: Key) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(key)).decode()


def _key(cursor: str | None) -> Key | None:
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(cursor), type=Key) if cursor else None
    except ValueError:
        raise TaskwardenError("That is not a cursor that a page gave.") from None
