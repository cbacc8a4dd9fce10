"""Looks for open tasks, and reads the finished ones of a case."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal, NamedTuple, Self

from msgspec import Struct

from taskwarden.database import Connection
from taskwarden.engine.layout import Layout
from taskwarden.engine.searches import Search, instant
from taskwarden.engine.tasks import SUSPENDED
from taskwarden.model.tasks import from_wall_time

_RUNNING = f"suspension_state_ is distinct from {SUSPENDED}"
_UNASSIGNED = f"(assignee_ is null or assignee_ = '') and {_RUNNING}"
_IN_POOL = "assignee_ like '#_%#_%' and assignee_ ~ '^#[^#]+#[^#]+$'"


class Share(NamedTuple):
    key: str | None
    tasks: int
    overdue: int
    earliest_due: datetime | None  # among the overdue


class Offer(NamedTuple):
    """Who may claim a task."""

    users: list[str]
    groups: list[str]


class FinishedTask(Struct, frozen=True):
    id: str
    name: str
    process: str
    step: str | None
    instance_id: str
    tenant: str
    assignee: str | None
    created: datetime
    ended: datetime
    due: datetime | None
    completed: bool  # and not cancelled


class TaskSearch(Search):
    """Those that are part of a process, oldest first."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, f"{layout.schema}.act_ru_task t", "create_time_")
        self.where("proc_inst_id_ is not null")

    def matching(self, *, step: str | None, tenant: str | None, instances: list[str] | None) -> Self:
        return self.equal(task_def_key_=step, tenant_id_=tenant).among("proc_inst_id_", instances)

    def overdue(self, by: datetime) -> Self:
        """The most overdue come first."""
        self.rank = "due_date_"
        return self.where(self._is_overdue(by))

    def _is_overdue(self, by: datetime) -> str:
        return f"due_date_ <= {self.time(by)} and {_RUNNING}"

    def held_by(self, assignees: list[str]) -> Self:
        return self.among("assignee_", assignees)

    def of_person(self, person: str) -> Self:
        given = self.value(person, "text")
        return self.where(f"assignee_ = {given} or (owner_ = {given} and delegation_ = 'PENDING')")

    def of_pool(self, pool: str, given_out: str | None) -> Self:
        """`pool` is an SQL expression, and `given_out` a query for the ids of tasks that have left it."""
        return self.where(f"assignee_ = {pool}" + (f" or id_ in ({given_out})" if given_out else ""))

    def of_departments(self, departments: list[str], people: list[str]) -> Self:
        return self.where(
            f"""assignee_ = any({self.value(people, "text[]")})
                or (assignee_ like '#%' and split_part(assignee_, '#', 3) = any({self.value(departments, "text[]")})
                    and {_IN_POOL})"""
        )

    def waiting_for_a_pool(self) -> Self:
        return self.where(f"{_IN_POOL} and {_RUNNING} and delegation_ is distinct from 'PENDING'")

    def offered_to_nobody(self, created_before: datetime) -> Self:
        return self.where(
            f"""{_UNASSIGNED} and create_time_ < {self.time(created_before)} and not exists ({self._offers})
                and not {self._is_parked}"""
        )

    def offered_to_none_of(self, people: list[str]) -> Self:
        """It has candidates, but no group and none of these. Who is in a group is the application's to know."""
        usable = f"group_id_ is not null or user_id_ in (select unnest({self.value(people, 'text[]')}))"
        return self.where(
            f"""{_UNASSIGNED} and exists ({self._offers}) and not exists ({self._offers} and ({usable}))
                and not {self._is_parked}"""
        )

    @property
    def _is_parked(self) -> str:
        """An unassigned task that waits for its parent or for a subtask."""
        return f"""exists (select from {self.layout.schema}.act_ru_task other
                           where other.proc_inst_id_ = t.proc_inst_id_ and (
                               other.parent_task_id_ = t.id_ or other.id_ = t.parent_task_id_ and t.owner_ <> ''))"""

    @property
    def _offers(self) -> str:
        return f"select from {self.layout.schema}.act_ru_identitylink where task_id_ = t.id_ and type_ = 'candidate'"

    async def shares(
        self, connection: Connection, by: Literal["assignee", "process", "step"], now: datetime
    ) -> list[Share]:
        """A key can come more than once: each version of a process has its own row."""
        process = f"(select key_ from {self.layout.schema}.act_re_procdef where id_ = proc_def_id_)"
        key, columns = {
            "assignee": ("assignee_", "assignee_"),
            "process": (process, "proc_def_id_"),
            "step": (f"concat_ws('/', {process}, task_def_key_)", "proc_def_id_, task_def_key_"),
        }[by]
        late = f"filter (where {self._is_overdue(now)})"
        rows = await connection.fetch(
            f"select {key}, count(*), count(*) {late}, min(due_date_) {late} {self.body} group by {columns}",
            *self.arguments,
        )
        return [Share(key or None, tasks, overdue, instant(self.layout, due)) for key, tasks, overdue, due in rows]


async def offers(
    connection: Connection, layout: Layout, tasks: Collection[str], links: str = "act_ru_identitylink"
) -> dict[str, Offer]:
    rows = await connection.fetch(
        f"""select task_id_, array_remove(array_agg(user_id_ order by user_id_), null),
                   array_remove(array_agg(group_id_ order by group_id_), null)
            from {layout.schema}.{links}
            where task_id_ = any($1::text[]) and type_ = 'candidate' group by 1""",
        tasks,
    )
    return {task: Offer(users, groups) for task, users, groups in rows}


async def finished_tasks(connection: Connection, layout: Layout, ids: Collection[str]) -> list[FinishedTask]:
    if not layout.has_history:
        return []
    rows = await connection.fetch(
        f"""select h.id_, coalesce(h.name_, ''), coalesce(d.key_, ''), task_def_key_, proc_inst_id_,
                   coalesce(h.tenant_id_, ''), assignee_, start_time_, end_time_, due_date_,
                   coalesce(delete_reason_, 'completed') = 'completed'
            from {layout.schema}.act_hi_taskinst h left join {layout.schema}.act_re_procdef d on d.id_ = proc_def_id_
            where h.id_ = any($1::text[]) and end_time_ is not null order by start_time_, end_time_, h.id_""",
        ids,
    )
    return [
        FinishedTask(
            id_, name, process, step, instance, tenant, assignee,
            from_wall_time(created, layout.zone), from_wall_time(ended, layout.zone), instant(layout, due), completed,
        )
        for id_, name, process, step, instance, tenant, assignee, created, ended, due, completed in rows
    ]  # fmt: skip
