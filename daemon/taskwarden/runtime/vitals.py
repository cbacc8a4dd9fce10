"""Judges whether the loops make progress, for /healthz and systemd's watchdog.

A loop is hung only if it stands still while the database takes new connections. No restart mends an outage, and a
database that has frozen keeps a loop waiting with no error to show for it.
"""

import asyncio
import time

import structlog

from taskwarden.database import DATABASE_ERRORS, open_database
from taskwarden.model.errors import TaskwardenError
from taskwarden.runtime.chains import MOST_LOSSES
from taskwarden.runtime.pipeline import Pipeline
from taskwarden.runtime.timers import Timers
from taskwarden.site import Site

CHECK_SECONDS = 5.0
PATIENCE_SECONDS = 150.0  # longer than any statement may take

log = structlog.get_logger()


class Vitals:
    def __init__(self, site: Site, pipeline: Pipeline, timers: Timers) -> None:
        self.trouble: str | None = None
        self._site = site
        self._pipeline = pipeline
        self._timers = timers
        self._busy_at = self._outage_at = 0.0

    async def run(self) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            trouble = await self._judge()
            if trouble and not self.trouble:
                log.error("loop_hung", cause=trouble)
            self.trouble = trouble

    async def _judge(self) -> str | None:
        now = time.monotonic()
        if (turned_at := self._pipeline.turned_at) is not None:
            self._busy_at = now  # the timers may be waiting for it
        moved_at = {"timers": max(self._timers.turned_at, self._busy_at), "pipeline": turned_at or now}
        name = min(moved_at, key=moved_at.__getitem__)
        if now - moved_at[name] < CHECK_SECONDS:
            return None
        if not await self._database_answers():
            self._outage_at = time.monotonic()
        patience = PATIENCE_SECONDS + MOST_LOSSES * self._site.longest_limit
        if now - max(moved_at[name], self._outage_at) < patience:
            return None
        return f"the loop {name} has stood still for {now - moved_at[name]:.0f} s, although the database answers"

    async def _database_answers(self) -> bool:
        """On a new connection, as those of the pools may be what hangs."""
        try:
            async with (
                asyncio.timeout(CHECK_SECONDS),
                open_database(self._site.settings.database.url.get_secret_value()),
            ):
                return True
        except (TaskwardenError, OSError, *DATABASE_ERRORS):
            return False
