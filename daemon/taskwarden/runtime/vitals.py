"""Judges whether the loops make progress, for /healthz and systemd's watchdog.

A loop is hung only if it stands still while the database takes new connections. No restart mends an outage, and a
database that has frozen keeps a loop waiting with no error to show for it.
"""

import asyncio
import time
import types
from collections.abc import Callable, Coroutine, Generator
from typing import Any

import structlog

from taskwarden.database import DATABASE_ERRORS, open_database
from taskwarden.model.errors import TaskwardenError
from taskwarden.runtime.chains import MOST_LOSSES
from taskwarden.runtime.pipeline import Pipeline
from taskwarden.site import Site

CHECK_SECONDS = 5.0
PATIENCE_SECONDS = 150.0  # longer than any statement may take

log = structlog.get_logger()


class Vitals:
    def __init__(self, site: Site, pipeline: Pipeline) -> None:
        self.trouble: str | None = None
        self._site = site
        self._pipeline = pipeline
        self._woke_at: dict[str, float] = {}
        self._outage_at = 0.0

    async def watch(self, name: str, loop: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run a loop that wakes every second or so, unless it is waiting for the pipeline."""
        await _with_each_wake(loop(), lambda: self._woke_at.update({name: time.monotonic()}))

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
            self._woke_at = dict.fromkeys(self._woke_at, now)
        moved_at = self._woke_at | {"pipeline": turned_at or now}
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


@types.coroutine
def _with_each_wake(loop: Coroutine[Any, Any, None], note: Callable[[], None]) -> Generator[Any, Any, None]:
    """As `await loop`, with a call each time that it goes on."""
    error: BaseException | None = None
    while True:
        note()
        try:
            awaited = loop.send(None) if error is None else loop.throw(error)
        except StopIteration:
            return
        try:
            error = yield awaited
        except BaseException as thrown:
            error = thrown
