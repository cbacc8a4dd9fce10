"""Feeds in each task that is not as we last saw it. This heals lost events, and replaces a broker if need be."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from itertools import islice

from taskwarden.database import Database
from taskwarden.engine.layout import Layout
from taskwarden.engine.offsets import Offsets, newest_tasks
from taskwarden.engine.tasks import is_running, revisions
from taskwarden.model.causes import Look
from taskwarden.model.decisions import BY_SWEEP
from taskwarden.runtime.backlog import BATCH, Backlog, Item
from taskwarden.runtime.supervision import first_error, through_outages
from taskwarden.site import Site
from taskwarden.store import differences, turns
from taskwarden.store.leases import Lease

LEASE_POLL_SECONDS = 1
FORGETTING_EVERY = timedelta(hours=1)  # it reads the record of every case


class Sweep:
    def __init__(self, site: Site, database: Database, layout: Layout, backlog: Backlog) -> None:
        self._site = site
        self._pool = database.pool
        self._layout = layout
        self._backlog = backlog
        self._every = site.settings.sweep.every
        # Two sweeps at once would only waste work.
        self._lease = Lease(database.pool, "shadow sweep" if site.settings.shadow else "sweep")
        self._taken_over = asyncio.Event()
        self._next_forgetting = site.clock.now()
        self.has_swept = False
        self._found_nothing = False  # last time, and so probably next time too
        self.found = 0

    @property
    def leads(self) -> bool:
        return self._lease.held

    async def run(self) -> None:
        try:
            with first_error():
                async with asyncio.TaskGroup() as group:
                    group.create_task(through_outages("sweep lease", self._keep_lease))
                    await through_outages("sweep", self._sweep_and_wait)
        finally:
            with suppress(Exception):  # it expires anyway
                await asyncio.wait_for(self._lease.release(), 1)

    async def _keep_lease(self) -> None:
        """The lease is short however rare the sweeps are, so that a replica that dies is soon replaced."""
        await asyncio.sleep(LEASE_POLL_SECONDS)
        was_ours = self._lease.held
        if await self._lease.hold() and not was_ours:
            self._taken_over.set()

    async def _sweep_and_wait(self) -> None:
        self._taken_over.clear()
        clock = self._site.clock
        due = clock.now() + self._every
        # The first sweep needs no lease: its holder may be this replica's own former self.
        if await self._lease.hold() or not self.has_swept:
            await self.once()
        await clock.wait(due, self._taken_over)

    async def once(self) -> int:
        """Returns how many tasks were looked at, once all of that is committed."""
        site, found, began = self._site, 0, self._site.clock.now()
        if not self.has_swept:
            await self._feed_those_from_the_future()
        sides = self._pool, revisions(self._layout), site.settings.shadow, site.fingerprint
        if not (self._found_nothing and await differences.all_alike(*sides)):
            async for task_ids in differences.changed_tasks(*sides):
                await self.feed(task_ids, BY_SWEEP)
                found += len(task_ids)
                self.found += len(task_ids)
        self._found_nothing = not found
        await differences.record_sweep(self._pool, site.settings.shadow, began)
        self.has_swept = True
        if began >= self._next_forgetting:
            await differences.forget_ended_cases(self._pool, is_running(self._layout, "case_id"))
            await turns.forget_unused(self._pool)
            self._next_forgetting = began + FORGETTING_EVERY
        return found

    async def count_loads_if_new(self) -> None:
        """A load counts the tasks that we have seen. So a first start sees all that people hold."""
        site = self._site
        if site.needs_workloads and not await differences.has_swept(self._pool, site.settings.shadow):
            held = revisions(self._layout, held_only=True)
            async for task_ids in differences.changed_tasks(self._pool, held, site.settings.shadow, site.fingerprint):
                await self.feed(task_ids, BY_SWEEP)

    async def _feed_those_from_the_future(self) -> None:
        """They would come last, and prove the zone wrong only after all the others had been handled under it."""
        now, zone = self._site.clock.now(), self._site.zone
        newest = await newest_tasks(self._pool, self._layout, now)
        await self.feed(
            (id_ for id_, stored in newest if not Offsets.of_task(id_, stored, None, now).fit(zone)), BY_SWEEP
        )

    async def feed(self, task_ids: Iterable[str], origin: str, *, background: bool = True) -> None:
        items = (Item(Look(task_id), origin) for task_id in task_ids)
        committed = []
        while portion := list(islice(items, BATCH)):
            committed.append(await self._backlog.put(portion, background=background))
        await asyncio.gather(*committed)
