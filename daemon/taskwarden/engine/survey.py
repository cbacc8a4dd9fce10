"""What a newcomer is told about an engine: where it is, which it is, and what its open tasks wait for."""

from collections import Counter
from collections.abc import Collection

from taskwarden.database import Connection, Pool
from taskwarden.engine.layout import PRIVILEGES, Layout
from taskwarden.engine.upkeep import READ
from taskwarden.model import people


async def schemas_with_an_engine(pool: Pool) -> list[str]:
    rows = await pool.fetch(
        """select nspname from pg_class c join pg_namespace n on n.oid = relnamespace
           where relname = 'act_ru_task' and relkind in ('r', 'p') order by 1"""
    )
    return [name for (name,) in rows]


def product(layout: Layout) -> str:
    if layout.is_flowable:
        return "Flowable 7.0.1 or later" if layout.has("act_ru_task", "state_") else "Flowable 6 or 7.0.0"
    if not layout.has("act_ru_timer_job"):
        return "Activiti 5"
    return "Activiti 7 or later" if layout.has("act_ru_task", "app_version_") else "Activiti 6"


def rest_flavour(layout: Layout) -> str:
    """From Activiti 7 on, the only REST API is Activiti Cloud's. Before that it is the one that Flowable kept."""
    return "activiti-cloud" if not layout.is_flowable and layout.has("act_ru_task", "app_version_") else "flowable"


async def keeps_task_history(pool: Pool, layout: Layout) -> bool | None:
    """The level is not stored, so this goes by the newest open task. None if there is none."""
    if not layout.has_history:
        return False
    kept: bool | None = await pool.fetchval(
        f"""select exists (select from {layout.schema}.act_hi_taskinst h where h.id_ = t.id_)
            from {layout.schema}.act_ru_task t order by create_time_ desc limit 1"""
    )
    return kept


async def open_tasks(connection: Connection, layout: Layout, most: int) -> tuple[int, list[str]]:
    """How many there are in processes, and the ids of a sample that favours neither the old nor the new."""
    where = f"from {layout.schema}.act_ru_task where proc_inst_id_ is not null"
    rows = await connection.fetch(f"select id_ {where} order by hashtext(id_) limit $1", most)
    return await connection.fetchval(f"select count(*) {where}"), [task_id for (task_id,) in rows]


async def awaited_pools(pool: Pool, layout: Layout) -> Counter[people.Pool]:
    rows = await pool.fetch(
        f"""select assignee_, count(*) from {layout.schema}.act_ru_task
            where assignee_ like '#%' and proc_inst_id_ is not null group by 1 order by 1"""
    )
    return Counter({named: count for assignee, count in rows if (named := people.pool_named(assignee))})


async def unused_variables(pool: Pool, layout: Layout, names: Collection[str]) -> list[str]:
    """Those that no running instance has, if any is running."""
    rows = await pool.fetch(
        f"""select name from unnest($1::text[]) name
            where exists (select from {layout.schema}.act_ru_execution)
              and not exists (select from {layout.schema}.act_ru_variable where name_ = name offset 0)""",
        list(names),
    )
    return [name for (name,) in rows]


def least_grants(layout: Layout, role: str, *, writing: bool = True) -> list[str]:
    """All that a new role needs on the engine's tables, `inspect` and `doctor` included. `role` is quoted."""
    read = [*READ, "act_hi_identitylink", *(table for table, rights in PRIVILEGES.items() if "select" in rights)]
    needed = {table: ["select"] for table in sorted(read)}
    for table, rights in PRIVILEGES.items() if writing else ():
        needed.setdefault(table, []).extend(right for right in rights if right != "select")
    return [
        f"grant usage on schema {layout.schema} to {role};",
        *(
            f"grant {', '.join(privileges)} on {layout.schema}.{table} to {role};"
            for table, privileges in needed.items()
            if layout.has(table)
        ),
    ]
