"""What the engine's links and variables say about who may take a task."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from taskwarden.database import Connection
from taskwarden.engine.layout import Layout
from taskwarden.engine.task_search import offers
from taskwarden.model.cases import Case
from taskwarden.model.tasks import Task


async def add_candidates(connection: Connection, layout: Layout, tasks: dict[str, Task], ids: Collection[str]) -> None:
    for task_id, offer in (await offers(connection, layout, ids)).items():
        tasks[task_id] = replace(tasks[task_id], groups=tuple(offer.groups), candidates=tuple(offer.users))


async def add_applicants(connection: Connection, layout: Layout, cases: Iterable[Case], names: Collection[str]) -> None:
    """From any instance of the case: a called process does not see its caller's variables."""
    by_table: dict[str, dict[str, Case]] = {}
    for case in cases:
        table = "act_ru_variable" if case.is_running or not layout.has("act_hi_varinst") else "act_hi_varinst"
        by_table.setdefault(table, {}).update(dict.fromkeys(case.instances, case))
    for table, case_of in by_table.items():
        rows = await connection.fetch(
            f"""select proc_inst_id_, coalesce(text_, long_::text) from {layout.schema}.{table}
                where proc_inst_id_ = any($1::text[]) and name_ || '' = any($2::text[])""",
            list(case_of),
            names,
        )
        for instance, person in rows:
            if person:
                case_of[instance].applicants += (person,)
