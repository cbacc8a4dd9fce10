"""Holds a chain to its time limit, whether it awaits or spins, at almost no cost to one that does neither."""

import asyncio
import signal
import threading
import types
from collections.abc import Coroutine, Generator, Iterator
from contextlib import contextmanager
from math import inf
from time import perf_counter
from typing import Any

TICK_SECONDS = 0.05  # of processor time, so a process that waits gets no signal

_deadline = inf  # of the chain whose code is running at this very moment
_batches = 0


class Overrun(BaseException):
    """No Exception, which the code that it interrupts might catch."""


def _tick(_number: int, _frame: object) -> None:
    if perf_counter() > _deadline:
        raise Overrun


@contextmanager
def interrupting() -> Iterator[None]:
    """Within this block `limited` also ends Python code that spins. Only the main thread gets signals."""
    global _batches
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    if not _batches:
        if signal.getsignal(signal.SIGVTALRM) is not _tick:
            signal.signal(signal.SIGVTALRM, _tick)
        signal.setitimer(signal.ITIMER_VIRTUAL, TICK_SECONDS, TICK_SECONDS)
    _batches += 1
    try:
        yield
    finally:
        _batches -= 1
        if not _batches:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


@types.coroutine
def limited(run: Coroutine[Any, Any, None], seconds: float) -> Generator[Any, Any, None]:
    """As `await run`, or raises Overrun. Few chains ever suspend, and only those get a timer of the loop's."""
    global _deadline
    deadline = perf_counter() + seconds
    try:
        _deadline = deadline
        awaited = run.send(None)
    except StopIteration:
        return
    finally:
        _deadline = inf
    yield from _under_timer(run, awaited, deadline).__await__()


async def _under_timer(run: Coroutine[Any, Any, None], awaited: object, deadline: float) -> None:
    limit = asyncio.timeout(deadline - perf_counter())
    try:
        async with limit:
            await _resumed(run, awaited, deadline)
    except TimeoutError:
        if limit.expired():
            raise Overrun from None
        raise


@types.coroutine
def _resumed(run: Coroutine[Any, Any, None], awaited: object, deadline: float) -> Generator[Any, Any, None]:
    global _deadline
    while True:
        error: BaseException | None = None
        try:
            yield awaited
        except BaseException as thrown:
            error = thrown
        try:
            _deadline = deadline
            awaited = run.send(None) if error is None else run.throw(error)
        except StopIteration:
            return
        finally:
            _deadline = inf
