"""Tasks that are with the wrong person, with nobody, or late."""

from collections.abc import AsyncIterator

from taskwarden.engine.task_search import TaskSearch, offers
from taskwarden.inspection.doctor.findings import Finding, Visit, found, tally_of
from taskwarden.inspection.phrases import Phrase
from taskwarden.inspection.preview import look_at_all
from taskwarden.inspection.tasks import ALLOCATING, hindrances
from taskwarden.model.people import pool_named
from taskwarden.model.tallies import SAMPLE
from taskwarden.model.tasks import Task
from taskwarden.store import brake, troubles

AT_ONCE = 200  # tasks to a transaction


async def holders(visit: Visit) -> AsyncIterator[Finding | Phrase]:
    async with visit.view() as view:
        people = view.directory.people
        if not people:
            if view.migrated:
                yield Phrase("skipped_no_directory")
            return
        shares = await TaskSearch(view.layout).shares(view.connection, "assignee", view.now)
        shares.sort(key=lambda share: (-share.tasks, share.key or ""))
        holding = [share.key for share in shares if share.key and not pool_named(share.key)]
        for code, who in (
            ("holder_left", [id_ for id_ in holding if id_ in people and not people[id_].active]),
            ("holder_unknown", [id_ for id_ in holding if id_ not in people]),
        ):
            for tally in await TaskSearch(view.layout).held_by(who).tally(view.connection) if who else ():
                yield found(code, "task", tally, people=_some(who))


async def pools(visit: Visit) -> AsyncIterator[Finding | Phrase]:
    """`decide` says who could take each of the tasks that have waited longest."""
    most = visit.limits.examined
    async with visit.view() as view:
        if not view.migrated:
            return
        keys = await TaskSearch(view.layout).waiting_for_a_pool().keys(view.connection, None, most + 1)
        seen_waiting = await troubles.waiting_tasks(view.connection, view.shadow, most)  # a group's have no assignee
        allocating = (await brake.names(view.connection, view.shadow)).isdisjoint(ALLOCATING)
    if len(keys) > most:
        yield Phrase("sampled_pools", {"most": most})
    ids = list(dict.fromkeys([*(key.id for key in keys), *seen_waiting]))[:most]
    stuck: list[Task] = []
    neglected: list[Task] = []
    unplaced: list[Task] = []
    awaited: dict[str, str] = {}
    for start in range(0, len(ids), AT_ONCE):
        async with visit.view() as view:
            snapshot = await visit.inspector.snapshot(view, ids[start : start + AT_ONCE])
        waiting = [snapshot.tasks[id_] for id_ in ids[start : start + AT_ONCE] if id_ in snapshot.tasks]
        decision = await look_at_all(view.site, snapshot)
        awaited |= {task.id: pool for task in waiting if (pool := snapshot.watches[task.id].pool)}
        given = {change.after.id for change in decision.changes if change.after.holder}
        for task in waiting:
            if hindrances(snapshot.watches[task.id], task.holder)[0]:
                (stuck if task.id in awaited else unplaced).append(task)
        neglected += (task for task in waiting if task.id in given and task.created < view.now - visit.limits.patience)
    found_tasks = {"unassignable": stuck, "no_department": unplaced, "not_allocated": neglected if allocating else []}
    for code, tasks in found_tasks.items():
        if tasks:
            named = _some(list(dict.fromkeys(awaited[task.id] for task in tasks if task.id in awaited)))
            yield found(code, "task", tally_of([task.id for task in tasks], tasks[0].created), pools=named)


async def offered_to_nobody(visit: Visit) -> AsyncIterator[Finding]:
    async with visit.view() as view:
        search = TaskSearch(view.layout).offered_to_nobody(view.now - visit.limits.patience)
        for tally in await search.tally(view.connection):
            yield found("offered_to_nobody", "task", tally)


async def candidates_left(visit: Visit) -> AsyncIterator[Finding]:
    async with visit.view() as view:
        if people := view.directory.people:
            search = TaskSearch(view.layout).offered_to_none_of([id_ for id_ in people if people[id_].active])
            for tally in await search.tally(view.connection):
                offered = (await offers(view.connection, view.layout, tally.ids)).values()
                who = sorted({user for offer in offered for user in offer.users})
                yield found("candidates_left", "task", tally, people=_some(who))


async def overdue(visit: Visit) -> AsyncIterator[Finding]:
    async with visit.view() as view:
        for tally in await TaskSearch(view.layout).overdue(view.now).tally(view.connection):
            yield found("overdue", "task", tally)


def _some(names: list[str]) -> list[str]:
    return names if len(names) <= SAMPLE else [*names[:SAMPLE], "…"]
