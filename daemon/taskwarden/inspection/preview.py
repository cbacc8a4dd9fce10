"""What would happen to tasks: the daemon's own reader and `decide`, with nothing written."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import cast

from taskwarden.database import Connection, Database
from taskwarden.engine.layout import Layout
from taskwarden.model.decisions import Decision, Snapshot
from taskwarden.runtime.decider import looks, preview
from taskwarden.runtime.reader import Reader
from taskwarden.runtime.zone_guard import ZoneGuard
from taskwarden.site import Site
from taskwarden.store import site as site_row


class Previewer:
    """Stands in for the database, so that the reader uses our transaction and no connection of allocation's."""

    _connection: Connection

    def __init__(self, site: Site, layout: Layout) -> None:
        self.layout = layout
        self._site = site
        self._reading = asyncio.Lock()
        database = cast(Database, self)
        self._reader = Reader(site, database, layout, {}, ZoneGuard(site, database), measuring=False)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Connection]:
        yield self._connection

    async def read(self, connection: Connection, ids: Collection[str]) -> Snapshot:
        async with self._reading:
            self._connection = connection
            _, snapshot = await self._reader.read(looks(ids), {})
        snapshot.live_since = await site_row.live_since(connection, self._site.settings.shadow)
        return snapshot


async def look_at_all(site: Site, snapshot: Snapshot) -> Decision:
    """What a look at each task would do. The snapshot's watches become what that would leave."""
    oldest_first = sorted(snapshot.tasks.values(), key=lambda task: (task.created, task.id))
    return await preview(site, snapshot, looks(task.id for task in oldest_first))
