"""`decide` turns a snapshot and its causes into all that should be written. It touches no database.

Each task is taken once, with all its causes. Later tasks see what was decided about earlier ones.
"""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from time import perf_counter

import structlog
from msgspec.structs import replace

from taskwarden.model.causes import Cause, Look, Order, TimerFired
from taskwarden.model.conditions import FAILURES
from taskwarden.model.decisions import Arrival, Decision, Snapshot
from taskwarden.model.errors import Rejected, TaskwardenError
from taskwarden.model.hands import Hands
from taskwarden.model.in_case import InCase
from taskwarden.model.people import Directory, Person
from taskwarden.model.queues import precedence
from taskwarden.model.tasks import Task
from taskwarden.model.watches import Watch
from taskwarden.runtime.brake import Brake, held_back, untouched
from taskwarden.runtime.breaches import Breaches
from taskwarden.runtime.chains import chain_for, run_chain
from taskwarden.runtime.context import ChainContext
from taskwarden.runtime.errands import Draft
from taskwarden.runtime.ledger import Ledger, as_intended
from taskwarden.runtime.setbacks import Setbacks
from taskwarden.site import Site

QUEUE = "queue"
ENGINE_CLOCK_SLACK = timedelta(seconds=1)

log = structlog.get_logger()


async def decide(site: Site, snapshot: Snapshot, arrivals: Sequence[Arrival], budget: float | None = None) -> Decision:
    """The snapshot is used up. Past `budget` seconds, tasks are left `undecided`, but never the first arrival's."""
    ledger = Ledger(site, snapshot)
    setbacks = Setbacks(site, snapshot, ledger)
    brake = Brake(site, snapshot, ledger.decision)
    breaches = Breaches(site, snapshot, ledger)
    present = []
    if snapshot.queue_heads:
        arrivals = [*arrivals, *(Arrival(Look(task_id), QUEUE) for task_id in snapshot.queue_heads)]
    for task_id, own in _by_task(snapshot, arrivals).items():
        if task := snapshot.tasks.get(task_id):
            present.append((task, own))
        else:  # first, because a task's end can tell us who is barred from the next
            setbacks.out_of_sight(task_id, own)
    if snapshot.past:
        await breaches.judge_past()
    if site.needs_queues and len(present) > 1:
        present.sort(key=lambda pair: precedence(pair[0], snapshot.watches.get(pair[0].id)))
    promised = snapshot.tasks.keys() & tasks_of(arrivals[0].cause, snapshot) if budget and arrivals else set()
    spent = 0.0
    for number, (task, own) in enumerate(present):
        if budget and spent > budget and not promised:
            ledger.decision.undecided = {task.id for task, _ in present[number:]}
            break
        began = perf_counter()
        look = _look(site, snapshot, ledger, setbacks, brake, task, own)
        if (holder := task.holder) and (why := breaches.find_open(task, holder)):
            async with breaches.around_look(task, holder, why):
                await look
        else:
            await look
        if own[0].origin is not QUEUE:  # the same heads would come with what is left, and use the time up again
            spent += perf_counter() - began
        promised.discard(task.id)
    return ledger.close()


def tasks_of(cause: Cause, snapshot: Snapshot) -> Sequence[str]:
    if type(cause) is TimerFired and not cause.task_id:
        return snapshot.under.get(cause.execution_id or "", ())
    return (cause.task_id,)


def _by_task(snapshot: Snapshot, arrivals: Iterable[Arrival]) -> dict[str, list[Arrival]]:
    grouped: dict[str, list[Arrival]] = {}
    for arrival in arrivals:
        cause = arrival.cause
        if type(cause) is not TimerFired:
            grouped.setdefault(cause.task_id, []).append(arrival)
            continue
        for task_id in tasks_of(cause, snapshot):
            is_anothers = not cause.task_id and _is_older(cause, snapshot.tasks.get(task_id))
            about = Look(task_id) if is_anothers else replace(cause, task_id=task_id)
            grouped.setdefault(task_id, []).append(Arrival(about, arrival.origin, arrival.body))
    return grouped


async def _look(
    site: Site,
    snapshot: Snapshot,
    ledger: Ledger,
    setbacks: Setbacks,
    brake: Brake,
    stored: Task,
    arrivals: list[Arrival],
) -> None:
    watch = snapshot.watches.get(stored.id)
    asking = watch and watch.memo.errand and not snapshot.imagined
    if watch and asking and (watch := setbacks.after_errand(stored, watch, arrivals)) is None:
        return
    if watch and watch.memo.errand_failed and _only_echoes(stored, watch, arrivals):
        return
    draft = Draft(site, snapshot, ledger, stored, watch) if site.sends_errands and not snapshot.imagined else None
    task = stored if watch is None else as_intended(stored, watch)
    if snapshot.placeholders and (pool := snapshot.placeholders.get(task.id)):
        task = replace(task, assignee=str(pool), pool=pool)
    hands = ledger.hands(task.case_id)
    failing: dict[str, str] = {}
    if site.needs_variables:
        FAILURES.set(failing)
        task = with_starter(task, hands, snapshot.directory)
    causes = _causes(task, watch, arrivals)
    before, put_off = watch, []
    while causes:
        cause, chain = causes[0], None
        ctx = ChainContext(site, snapshot, task, watch, cause, hands)
        try:
            chain = chain_for(site, task)
            allowed = brake.narrow(chain, cause)
            await run_chain(allowed, ctx, ledger.decision.seconds)
            if (allowed is not chain and not allowed.handlers) or not brake.allows(task, ctx.task, cause):
                watch = untouched(task, watch)
                put_off.append(causes.pop(0))
                continue
            if allowed is not chain:
                put_off.append(cause)
            watch = draft.accept(ctx, watch) if draft else ledger.accept(ctx, watch)
        except Exception as error:
            if isinstance(error, Rejected) and isinstance(cause, Order):
                watch = setbacks.refused(task, watch, cause, error)
                causes = causes[1:] or [Look(task.id)]
                continue
            if not isinstance(error, TaskwardenError):
                log.exception("handler_failed", handler=ctx.handler, task=task.id)
            watch = setbacks.failed(watch or Watch(task.id), error, arrivals[0], causes, chain, task)
            break
        task = ctx.task
        del causes[0]
    assert watch is not None
    if put_off:
        watch = held_back(watch, before, (*put_off, *watch.memo.deferred))
    if failing:
        watch = setbacks.conditions_failed(task, watch, before, failing)
    ledger.enter(stored, task, draft.close(task, watch) if draft else watch)


def with_starter(task: Task, hands: Hands, directory: Directory) -> Task:
    """The task as a `when` reads it."""
    starter = InCase(hands, task, directory).starter
    return replace(task, starter=directory.people.get(starter) or Person(starter)) if starter else task


def _only_echoes(task: Task, watch: Watch, arrivals: list[Arrival]) -> bool:
    """A failed call can have set off events, which must not set off the call again."""
    return task.rev == watch.rev and all(arrival.body and type(arrival.cause) is Look for arrival in arrivals)


def _causes(task: Task, watch: Watch | None, arrivals: list[Arrival]) -> list[Cause]:
    """Any cause is a look as well, so a plain one is needed only where there is no other."""
    first = arrivals[0].cause
    if len(arrivals) == 1 and type(first) is Look and (watch is None or not watch.memo.deferred):
        return [first]
    memo = (watch or Watch(task.id)).memo
    causes: list[Cause] = []
    done = set(memo.orders)
    for cause in (*memo.deferred, *(arrival.cause for arrival in arrivals)):
        if isinstance(cause, Order) and cause.id not in done:
            done.add(cause.id)
            causes.append(cause)
        elif isinstance(cause, TimerFired) and cause not in causes:
            causes.append(cause)
    return causes or [Look(task.id)]


def _is_older(timer: TimerFired, task: Task | None) -> bool:
    """An execution outlives its task, so a timer may be about an earlier one, or have made this one."""
    return task is not None and timer.at is not None and timer.at < task.created + ENGINE_CLOCK_SLACK
