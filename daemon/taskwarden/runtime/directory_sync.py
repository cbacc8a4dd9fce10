"""Syncs the directory on one replica, and shows its age and its source's health on all."""

import asyncio
import math
from contextlib import suppress
from datetime import timedelta

import structlog
from prometheus_client import CollectorRegistry, Gauge

from taskwarden.database import DATABASE_ERRORS, Database, is_outage
from taskwarden.directory.sources import sync
from taskwarden.model.errors import TaskwardenError
from taskwarden.runtime.supervision import until_set
from taskwarden.site import Site
from taskwarden.store import directory
from taskwarden.store.leases import Lease

log = structlog.get_logger()

POLL = timedelta(seconds=10)
RETRY = timedelta(seconds=30)


class DirectorySync:
    def __init__(self, site: Site, database: Database, registry: CollectorRegistry) -> None:
        self._site = site
        self._database = database
        self._settings = site.settings.directory
        self._lease = Lease(database.pool, "directory", seconds=3 * POLL.total_seconds())
        self._due = site.clock.now()
        self._status = directory.Status(None, None)
        self._remarks: list[str] = []
        Gauge(
            "taskwarden_directory_age_seconds", "Time since the last good import or sync.", registry=registry
        ).set_function(self._age)
        Gauge(
            "taskwarden_directory_source_failing", "1 while the last sync has failed or was refused.", registry=registry
        ).set_function(lambda: float(self._settings.has_source and self._status.failure is not None))

    async def run(self, stop: asyncio.Event) -> None:
        await until_set(stop, self._loop(stop))  # a source may be hanging, and a sync is all or nothing
        if self._lease.held:
            with suppress(OSError, *DATABASE_ERRORS):
                async with asyncio.timeout(2):
                    await self._lease.release()

    async def step(self) -> None:
        """Sync if that is due and ours to do, and refresh the gauges. Await it before `run` to start up to date."""
        try:
            if self._settings.has_source and await self._lease.hold() and self._site.clock.now() >= self._due:
                await self._sync()
            self._status = await directory.status(self._database.pool)
        except (OSError, *DATABASE_ERRORS) as error:
            (log.debug if is_outage(error) else log.warning)("directory_sync_postponed", error=str(error))

    async def _loop(self, stop: asyncio.Event) -> None:
        while not stop.is_set():
            began = self._site.clock.now()
            await self.step()
            await self._site.clock.wait(began + min(POLL, self._settings.every), stop)

    async def _sync(self) -> None:
        began = self._site.clock.now()
        try:
            report = await sync(self._site, self._database)
        except Exception as error:
            if is_outage(error):
                raise
            await self._note(error)
            self._due = began + min(RETRY, self._settings.every)
            return
        self._due = began + self._settings.every
        if changes := {name: str(change) for name, change in report.changes.items() if change}:
            log.info("directory_changed", **changes)
        if self._status.failure:
            log.info("directory_source_recovered")
        for remark in report.remarks:
            if remark not in self._remarks:
                log.info("directory_remark", remark=remark)
        self._remarks = report.remarks

    async def _note(self, error: Exception) -> None:
        """Nothing that a source holds may stop the daemon."""
        if not isinstance(error, TaskwardenError):
            log.error("directory_source_failed", exc_info=error)
            await directory.note_failure(self._database.pool, f"The sync failed with {type(error).__name__}.")
        elif str(error) != self._status.failure:
            log.warning("directory_source_failed", error=str(error))

    def _age(self) -> float:
        confirmed = self._status.confirmed_at
        return (self._site.clock.now() - confirmed).total_seconds() if confirmed else math.nan
