"""Keeps the loops honest: an outage pauses one, and any other end of one ends them all."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import structlog

from taskwarden.database import CONTENTION, is_outage
from taskwarden.model.errors import TaskwardenError
from taskwarden.model.failures import cause_of
from taskwarden.runtime.chains import is_being_cancelled

log = structlog.get_logger()


class Supervisor:
    def __init__(self, group: asyncio.TaskGroup) -> None:
        self._group = group
        self.tasks: list[asyncio.Task[None]] = []

    def start(self, name: str, loop: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self._group.create_task(_never_vanishing(name, loop), name=name)
        task.add_done_callback(lambda _: loop.close())  # it may have been cancelled before it began
        task.add_done_callback(_report)
        self.tasks.append(task)
        return task


async def _never_vanishing(name: str, loop: Coroutine[Any, Any, None]) -> None:
    """A task group takes a stray CancelledError for a quiet end."""
    try:
        await loop
    except asyncio.CancelledError as error:
        if is_being_cancelled():
            raise
        raise RuntimeError(f"the loop {name} was cancelled by nobody") from error


def _report(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()) and not isinstance(error, TaskwardenError):
        log.error("loop_failed", loop=task.get_name(), cause=cause_of(error))


@contextmanager
def first_error() -> Iterator[None]:
    """A task group's failure as the error that began it."""
    try:
        yield
    except BaseExceptionGroup as group:
        first = group.exceptions[0]
        raise first from first.__cause__


@asynccontextmanager
async def supervised() -> AsyncIterator[Supervisor]:
    """Tasks that are still running at the end of the block are cancelled."""
    with first_error():
        async with asyncio.TaskGroup() as group:
            supervisor = Supervisor(group)
            yield supervisor
            for task in supervisor.tasks:
                task.cancel()


async def until_set(stop: asyncio.Event, loop: Coroutine[Any, Any, None]) -> None:
    """For a loop that may be cancelled at any point."""
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(loop)
        await stop.wait()
        running.cancel()


async def through_outages(name: str, once: Callable[[], Awaitable[None]]) -> None:
    """Call it again and again, with a pause while the database is down."""
    down = False
    while True:
        try:
            await once()
            down = False
        except Exception as error:
            if not (is_outage(error) or isinstance(error, CONTENTION)):
                raise
            if not down:
                log.warning("loop_paused", loop=name, cause=cause_of(error))
            down = True
            await asyncio.sleep(1)


async def set_within(event: asyncio.Event, seconds: float) -> bool:
    """Waits in real time, for what concerns other processes and not the site's clock."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
