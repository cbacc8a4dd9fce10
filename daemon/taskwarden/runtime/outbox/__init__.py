"""Sends notices and calls after their commit: each at least once, always under the same id.

Every channel has a courier of its own, so one that is down or hangs delays no other.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import structlog
from prometheus_client import CollectorRegistry

from taskwarden.database import DATABASE_ERRORS, OUTAGES, Database, is_outage
from taskwarden.engine.layout import Layout
from taskwarden.engine.tasks import TaskReader
from taskwarden.model.brake import ALL, NOTIFY
from taskwarden.model.errands import CHANNEL
from taskwarden.model.failures import cause_of
from taskwarden.runtime.backlog import BATCH
from taskwarden.runtime.outbox.courier import Courier
from taskwarden.runtime.outbox.meters import Meters
from taskwarden.runtime.supervision import set_within
from taskwarden.runtime.worker import Worker
from taskwarden.site import Site
from taskwarden.store import brake, outbox, outbox_letters

POLL = 1.0  # seconds
GIVE_WAY = 1.0
SURVEY_EVERY = 5.0
GRACE = 5.0  # for sends that are under way at a stop
STRAY_AFTER = timedelta(minutes=1)  # a replica that knows the channel may be starting

log = structlog.get_logger()


class Outbox:
    def __init__(
        self, site: Site, database: Database, layout: Layout, registry: CollectorRegistry, worker: Worker | None = None
    ) -> None:
        """Errands to the engine are carried only with a worker, which settles them."""
        self._site = site
        self._pool = database.pool
        self._backlog = worker.pipeline.backlog if worker else ()
        self._meters = Meters(registry, [*site.channels, *([CHANNEL] if site.sends_errands else [])])
        tasks = TaskReader(layout)
        channels = () if site.settings.shadow else site.channels.values()
        self._couriers = [Courier(channel, site, self._pool, tasks, self._meters) for channel in channels]
        if worker and site.sends_errands and (rest := site.settings.engine.rest):
            from taskwarden.runtime.outbox.engine_courier import EngineCourier  # it brings an HTTP client

            self._couriers.append(EngineCourier(worker, rest, self._meters))

    def wake(self) -> None:
        for courier in self._couriers:
            courier.alarm.set()

    async def run(self, stop: asyncio.Event) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                loops = [group.create_task(self._serve(courier, stop)) for courier in self._couriers]
                chores = [
                    group.create_task(_every(POLL, self._poll)),
                    group.create_task(_every(SURVEY_EVERY, self.survey)),
                ]
                await stop.wait()
                self.wake()
                if loops:
                    await asyncio.wait(loops, timeout=GRACE)
                for task in (*loops, *chores):
                    task.cancel()
        finally:
            await self.close()

    async def flush(self) -> None:
        """Without `run`: send all that can go now, on the channels that no other process serves. Then `close`."""

        async def empty(courier: Courier) -> None:
            while await courier.lease.hold() and await courier.round(asyncio.Event()):
                pass

        await self._heed_brake()
        await asyncio.gather(*map(empty, self._couriers))

    async def close(self) -> None:
        async def dismiss(courier: Courier) -> None:
            with _riding_out_faults():
                async with asyncio.timeout(2):
                    await courier.record()
                    await courier.lease.release()
            with suppress(TimeoutError):
                await asyncio.wait_for(courier.channel.close(), 2)

        await asyncio.gather(*map(dismiss, self._couriers))

    async def survey(self) -> None:
        """Measure what waits, and put on show what no channel will take."""
        backlog, now = await outbox.backlog(self._pool), self._site.clock.now()
        self._meters.show(backlog, now)
        for channel, (_, oldest) in backlog.items():
            is_known = channel in self._site.channels or channel == CHANNEL  # errands are settled with their tasks
            if not is_known and now - oldest >= STRAY_AFTER and not self._site.settings.shadow:
                await outbox_letters.show_strays(self._pool, channel, now)

    async def _poll(self) -> None:
        await self._heed_brake()
        for courier in self._couriers:
            if await courier.lease.hold():
                courier.alarm.set()

    async def _heed_brake(self) -> None:
        if self._couriers:
            paused = await brake.names(self._pool, self._site.settings.shadow)
            for courier in self._couriers:
                # A call to the engine meets the brake at its last look, which lets an operator's order pass.
                courier.paused = courier.channel.name != CHANNEL and not paused.isdisjoint((ALL, NOTIFY))

    async def _give_way(self, stop: asyncio.Event) -> None:
        """In a storm, moving the tasks comes before telling of it. A round a second still goes out."""
        until = time.monotonic() + GIVE_WAY
        while len(self._backlog) >= BATCH and time.monotonic() < until and not await set_within(stop, 0.1):
            pass

    async def _serve(self, courier: Courier, stop: asyncio.Event) -> None:
        while not stop.is_set():
            if courier.channel.name != CHANNEL:
                await self._give_way(stop)
            courier.alarm.clear()
            with _riding_out_faults():
                if await courier.round(stop):
                    continue
            resumes = courier.resumes
            await (self._site.clock.wait(resumes, courier.alarm) if resumes else courier.alarm.wait())


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        with _riding_out_faults():
            await chore()
        await asyncio.sleep(seconds)


@contextmanager
def _riding_out_faults() -> Iterator[None]:
    """The next poll tries again, and no attempt is spent."""
    try:
        yield
    except (*OUTAGES, *DATABASE_ERRORS) as error:
        (log.debug if is_outage(error) else log.error)("outbox_interrupted", cause=cause_of(error))
