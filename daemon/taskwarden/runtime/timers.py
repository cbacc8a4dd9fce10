"""Feeds in the tasks whose `wake_at` has come.

Nothing is claimed, so no timer can stay locked: a timer is spent by the write that its look leads to, and
a second look at it finds nothing to do. Memory does not grow with the number armed.
"""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime

import structlog

from taskwarden.database import Database
from taskwarden.model.causes import Look
from taskwarden.model.decisions import BY_TIMER
from taskwarden.runtime.backlog import BATCH, Backlog, Item
from taskwarden.runtime.pipeline import Step
from taskwarden.runtime.supervision import through_outages
from taskwarden.runtime.zone_guard import ZoneGuard
from taskwarden.site import Site
from taskwarden.store import site as site_row
from taskwarden.store import timezone, watches

AT_ONCE = 60 * BATCH  # the pipeline runs dry between portions
POLL_SECONDS = 1.0  # for timers that another process armed
_NEVER = datetime.max.replace(tzinfo=UTC)

log = structlog.get_logger()


class Timers:
    def __init__(self, site: Site, database: Database, backlog: Backlog, guard: ZoneGuard) -> None:
        self._guard = guard
        self._site = site
        self._database = database
        self._backlog = backlog
        self._alarm = asyncio.Event()
        self._next = _NEVER
        self._on_time = True
        self.may_fire = True
        self.turned_at = time.monotonic()  # every second or so, unless the loop waits for the pipeline

    def notice(self, step: Step) -> None:
        """Wake if the batch has armed a timer that comes before the one that we wait for."""
        if self._alarm.is_set():
            return
        armed = (watch.wake_at for watch in step.decision.watches.values() if watch and watch.wake_at)
        if step.woke_others or min(armed, default=_NEVER) < self._next:
            self._alarm.set()

    async def run(self) -> None:
        await through_outages("timers", self._fire_or_wait)

    async def _fire_or_wait(self) -> None:
        self.turned_at = time.monotonic()
        self._alarm.clear()
        self._next = _NEVER
        if (upcoming := await self.fire_due()) is not None:
            self._next = upcoming
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._site.clock.wait(upcoming, self._alarm)

    async def fire_due(self) -> datetime | None:
        """Fire one portion and wait for its commit; or, if none is due, say when the next one is."""
        clock = self._site.clock
        async with self._database.keyed() as connection:
            row = await site_row.read(connection)
            self._judge_clock(row.now)
            self.may_fire = self._guard.trusts(row) and self._on_time
            if not self._on_time:
                return _NEVER
            now, moment = clock.now(), time.monotonic()
            timers = await watches.next_timers(connection, self._site.settings.shadow, AT_ONCE, now)
        if not timers or timers[0][1] > now:
            return timers[0][1] if timers else _NEVER
        items = [Item(Look(task_id), BY_TIMER, since=moment - (now - due).total_seconds()) for task_id, due in timers]
        committed = [await self._backlog.put(items[n : n + BATCH]) for n in range(0, len(items), BATCH)]
        await asyncio.gather(*committed)
        if not self.may_fire:  # a wrong zone holds deadlines, but busy and waiting tasks still get their looks
            ids = [task_id for task_id, _ in timers]
            await timezone.put_off(self._database.pool, self._site.settings.shadow, ids, now)
        return None

    def _judge_clock(self, database_now: datetime) -> None:
        agrees = self._site.clock.agrees_with(database_now)
        if self._on_time and not agrees:
            log.error("clock_skewed", ours=self._site.clock.now().isoformat(), database=database_now.isoformat())
        self._on_time = agrees
