"""Sends one channel's entries, in rounds: read some, send them outside any transaction, record what happened.

Only the replica that holds the channel's lease sends. A round has at most one entry of a task, and the next
round begins once this one is on record: so a task's entries go in order, one at a time. A round starts
nothing after its first second, so a crash repeats little.
"""

import asyncio
import time
from collections.abc import Iterator
from datetime import datetime, timedelta

import structlog

from taskwarden.database import Pool
from taskwarden.engine.tasks import TaskReader
from taskwarden.model.channels import Channel, ChannelSettings, NoAddress
from taskwarden.model.errors import Unavailable
from taskwarden.model.failures import Failure
from taskwarden.model.notices import Receipt
from taskwarden.runtime.outbox.meters import Meters
from taskwarden.runtime.outbox.pace import Pace
from taskwarden.runtime.outbox.sorting import Parcel, Sorter
from taskwarden.site import Site
from taskwarden.store import outbox, outbox_digests, outbox_letters
from taskwarden.store.leases import Lease

ROUND = timedelta(seconds=1)
ENTRIES_A_ROUND = 200
DIGESTS_A_ROUND = 10
LARGEST_DIGEST = 500
USUAL_GATHERING = timedelta(hours=1)  # for a notice that asks for a digest, on a channel that has none of its own
PROBE_EVERY = timedelta(seconds=1)  # a service that is down gets one message this often, not the whole backlog

log = structlog.get_logger()


class Courier:
    def __init__(self, channel: Channel, site: Site, pool: Pool, tasks: TaskReader, meters: Meters) -> None:
        self.channel = channel
        self.lease = Lease(pool, outbox.LEASE + channel.name)
        self.alarm = asyncio.Event()
        self.paused = False
        self._settings: ChannelSettings = channel.settings
        self._site = site
        self._pool = pool
        self._meters = meters
        self._sorter = Sorter(channel, tasks)
        self._pace = Pace(channel.name, self._settings)
        self._has_begun = False
        self._down = False
        self._rests_until: datetime | None = None
        # Kept through an outage of the database, so that what has been sent is not sent again.
        self._receipts: dict[int, Receipt] = {}
        self._setbacks: list[outbox.Setback] = []
        self._tried: dict[int, bool] = {}  # whether each failed

    @property
    def resumes(self) -> datetime | None:
        """When what holds it back now will be over, if that is known."""
        now = self._site.clock.now()
        return max((at for at in (self._rests_until, self._pace.reopens) if at and at > now), default=None)

    async def round(self, stop: asyncio.Event) -> bool:
        """Whether there may be more to do at once."""
        await self.record()
        now = self._site.clock.now()
        if not self.lease.held or self.resumes or self.paused:
            return False
        if not self._has_begun:
            await outbox_letters.resume(self._pool, self.channel.name, now)
            self._has_begun = True
        parcels = await self._collect(now)
        if parcels is None:
            return False
        queue = self._while_sensible(parcels, stop)
        async with asyncio.TaskGroup() as senders:
            for _ in range(min(self._settings.concurrency, len(parcels))):
                senders.create_task(self._send_from(queue))
        self._take_stock()
        await self.record()
        return True

    async def record(self) -> None:
        if not (self._receipts or self._setbacks or self._tried):
            return
        now = self._site.clock.now()
        async with outbox.session(self._pool) as connection:
            await outbox.finish(connection, self._receipts, now)
            await outbox.put_back(connection, self._setbacks, now)
            await self._pace.settle(connection, self._tried, now)
        self._receipts, self._setbacks, self._tried = {}, [], {}

    async def _collect(self, now: datetime) -> list[Parcel] | None:
        """None if nothing is due."""
        name, gathers_for, quiet = self.channel.name, self._settings.gathers_for, self._is_quiet(now)
        only = ["call"] if quiet else ["call", "digest"] if gathers_for else None
        wanted = 1 if self._down else DIGESTS_A_ROUND if gathers_for else ENTRIES_A_ROUND
        async with outbox.session(self._pool) as connection:
            if not quiet:
                by_person = self.channel.audience != "group"
                most = None if self._sorter.totals_only else LARGEST_DIGEST
                ripe_at = now - (gathers_for or USUAL_GATHERING)
                await outbox_digests.gather(
                    connection, name, ripe_at, now, by_person=by_person, most=most, all_kinds=bool(gathers_for)
                )
            room = await self._pace.room(connection, now, wanted)
            entries = await outbox.due(connection, name, now, room, only=only, but_for=self._pace.sated(now))
            if not entries:
                return None
            parcels, unsent = await self._sorter.sort(connection, entries)
            await outbox.finish(connection, unsent, now)
            done_by = now + ROUND + self._settings.timeout
            admitted = await self._pace.admit(connection, [parcel.entry for parcel in parcels], now, done_by)
        for receipt in unsent.values():
            self._meters.count(name, receipt)
        going = {entry.seq for entry in admitted}
        return [parcel for parcel in parcels if parcel.entry.seq in going]

    def _is_quiet(self, now: datetime) -> bool:
        hours, calendar = self._settings.quiet_hours, self._settings.calendar
        if hours and hours.cover(now.astimezone(self._site.zone).time()):
            return True
        return calendar is not None and self._site.calendars[calendar].next_open(now) > now

    def _while_sensible(self, parcels: list[Parcel], stop: asyncio.Event) -> Iterator[Parcel]:
        ends = time.monotonic() + ROUND.total_seconds()
        for parcel in parcels:
            if stop.is_set() or not self.lease.held or time.monotonic() > ends or self._refusals():
                return
            yield parcel

    async def _send_from(self, queue: Iterator[Parcel]) -> None:
        for parcel in queue:
            seq = parcel.entry.seq
            try:
                await self._send(parcel)
            except NoAddress:
                self._receipts[seq] = "no_address"
            except Exception as error:
                self._fail(parcel, error)
                continue
            else:
                self._receipts[seq], self._tried[seq] = "sent", False
            self._meters.count(self.channel.name, self._receipts[seq])

    async def _send(self, parcel: Parcel) -> None:
        message = self._sorter.message(parcel)
        seconds = self._settings.timeout.total_seconds()
        self._tried[parcel.entry.seq] = True
        try:
            async with asyncio.timeout(seconds):
                await self.channel.send(message)
        except TimeoutError:
            raise Unavailable(f"The channel {self.channel.name} did not answer in {seconds:g} s.") from None

    def _fail(self, parcel: Parcel, error: Exception) -> outbox.Setback:
        now, entry = self._site.clock.now(), parcel.entry
        failure = Failure.of(error, now, entry.failure)
        verdict = self._site.on_failure.judge(failure, now)
        self._setbacks.append(outbox.Setback(entry, failure, verdict))
        self._meters.failures.labels(self.channel.name).inc()
        if verdict.dead:
            log.error("delivery_dead", channel=self.channel.name, task=entry.task_id, id=entry.id, cause=failure.cause)
        return self._setbacks[-1]

    def _refusals(self) -> list[outbox.Setback]:
        return [setback for setback in self._setbacks if setback.failure.kind == "unavailable"]

    def _take_stock(self) -> None:
        """One entry that fails among others that go says nothing about the service."""
        now, refusals, name = self._site.clock.now(), self._refusals(), self.channel.name
        if "sent" in self._receipts.values():
            if self._down:
                log.info("channel_up", channel=name)
            self._down = False
        elif refusals:
            if not self._down:
                log.warning("channel_down", channel=name, cause=refusals[0].failure.cause)
            self._down, self._rests_until = True, now + PROBE_EVERY
        self._meters.up.labels(name).set(not self._down)
        if asked := [verdict.retry_at for _, failure, verdict in refusals if failure.retry_after and verdict.retry_at]:
            self._rests_until = max(asked)
