"""The brake, as deciding meets it. An operator's own orders pass it."""

import dataclasses
from collections.abc import Iterable

from msgspec.structs import replace

from taskwarden.model.brake import ALL, NOTIFY, PAUSED, TAKING, UNDO, Taking
from taskwarden.model.causes import Cause, Order
from taskwarden.model.contracts import Context, Handler
from taskwarden.model.decisions import Decision, Snapshot
from taskwarden.model.intents import Assign, Reason
from taskwarden.model.tasks import Task
from taskwarden.model.watches import Watch
from taskwarden.runtime.context import ChainContext
from taskwarden.runtime.setbacks import as_seen, to_defer
from taskwarden.site import BuiltChain, Site


class _GiveBack(Handler):
    async def handle(self, ctx: Context) -> None:
        assert isinstance(ctx, ChainContext)
        assert isinstance(ctx.cause, Order)
        taking = Taking(**ctx.cause.details)
        if ctx.task.whereabouts == taking.holder:
            ctx.change(Assign(taking.owed_to), Reason("undone"))
            ctx.given_by = taking.given_by


class Brake:
    def __init__(self, site: Site, snapshot: Snapshot, decision: Decision) -> None:
        self._site = site
        self._snapshot = snapshot
        self._decision = decision

    def narrow(self, chain: BuiltChain, cause: Cause) -> BuiltChain:
        """The chain itself, unless some of it must wait."""
        paused = self._snapshot.paused
        if type(cause) is Order:
            is_undo = cause.kind == UNDO
            return dataclasses.replace(chain, handlers=((UNDO, _GiveBack(self._site)),)) if is_undo else chain
        if not paused:
            return chain
        left = tuple(named for named in chain.handlers if ALL not in paused and named[0] not in paused - {NOTIFY})
        return chain if left == chain.handlers else dataclasses.replace(chain, handlers=left)

    def allows(self, before: Task, after: Task, cause: Cause) -> bool:
        """Counts the change, if it takes the task from a person."""
        if after.assignee == before.assignee or not before.holder or type(cause) is Order:
            return True
        snapshot = self._snapshot
        if TAKING in snapshot.paused:
            return False
        if snapshot.may_take is not None and self._decision.taken >= snapshot.may_take:
            self._decision.tripped = True
            return False
        self._decision.taken += 1
        return True


def held_back(watch: Watch, before: Watch | None, causes: Iterable[Cause]) -> Watch:
    """What a look leaves when part of it must wait for `resume`."""
    if before and watch.deadline is None:
        watch = replace(watch, deadline=before.deadline, held=before.held)
    # An order has passed the brake, and must not be carried out again, unless it has failed.
    left = (cause for cause in causes if not (isinstance(cause, Order) and cause.id in watch.memo.orders))
    return replace(watch, rules=PAUSED, memo=replace(watch.memo, deferred=to_defer(left)))


def untouched(task: Task, before: Watch | None) -> Watch:
    """The watch of a task whose whole look is put off."""
    return replace(as_seen(before or Watch(task.id), task), wake_at=None)
