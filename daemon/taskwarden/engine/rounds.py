"""Reads in which copies of which multi-instance rounds tasks lie, also across call activities."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from taskwarden.database import Connection, lookup
from taskwarden.engine.layout import Layout
from taskwarden.model.cases import Copy, Rounds
from taskwarden.model.tasks import EARLIEST, Task


class _Execution(NamedTuple):
    above: str | None  # its parent, or the execution that called it
    is_called: bool
    step: str | None
    is_round: bool
    began: datetime | None
    first_child: str | None
    first_child_began: datetime | None
    loop_counter: int | None
    completed: int | None


async def read_rounds(connection: Connection, layout: Layout, tasks: Collection[Task]) -> dict[str, Rounds]:
    """By task, for those that lie in any."""
    rows = await connection.fetch(_executions_above(layout), [task.execution_id for task in tasks])
    executions = {row[0]: _Execution(*row[1:]) for row in rows}
    return {task.id: rounds for task in tasks if (rounds := _rounds_of(layout, task, executions))}


def _rounds_of(layout: Layout, task: Task, executions: dict[str, _Execution]) -> Rounds | None:
    copies: list[Copy] = []
    began, completed, copy = EARLIEST, 0, task.id
    id_, depth = task.execution_id or "", 0
    while execution := executions.get(id_):
        if execution.loop_counter is not None:
            copy = f"{id_}:{execution.loop_counter}"
        if execution.is_round:
            round_id, began = id_, execution.began or EARLIEST
            if execution.first_child and depth == 1:
                # Activiti makes the round's root of the execution that arrives, and that of a task or a call
                # stays for the next round. Its children are new each time.
                round_id, began = f"{id_}:{execution.first_child}", execution.first_child_began or began
            if not copies and execution.step == task.step and layout.has("act_ru_execution", "is_mi_root_"):
                completed, copy = execution.completed or 0, task.id
            copies.insert(0, Copy(round_id, copy))
            copy = task.id  # where a model renames the counter, no two tasks count as one copy
        id_, depth = execution.above or "", 0 if execution.is_called else depth + 1
    if not copies:
        return None
    # When the clocks go back, a later copy can show an earlier time.
    earlier, later = (layout.zone.utcoffset(began.replace(fold=fold)) or timedelta(0) for fold in (0, 1))
    return Rounds(tuple(copies), began - abs(earlier - later), completed)


def _executions_above(layout: Layout) -> str:
    schema = layout.schema
    executions = f"{schema}.act_ru_execution"
    is_round, began, children = "e.is_mi_root_ is true", "e.start_time_", "select null::text, null::timestamp"
    if not layout.has("act_ru_execution", "is_mi_root_"):
        # Activiti 5 marks a round only by its counter, whose age is in history.
        is_round, began = "counter is not null", "null::timestamp"
        if layout.has("act_hi_varinst"):
            began = f"(select create_time_ from {schema}.act_hi_varinst where id_ = counter)"
    elif not layout.is_flowable:
        children = f"select min(id_), min(start_time_) from {executions} where parent_id_ = e.id_ and e.is_mi_root_"
    return f"""
        with recursive above (id) as (
            select unnest($1::text[])
            union
            select coalesce(e.parent_id_, e.super_exec_)::text from above, {lookup(executions, "id_ = above.id")} e)
        select e.id_, coalesce(e.parent_id_, e.super_exec_), e.parent_id_ is null, e.act_id_, {is_round}, {began},
               children.*, loop_counter, completed
        from above, {lookup(executions, "id_ = above.id")} e, lateral ({children}) children, lateral (
            select min(id_::text) filter (where name_ = 'nrOfInstances') as counter,
                   min(long_) filter (where name_ = 'loopCounter') as loop_counter,
                   min(long_) filter (where name_ = 'nrOfCompletedInstances') as completed
            from {schema}.act_ru_variable where execution_id_ = e.id_ and e.parent_id_ is not null) variables"""
