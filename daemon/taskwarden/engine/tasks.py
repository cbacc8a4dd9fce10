"""Reads tasks, and how they ended. No row is locked."""

from collections.abc import Collection

from taskwarden.database import Connection, lookup
from taskwarden.engine.definitions import ProcessKeys
from taskwarden.engine.layout import Layout
from taskwarden.engine.wall_times import wall_time_reader
from taskwarden.model.people import pool_named
from taskwarden.model.tasks import NO_VARIABLES, Ending, Task

SUSPENDED = 2


class TaskReader:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._instant = wall_time_reader(layout.zone)
        self._process_keys = ProcessKeys()

    async def read(self, connection: Connection, ids: Collection[str]) -> tuple[dict[str, Task], set[str]]:
        """The open tasks among these, and the ids of those that are part of no process."""
        rows = await connection.fetch(self._tasks(), ids)
        keys, instant = self._process_keys, self._instant
        await keys.learn(connection, self._layout, {row[4] for row in rows})
        tasks, outside = {}, set()
        for row in rows:
            task_id, rev, name, step, definition, instance, execution, case, business_key, tenant = row[:10]
            assignee, owner, delegated, suspended, priority, created, due, parent, claimed = row[10:]
            if instance is None:
                outside.add(task_id)
                continue
            tasks[task_id] = Task(
                task_id, rev, name, keys.get(definition, ""), step, definition, instance, execution, case,
                business_key, tenant, assignee, owner, delegated, suspended, priority,
                instant(created), due and instant(due),
                pool_named(assignee), NO_VARIABLES, (), (), parent, claimed,
            )  # fmt: skip
        return tasks, outside

    def _tasks(self) -> str:
        executions = f"{self._layout.schema}.act_ru_execution"
        claimed = "t.claim_time_ is not null" if self._layout.has("act_ru_task", "claim_time_") else "false"
        # Activiti 5 has no root_proc_inst_id_, so every engine climbs: but only from a called process.
        return f"""
            select t.id_, coalesce(t.rev_, 0), coalesce(t.name_, ''), t.task_def_key_,
                   coalesce(t.proc_def_id_, p.proc_def_id_, ''), p.id_, t.execution_id_,
                   coalesce(root.id_, p.id_), coalesce(root.business_key_, p.business_key_),
                   coalesce(t.tenant_id_, ''), t.assignee_, t.owner_,
                   t.delegation_ is not distinct from 'PENDING',
                   t.suspension_state_ is not distinct from {SUSPENDED},
                   coalesce(t.priority_, 50), coalesce(t.create_time_, 'epoch'), t.due_date_, t.parent_task_id_,
                   {claimed}
            from unnest($1::text[]) asked cross join {lookup(f"{self._layout.schema}.act_ru_task", "id_ = asked")} t
            left join {lookup(executions, "id_ = t.proc_inst_id_")} p on true
            left join lateral (
                with recursive caller as (
                    select p.id_, p.super_exec_, p.business_key_
                    union all
                    select above.id_, above.super_exec_, above.business_key_
                    from caller, {lookup(executions, "id_ = caller.super_exec_")} call,
                         {lookup(executions, "id_ = call.proc_inst_id_")} above)
                select * from caller where super_exec_ is null and p.super_exec_ is not null offset 0
            ) root on true"""

    async def endings(self, connection: Connection, ids: Collection[str]) -> dict[str, Ending]:
        if not ids or not self._layout.has_history:
            return {}
        completer = "completed_by_" if self._layout.has("act_hi_taskinst", "completed_by_") else "null"
        rows = await connection.fetch(
            f"""select id_, end_time_, coalesce(delete_reason_, 'completed') = 'completed', due_date_, assignee_,
                       {completer}
                from {self._layout.schema}.act_hi_taskinst
                where id_ = any($1::text[]) and end_time_ is not null""",
            ids,
        )
        return {
            task_id: Ending(self._instant(at), completed, due and self._instant(due), *people)
            for task_id, at, completed, due, *people in rows
        }

    async def under(self, connection: Connection, executions: Collection[str]) -> dict[str, list[str]]:
        """The tasks that a timer on each of these executions is about."""
        tasks, paths = (f"{self._layout.schema}.{table}" for table in ("act_ru_task", "act_ru_execution"))
        # A boundary timer has an execution of its own, with nothing in it, below the one that it guards.
        # That is never the instance itself. A timer in the flow guards nothing, and has moved on by now.
        rows = await connection.fetch(
            f"""with recursive scope (asked, id) as (
                    select e.id_, case when exists (select from {tasks} where execution_id_ = e.id_ offset 0)
                                         or exists (select from {paths} where parent_id_ = e.id_ offset 0)
                                       then e.id_
                                       when e.is_active_ then nullif(e.parent_id_, e.proc_inst_id_) end
                    from {paths} e where e.id_ = any($1::text[])
                    union all
                    select asked, e.id_ from scope, {lookup(paths, "parent_id_ = scope.id")} e)
                select asked, array_agg(t.id_ order by t.id_)
                from scope, {lookup(tasks, "execution_id_ = scope.id")} t group by asked""",
            executions,
        )
        return dict(map(tuple, rows))


def revisions(layout: Layout, *, held_only: bool = False) -> str:
    """A query for the id, revision, assignee and age of every task that is part of a process."""
    held = "and assignee_ not like '#%'" if held_only else ""
    return f"""select id_::text as id, coalesce(rev_, 0) as rev, assignee_::text as assignee, create_time_ as created
               from {layout.schema}.act_ru_task where proc_inst_id_ is not null {held}"""


def is_running(layout: Layout, instance: str) -> str:
    """A condition: the process instance with this id has not ended."""
    return f'exists (select from {layout.schema}.act_ru_execution where id_ = {instance} collate "default")'
