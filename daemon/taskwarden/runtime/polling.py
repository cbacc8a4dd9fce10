"""Finds new tasks within a second while no listener brings events.

Each node of the engine stamps a task by its own clock, and before the commit. So a poll rereads all that is newer
than the newest task of some seconds ago. What is committed later than that is left to the sweep.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Collection
from datetime import datetime, timedelta

from taskwarden.database import Database
from taskwarden.engine.layout import Layout
from taskwarden.engine.new_tasks import created_after
from taskwarden.model.decisions import BY_POLL
from taskwarden.model.tasks import EARLIEST, to_wall_time
from taskwarden.runtime.backlog import ROOM
from taskwarden.runtime.supervision import through_outages
from taskwarden.runtime.sweep import Sweep
from taskwarden.site import Site
from taskwarden.store import watches

POLL_SECONDS = 0.5
OVERLAP = timedelta(seconds=10)


class Polling:
    def __init__(self, site: Site, database: Database, layout: Layout, sweep: Sweep) -> None:
        self._site = site
        self._database = database
        self._layout = layout
        self._sweep = sweep
        self._cursors: deque[tuple[datetime, datetime]] = deque()  # when, and the newest time of creation then
        self._last_found: Collection[str] = ()

    async def run(self, hears_events: Callable[[], bool]) -> None:
        async def poll_and_wait() -> None:
            if hears_events() or (self._sweep.has_swept and not self._sweep.leads):
                self._cursors.clear()
            else:
                before = self._last_found
                if await self.once() == ROOM and self._last_found != before:  # else they all fail, and can wait
                    return
            await asyncio.sleep(POLL_SECONDS)

        await through_outages("polling", poll_and_wait)

    async def once(self) -> int:
        """Returns how many tasks were looked at, once that is committed."""
        now, shadow = self._site.clock.now(), self._site.settings.shadow
        wall = to_wall_time(now, self._site.zone)
        async with self._database.keyed() as connection:
            after, is_unknown = self._window_start(now, wall), watches.is_unwatched("id", shadow)
            ids, newest = await created_after(connection, self._layout, after, wall, is_unknown, ROOM)
        newest = newest or EARLIEST
        if not self._cursors:
            self._cursors.append((now, newest - OVERLAP))
        if newest != self._cursors[-1][1] and len(ids) < ROOM:
            self._cursors.append((now, newest))
        self._last_found = ids
        await self._sweep.feed(ids, BY_POLL, background=False)
        return len(ids)

    def _window_start(self, now: datetime, wall: datetime) -> datetime | None:
        cursors = self._cursors
        if not cursors:
            return None
        if not self._sweep.has_swept:  # the first sweep takes the older ones, in their order
            return cursors[0][1] + OVERLAP
        while len(cursors) > 1 and cursors[1][0] <= now - OVERLAP:
            cursors.popleft()
        return min(cursors[0][1], wall - OVERLAP)  # the clocks may have gone back
