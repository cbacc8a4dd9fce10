"""Runs the handlers of a task's chain."""

import asyncio
from collections.abc import Mapping, MutableMapping
from contextvars import ContextVar
from time import perf_counter
from typing import NamedTuple

from taskwarden.model.causes import Look
from taskwarden.model.errors import TaskwardenError, Unavailable
from taskwarden.model.tasks import Task
from taskwarden.runtime.context import ChainContext
from taskwarden.runtime.marks import Marks
from taskwarden.runtime.time_limits import Overrun, limited
from taskwarden.site import BuiltChain, Site

MOST_LOSSES = 3  # in one batch, after which its other tasks are not tried
NOT_TRIED = "It was not tried, as other tasks had just ended the process or run out of time."


class Loss(NamedTuple):
    """A task that ended the process or ran out of time, and so fails without being run again."""

    cause: str
    in_handler: bool = True  # else its chain's own condition or failure handler is at fault


class Oversight:
    """What the chains of one batch are told, and tell."""

    def __init__(self, lost: Mapping[str, Loss], marks: Marks | None = None) -> None:
        self.lost = lost
        self.marks = marks
        self.overran: list[str] = []


OVERSIGHT: ContextVar[Oversight | None] = ContextVar("oversight", default=None)


def chain_for(site: Site, task: Task) -> BuiltChain:
    """The last chain fits every task."""
    if oversight := OVERSIGHT.get():
        if oversight.marks:
            oversight.marks.take(task.id)
        if oversight.lost and (loss := oversight.lost.get(task.id)) and not loss.in_handler:
            raise TaskwardenError(loss.cause)
    for chain in site.chains:
        if chain.settings.fits(task):
            break
    return chain


def is_being_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


async def run_chain(chain: BuiltChain, ctx: ChainContext, seconds: MutableMapping[str, float]) -> None:
    at_first, marks = (ctx.task.assignee, ctx.given_by), None
    if oversight := OVERSIGHT.get():
        if oversight.lost and (loss := oversight.lost.get(ctx.task.id)):
            raise TaskwardenError(loss.cause)
        if oversight.overran and len(oversight.overran) >= MOST_LOSSES:
            raise Unavailable(NOT_TRIED)
        marks = oversight.marks
    try:
        run = _run_handlers(chain, ctx, seconds, marks)
        await (run if chain.seconds is None else limited(run, chain.seconds))
    except Overrun:
        if oversight:
            oversight.overran.append(ctx.task.id)
        raise TaskwardenError(f"The handler {ctx.handler} did not finish in {chain.seconds:g} s.") from None
    except SystemExit as ending:
        raise TaskwardenError(f"The handler {ctx.handler} called sys.exit({ending.code!r}).") from None
    except asyncio.CancelledError:
        if is_being_cancelled():
            raise
        raise TaskwardenError(f"The handler {ctx.handler} awaited something that was cancelled.") from None
    finally:
        if marks:
            marks.leave_chain()
    # A handler may have barred someone after an earlier one chose them.
    if (ctx.task.assignee, ctx.given_by) != at_first and (holder := ctx.task.holder):
        ctx.refuse_if_barred(holder)


async def _run_handlers(
    chain: BuiltChain, ctx: ChainContext, seconds: MutableMapping[str, float], marks: Marks | None
) -> None:
    handlers, cause = chain.handlers, ctx.cause
    place, again_until = 0, None
    while place < len(handlers):
        ctx.handler, handler = handlers[place]
        if marks:
            marks.enter(ctx.handler, chain.seconds)
        began = perf_counter()
        await handler.handle(ctx)
        seconds[ctx.handler] += perf_counter() - began
        place += 1
        if ctx.needs_allocation and again_until is None:
            # The chain so far runs once more, as a plain look, so that a person is chosen before anyone is told.
            place, again_until, ctx.cause = 0, place, Look(ctx.task.id)
        elif place == again_until:
            ctx.cause = cause
