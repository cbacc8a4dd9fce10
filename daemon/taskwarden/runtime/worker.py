"""A running pipeline, with the ways of feeding it. The daemon and the commands that write each have one."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from datetime import datetime

from taskwarden.database import Database
from taskwarden.engine.layout import Layout
from taskwarden.model.causes import Cause, Look
from taskwarden.model.decisions import Arrival, Decision, Snapshot
from taskwarden.runtime.backlog import Item
from taskwarden.runtime.decider import end_previews, preview
from taskwarden.runtime.intake import MessageIntake
from taskwarden.runtime.pipeline import Pipeline
from taskwarden.runtime.polling import Polling
from taskwarden.runtime.reader import Reader
from taskwarden.runtime.startup import checked_layout, connect
from taskwarden.runtime.supervision import supervised
from taskwarden.runtime.sweep import Sweep
from taskwarden.runtime.timers import Timers
from taskwarden.runtime.writer import Writer
from taskwarden.runtime.zone_guard import ZoneGuard
from taskwarden.site import Site
from taskwarden.store.site import go_live

COMMAND_PATIENCE = 30  # seconds of an outage after which a command gives up


class Worker:
    def __init__(self, site: Site, database: Database, layout: Layout, live_since: Mapping[str, datetime]) -> None:
        self.site = site
        self.database = database
        self.layout = layout
        self._live_since = live_since
        writer = Writer(database, layout, site.settings.shadow)
        self._guard = ZoneGuard(site, database)
        self.pipeline = Pipeline(site, database, self._reader(measuring=True), writer)
        self.timers = Timers(site, database, self.pipeline.backlog, self._guard)
        self.sweep = Sweep(site, database, layout, self.pipeline.backlog)
        self.polling = Polling(site, database, layout, self.sweep)
        self._lone_reader = self._reader()
        self._lone_read = asyncio.Lock()

    def _reader(self, *, measuring: bool = False) -> Reader:
        return Reader(self.site, self.database, self.layout, self._live_since, self._guard, measuring=measuring)

    def intake(self) -> MessageIntake:
        return MessageIntake(self.pipeline.backlog, self.site.settings.shadow)

    async def handle(self, causes: Sequence[Cause], origin: str) -> list[Decision]:
        """The decisions of the batches that they were part of, once committed."""
        items = [Item(cause, origin, since=time.monotonic()) for cause in causes]
        return await (await self.pipeline.backlog.put(items, keep_decisions=True))

    async def read(self, task_id: str) -> Snapshot:
        """One task as a look would find it now."""
        async with self._lone_read:
            try:
                return (await self._lone_reader.read([Arrival(Look(task_id), "read")], {}))[1]
            except Exception:
                self._lone_reader.forget()
                raise

    async def preview(self, causes: Sequence[Cause]) -> Decision:
        """What `handle` would write."""
        arrivals = [Arrival(cause, "preview") for cause in causes]
        _, snapshot = await self._reader().read(arrivals, {})
        return await preview(self.site, snapshot, arrivals)

    def close(self) -> None:
        self.pipeline.decider.close()
        end_previews(self.site)


@asynccontextmanager
async def open_worker(site: Site, *, lasting: bool = False) -> AsyncIterator[Worker]:
    """A lasting worker waits out any outage, and its settings become the site's live ones."""
    async with connect(site, migrated=False) as database:
        layout = await checked_layout(site, database)
        shadow, now = site.settings.shadow, site.clock.now()
        live_since = await go_live(database.pool, shadow, site.rule_keys(), now, forget_others=lasting)
        with closing(Worker(site, database, layout, live_since)) as worker:
            if child := worker.pipeline.decider.child:
                await child.start()
            async with supervised() as tasks:
                tasks.start("pipeline", worker.pipeline.run(None if lasting else COMMAND_PATIENCE))
                await worker.sweep.count_loads_if_new()
                yield worker
