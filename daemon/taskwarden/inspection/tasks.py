"""Open tasks: who has them, which are overdue, and how they are spread."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Literal, TypeAlias

from msgspec import Struct

from taskwarden.engine.task_search import Offer, TaskSearch, offers
from taskwarden.engine.tasks import TaskReader
from taskwarden.inspection.inspector import Inspector, View
from taskwarden.model.brake import ALL, NOTIFY, PAUSED
from taskwarden.model.people import Directory, pool_named
from taskwarden.model.tasks import Task
from taskwarden.model.watches import Watch
from taskwarden.store import brake, surveys, watches

Grouping: TypeAlias = Literal["holder", "department", "process", "step"]

ALLOCATING = frozenset((ALL, "allocate"))  # the pauses that keep a task in its pool


class TaskRow(Struct, frozen=True):
    task_id: str
    name: str
    process: str
    step: str | None
    business_key: str | None
    case_id: str
    instance_id: str
    tenant: str
    assignee: str | None  # as the engine has it: a person, or a pool that it waits for
    holder: str | None
    holder_name: str | None
    department: str | None  # the holder's own, or that of the pool that it waits for
    department_name: str | None
    pool: str | None  # that it waits for, or came from
    candidates: list[str]  # of a task with no assignee
    candidates_left: bool  # all are users who have left, or are not in the directory
    owner: str | None
    delegated: bool
    suspended: bool
    priority: int
    created: datetime
    due: datetime | None
    late_seconds: int | None  # None unless it is overdue
    held: bool  # its deadline waits for an operator
    unassignable: bool  # as of the daemon's last look
    waits_for_room: bool  # everyone who could take it is at capacity
    next_look: datetime | None
    paused: list[str]  # the pauses that have put off our work on it
    parent_id: str | None  # the task to which it was added


class Group(Struct, frozen=True):
    key: str | None
    name: str | None
    tasks: int
    overdue: int
    late_seconds: int | None  # of the most overdue


class Tasks(Struct, frozen=True, kw_only=True):
    """The oldest first; with `overdue`, the most overdue first. A suspended task is never overdue."""

    person: str | None = None  # holds it, or has delegated it
    pool: str | None = None
    department: str | None = None  # with those below it
    process: str | None = None
    step: str | None = None
    tenant: str | None = None
    case: str | None = None  # a business key or an id
    overdue: bool = False
    late_by: timedelta | None = None  # at least; implies `overdue`

    async def search(self, view: View) -> TaskSearch:
        search = TaskSearch(view.layout).of_process(self.process)
        search.matching(step=self.step, tenant=self.tenant, instances=await view.instances(self.case))
        if self.person is not None:
            search.of_person(self.person)
        if self.pool is not None:
            pool = search.value(self.pool, "text")
            search.of_pool(pool, surveys.from_pool(view.shadow, pool) if view.migrated else None)
        if self.department is not None:
            known = view.directory
            below = {self.department, *(name for name in known.departments if self.department in known.lineage(name))}
            search.of_departments(list(below), [id_ for id_ in known.people if department_of(id_, known) in below])
        if self.overdue or self.late_by is not None:
            search.overdue(view.now - (self.late_by or timedelta()))
        return search

    async def rows(self, view: View, ids: list[str]) -> dict[str, TaskRow]:
        return await task_rows(view, ids)


async def task_rows(view: View, ids: Collection[str]) -> dict[str, TaskRow]:
    connection, known = view.connection, view.directory
    tasks, _ = await TaskReader(view.layout).read(connection, ids)
    watched = await watches.read(connection, view.shadow, ids) if view.migrated else {}
    offered = await offers(connection, view.layout, [task.id for task in tasks.values() if not task.assignee])
    paused = await brake.names(connection, view.shadow) if view.migrated else set()
    rows = {}
    for task in tasks.values():
        watch, department = watched.get(task.id) or Watch(task.id), department_of(task.assignee, known)
        offer = offered.get(task.id) or Offer([], [])
        rows[task.id] = TaskRow(
            task.id, task.name, task.process, task.step, task.business_key, task.case_id, task.instance_id,
            task.tenant, task.assignee, task.holder, _name("holder", task.holder, known),
            department, _name("department", department, known), task.assignee if task.waits_for else watch.pool,
            [*offer.users, *offer.groups], _have_left(offer, known), task.owner, task.delegated, task.suspended,
            task.priority, task.created, task.due, None if task.suspended else _lateness(task.due, view.now),
            watch.held, *hindrances(watch, task.holder), watch.wake_at, _pauses(paused, task, watch), task.parent_id,
        )  # fmt: skip
    return rows


def _have_left(offer: Offer, directory: Directory) -> bool:
    if offer.groups or not (offer.users and directory.people):
        return False
    return not any(person.active for user in offer.users if (person := directory.people.get(user)))


def _pauses(paused: set[str], task: Task, watch: Watch) -> list[str]:
    if not task.holder:
        return sorted(paused & ALLOCATING) if task.waits_for or watch.rules == PAUSED else []
    return sorted(paused - {NOTIFY}) if watch.rules == PAUSED else []


def hindrances(watch: Watch, holder: str | None) -> tuple[bool, bool]:
    """Whether nobody can take the task, and whether it only waits for room."""
    waiting, queued = watch.waiting and holder is None, watch.memo.place is not None
    return waiting and not queued, waiting and queued


async def task_groups(inspector: Inspector, tasks: Tasks, by: Grouping) -> list[Group]:
    """The largest first. By holder, a pool stands for the tasks that wait for it."""
    async with inspector.view() as view:
        search = await tasks.search(view)
        shares = await search.shares(view.connection, by if by == "process" or by == "step" else "assignee", view.now)
    groups: dict[str | None, Group] = {}
    for key, count, overdue, due in shares:
        key = department_of(key, view.directory) if by == "department" else key
        late = _lateness(due, view.now)
        if same := groups.get(key):
            count, overdue = count + same.tasks, overdue + same.overdue
            late = max((seconds for seconds in (late, same.late_seconds) if seconds is not None), default=None)
        groups[key] = Group(key, _name(by, key, view.directory), count, overdue, late)
    return sorted(groups.values(), key=lambda group: (-group.tasks, group.key or ""))


def department_of(assignee: str | None, directory: Directory) -> str | None:
    if pool := pool_named(assignee):
        return pool.department
    person = directory.people.get(assignee or "")
    return person.departments[0] if person and person.departments else None


def _name(kind: Grouping, key: str | None, directory: Directory) -> str | None:
    if key is None or kind not in ("holder", "department"):
        return None
    entry = directory.people.get(key) if kind == "holder" else directory.departments.get(key)
    return entry.name or None if entry else None


def _lateness(due: datetime | None, now: datetime) -> int | None:
    return int((now - due).total_seconds()) if due and due <= now else None
