"""The one path of every event, timer and order: gather, read, decide, write, acknowledge.

The next batch is read and decided while one is being written. It is decided as if that write had
succeeded, and is thrown away if it did not. In a flood its write also begins meanwhile, on a second connection,
and commits only after the first. Nothing is acknowledged before its commit.
"""

import asyncio
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import chain

import structlog

from taskwarden.database import CONTENTION, Database, is_outage, is_table_locked
from taskwarden.model.decisions import Decision
from taskwarden.model.errors import TaskwardenError, Unavailable
from taskwarden.model.failures import cause_of
from taskwarden.model.queues import precedence
from taskwarden.runtime.backlog import Backlog, Batch
from taskwarden.runtime.decide import tasks_of
from taskwarden.runtime.decider import Decider
from taskwarden.runtime.reader import Reader
from taskwarden.runtime.supervision import first_error
from taskwarden.runtime.writer import Conflict, Stale, Stamps, Writer
from taskwarden.site import Site
from taskwarden.store import site as site_row

DECIDING_BUDGET = 0.25  # seconds; slow handlers make batches smaller, not snapshots older
CONFLICTS_BEFORE_HALVING = 3
CLEAN_BEFORE_OVERLAPPING = 2  # writes in a row; an overlapping write that fails has written rows in vain
FIRST_RESERVATION, LONGEST_RESERVATION = 1.0, 16.0
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 2.0

log = structlog.get_logger()


@dataclass(slots=True)
class Step:
    """A batch that has been decided."""

    batch: Batch
    decision: Decision
    watched: Collection[str]
    stamps: Stamps
    rest: Batch | None = None  # what there was no time to decide
    woke_others: bool = False


class Pipeline:
    def __init__(self, site: Site, database: Database, reader: Reader, writer: Writer) -> None:
        self.backlog = Backlog()
        self.decider = Decider(site)
        self.observers: list[Callable[[Step], None]] = []  # called after each commit
        self.down_since: float | None = None
        self.turned_at: float | None = None  # when the loop last went round; None while it has no work
        self._site = site
        self._database = database
        self._reader = reader
        self._writer = writer
        self._reservation: int | None = None
        self._reservation_seconds = FIRST_RESERVATION
        self._must_reserve = False
        self._clean_writes = 0

    async def run(self, patience: float | None = None) -> None:
        """Until cancelled, or until the database has been down for `patience` seconds."""
        with first_error():
            async with asyncio.TaskGroup() as tasks:
                await self._run(tasks, patience)

    async def _run(self, tasks: asyncio.TaskGroup, patience: float | None) -> None:
        ahead: Step | None = None
        writing: asyncio.Task[Exception | None] | None = None
        while True:
            batch = self.backlog.take()
            self.turned_at = time.monotonic() if batch or writing else None
            if batch is None and not (writing and writing.done()):
                await self.backlog.arrived.wait()
                continue
            prepared = batch and await self._prepare(batch, ahead)
            early = None
            if isinstance(prepared, Step) and ahead and writing and self._may_overlap(ahead, writing, prepared):
                prepared.stamps = prepared.stamps._replace(before=ahead.stamps.base)
                early = tasks.create_task(self._commit(prepared))
            if ahead and writing and (error := await writing):
                if early and isinstance(prepared, Step) and await early is None:  # only the reply was lost
                    batch = prepared.rest
                self.backlog.put_back([batch] if batch else [])
                batch, prepared = ahead.batch, error
            ahead = writing = None
            if isinstance(prepared, Step):
                ahead, writing = prepared, early or tasks.create_task(self._commit(prepared))
                self.backlog.put_back([ahead.rest] if ahead.rest else [])
                await asyncio.sleep(0)  # let the write leave before the next read is prepared
            elif batch and prepared:
                await self._recover(batch, prepared, patience)

    def _may_overlap(self, ahead: Step, writing: asyncio.Task[Exception | None], step: Step) -> bool:
        if writing.done() or self._clean_writes < CLEAN_BEFORE_OVERLAPPING or step.stamps.base != ahead.stamps.new:
            return False
        return self._writer.can_overlap(ahead.decision, step.decision)

    async def _prepare(self, batch: Batch, ahead: Step | None) -> Step | Exception:
        try:
            if self._must_reserve:
                await self._reserve()
            arrivals = [item for item in batch.items if item.letter is None]
            row, snapshot = await self._reader.read(arrivals, batch.troubles)
        except CONTENTION as error:  # someone has locked a whole table, which is no task's fault
            return ConnectionError(str(error))
        except Exception as error:
            return error
        batch.timer_tasks = list(chain(*snapshot.under.values()))
        batch.queue_heads, batch.tasks = snapshot.queue_heads, snapshot.tasks
        base = row.stamp
        if ahead and base == ahead.stamps.base:
            snapshot.apply(ahead.decision)
            base = ahead.stamps.new
        elif row.reserved and base != self._reservation:
            return Stale()
        try:
            decision = await self.decider.decide(self._site, snapshot, arrivals, DECIDING_BUDGET)
        except TaskwardenError as error:
            return error
        decision.letters.update((item.letter.id, item.letter) for item in batch.items if item.letter)
        writes = not decision.is_empty or base == self._reservation
        step = Step(batch, decision, snapshot.watches, Stamps(base, site_row.new_stamp() if writes else base))
        if decision.undecided:
            late = [not decision.undecided.isdisjoint(tasks_of(item.cause, snapshot)) for item in batch.items]
            step.rest = Batch([item for item, left in zip(batch.items, late, strict=True) if left], batch.troubles)
            step.batch = replace(batch, items=[item for item, left in zip(batch.items, late, strict=True) if not left])
        return step

    async def _commit(self, step: Step) -> Exception | None:
        try:
            if step.stamps.new != step.stamps.base:
                step.woke_others = await self._writer.write(step.decision, step.watched, step.stamps)
                self._clean_writes += 1
                self._reservation_seconds = FIRST_RESERVATION
        except Exception as error:
            is_nobodys_fault = is_table_locked(error) and not step.decision.sql
            return ConnectionError(str(error)) if is_nobodys_fault else error
        finally:
            self.backlog.arrived.set()
        if self.down_since is not None:
            self.down_since = None
            log.info("database_back")
        self.decider.forget(chain(step.decision.watches, step.decision.failures))
        for observe in self.observers:
            observe(step)
        for item in step.batch.items:
            if item.ticket:
                item.ticket.punch(step.decision)
        return None

    async def _recover(self, batch: Batch, error: Exception, patience: float | None) -> None:
        again, self._clean_writes = [batch], 0
        if not isinstance(error, Stale | Conflict):
            self._reader.doubt_layout()
        if isinstance(error, Stale):
            self._must_reserve = True
        elif isinstance(error, Conflict):
            batch.troubles = batch.troubles | dict.fromkeys(error.task_ids)
            batch.conflicts += 1
            if batch.conflicts >= CONFLICTS_BEFORE_HALVING and len(batch.items) > 1:
                again = list(batch.halves())
        elif is_outage(error):
            await self._pause(error, patience)
        elif len(batch.items) > 1:
            if self._site.needs_queues:  # or a less urgent task takes the room, and the one at fault is never found
                batch.items.sort(key=lambda item: precedence(batch.tasks.get(item.cause.task_id)))
            again = list(batch.halves())
        elif heads := set(batch.queue_heads) - batch.troubles.keys():
            batch.troubles = batch.troubles | dict.fromkeys(heads)  # each gets a later look of its own
        elif blamed := [task_id for task_id in _tasks_of_one(batch) if not batch.troubles.get(task_id)]:
            blame = Unavailable(cause_of(error)) if isinstance(error, CONTENTION) else error
            batch.troubles = batch.troubles | dict.fromkeys(blamed, blame)
        else:  # not even its failure can be written
            batch.troubles = {}
            await self._pause(error, patience)
        self.backlog.put_back(again)

    async def _pause(self, error: Exception, patience: float | None) -> None:
        if self.down_since is None:
            self.down_since = time.monotonic()
            log.error("database_unavailable", cause=cause_of(error))
        down_for = time.monotonic() - self.down_since
        if patience is not None and down_for > patience:
            raise TaskwardenError(f"The database has been unusable for {patience:g} s: {cause_of(error)}")
        self._reader.forget()
        await asyncio.sleep(min(max(down_for, FIRST_PAUSE), LONGEST_PAUSE))

    async def _reserve(self) -> None:
        """Wait for the right to write next, so that a replica with slow batches is not starved by a quick one."""
        while True:
            self.turned_at = time.monotonic()
            try:
                async with self._database.keyed() as connection:
                    stamp = await site_row.reserve(connection, self._reservation_seconds, self._reservation)
            except CONTENTION:
                continue
            if stamp is not None:
                break
            await asyncio.sleep(0.005)
        self._reservation, self._must_reserve = stamp, False
        self._reservation_seconds = min(self._reservation_seconds * 2, LONGEST_RESERVATION)


def _tasks_of_one(batch: Batch) -> list[str]:
    return [task_id] if (task_id := batch.items[0].cause.task_id) else batch.timer_tasks
