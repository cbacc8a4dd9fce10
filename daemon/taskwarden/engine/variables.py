"""Reads the variables that a task can see."""

import json
from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any

from taskwarden.database import Connection, lookup
from taskwarden.engine.layout import Layout
from taskwarden.model.tasks import Task

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


async def read_variables(connection: Connection, layout: Layout, tasks: Collection[Task]) -> dict[str, dict[str, Any]]:
    """By task; the nearest scope wins. Nulls and values that only Java can read are left out."""
    executions, table = f"{layout.schema}.act_ru_execution", f"{layout.schema}.act_ru_variable"
    rows = await connection.fetch(
        f"""with recursive scope (task_id, id, depth) as (
                select *, 1 from unnest($1::text[], $2::text[])
                union all
                select task_id, e.parent_id_::text, depth + 1
                from scope, {lookup(executions, "id_ = scope.id")} e)
            select task_id, name_, type_, text_, long_, double_ from (
                select scope.task_id, depth, name_, type_, text_, long_, double_
                from scope, {lookup(table, "execution_id_ = scope.id")} v
                where v.task_id_ || '' is null  -- in a form that no index serves
                union all
                select task_id_, 0, name_, type_, text_, long_, double_ from {table} where task_id_ = any($1::text[])
            ) seen order by depth desc""",
        [task.id for task in tasks],
        [task.execution_id or task.instance_id for task in tasks],
    )
    variables: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for task_id, name, *stored in rows:
        if (value := decode(*stored)) is None:
            variables[task_id].pop(name, None)
        else:
            variables[task_id][name] = value
    return variables


def decode(kind: str, text: str | None, long: int | None, double: float | None) -> Any:
    try:
        match kind:
            case "boolean" if long is not None:
                return bool(long)
            case "short" | "integer" | "long":
                return long
            case "double":
                return double
            case "bigdecimal" if text:
                return float(text)
            case "biginteger" if text:
                return int(text)
            case "date" | "instant" | "localdate" | "localdatetime" | "jodadate" | "jodadatetime" if long is not None:
                return _EPOCH + timedelta(milliseconds=long)
            case "json" if text:
                return json.loads(text)
            case "string" | "uuid":
                return text
    except (ValueError, OverflowError, RecursionError):
        pass  # one odd variable must not stop a task
    return None
