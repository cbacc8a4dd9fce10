"""All the loops of a running daemon."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog

from taskwarden.database import DATABASE_ERRORS
from taskwarden.model.decisions import BY_RESTART
from taskwarden.runtime.directory_sync import DirectorySync
from taskwarden.runtime.metrics import Metrics
from taskwarden.runtime.outbox import Outbox
from taskwarden.runtime.pipeline import Step
from taskwarden.runtime.retention import Retention
from taskwarden.runtime.stalls import StallWatch
from taskwarden.runtime.supervision import Supervisor, supervised
from taskwarden.runtime.vitals import Vitals
from taskwarden.runtime.worker import Worker, open_worker
from taskwarden.site import Site
from taskwarden.store import dead_letters

STOP_SECONDS = 10  # what is not committed by then is not acknowledged, and so comes again

log = structlog.get_logger()


class Daemon:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.site = site = worker.site
        self.intakes = {name: worker.intake() for name in site.listeners}
        self.metrics = Metrics(worker, self.intakes)
        self.outbox = Outbox(site, worker.database, worker.layout, self.metrics.registry, worker)
        self._directory = DirectorySync(site, worker.database, self.metrics.registry)
        self.vitals = Vitals(site, worker.pipeline, worker.timers)
        self._stop = asyncio.Event()
        self._feeding: list[asyncio.Task[None]] = []
        self._finishing: list[asyncio.Task[None]] = []
        worker.pipeline.observers += [worker.timers.notice, self.metrics.observe, self._after_commit]

    async def start(self, tasks: Supervisor) -> None:
        worker = self.worker
        await self._directory.step()  # or the first tasks would be given out before it, and its turns, are known
        failed_before = await dead_letters.tasks_to_try_again(worker.database.pool, self.site.settings.shadow)
        await worker.polling.once()  # before the first sweep reads, so that no task falls between the two
        self._feeding = [
            tasks.start("vitals", self.vitals.run()),
            tasks.start("timers", worker.timers.run()),
            tasks.start("polling", worker.polling.run(self._hears_events)),
            tasks.start("sweep", worker.sweep.run()),
            tasks.start("retention", Retention(self.site, worker.database).run()),
            tasks.start("stalls", StallWatch(worker.database.pool).run()),
            tasks.start("dead letters", worker.sweep.feed(failed_before, BY_RESTART)),
        ]
        self._finishing = [
            tasks.start("outbox", self.outbox.run(self._stop)),
            tasks.start("directory", self._directory.run(self._stop)),
            *(
                tasks.start(f"listener {name}", listener.listen(self.intakes[name], self._stop))
                for name, listener in self.site.listeners.items()
            ),
        ]

    async def stop(self) -> None:
        self._stop.set()
        for task in self._feeding:
            task.cancel()
        _, late = await asyncio.wait([*self._feeding, *self._finishing], timeout=STOP_SECONDS)
        if late:
            log.warning("stopped_unfinished", loops=sorted(task.get_name() for task in late))

    async def not_ready_because(self) -> str | None:
        """A broker that is down is no reason: the sweep stands in for it."""
        if self._stop.is_set():
            return "stopping"
        try:
            await asyncio.wait_for(self.worker.database.pool.execute("select 'ready'"), 2)
        except (OSError, *DATABASE_ERRORS):
            return "the database does not answer"
        return None if self.worker.pipeline.down_since is None else "the database refuses our work"

    def _hears_events(self) -> bool:
        return any(intake.connected for intake in self.intakes.values())

    def _after_commit(self, step: Step) -> None:
        if step.decision.tripped:
            log.error("hourly_limit_reached", limit=self.site.settings.brake.takings_per_hour, lifted_by="resume")
        if step.decision.deliveries:
            self.outbox.wake()


@asynccontextmanager
async def open_daemon(site: Site) -> AsyncIterator[Daemon]:
    """If a loop fails, the block is cancelled and the loop's error is raised."""
    async with open_worker(site, lasting=True) as worker, supervised() as tasks:
        daemon = Daemon(worker)
        await daemon.start(tasks)
        yield daemon
        await daemon.stop()
