"""What the engine's links and variables say about who may take a task."""

from collections.abc import Collection, Iterable

from taskwarden.database import Connection
from taskwarden.engine.layout import Layout
from taskwarden.model.cases import Case


async def read_groups(connection: Connection, layout: Layout, task_ids: Collection[str]) -> dict[str, tuple[str, ...]]:
    rows = await connection.fetch(
        f"""select task_id_, array_agg(group_id_ order by group_id_) from {layout.schema}.act_ru_identitylink
            where task_id_ = any($1::text[]) and type_ = 'candidate' and group_id_ is not null group by 1""",
        task_ids,
    )
    return {task_id: tuple(groups) for task_id, groups in rows}


async def add_applicants(connection: Connection, layout: Layout, cases: Iterable[Case], names: Collection[str]) -> None:
    """From any instance of the case: a called process does not see its caller's variables."""
    case_of = {instance: case for case in cases for instance in case.instances}
    rows = await connection.fetch(
        f"""select proc_inst_id_, coalesce(text_, long_::text) from {layout.schema}.act_ru_variable
            where proc_inst_id_ = any($1::text[]) and name_ || '' = any($2::text[])""",
        list(case_of),
        names,
    )
    for instance, person in rows:
        if person:
            case_of[instance].applicants += (person,)
