"""Finds tasks by the engine's index on their creation time. Times here are on the engine's wall clock."""

from datetime import datetime, timedelta

from taskwarden.database import Connection
from taskwarden.engine.layout import Layout

AHEAD = timedelta(minutes=1)  # of us, by which a node's clock may run and still have all its tasks read
NEWEST_BEYOND = 100  # so that a wrong zone, under which all tasks are from the future, costs little


async def created_after(
    connection: Connection, layout: Layout, after: datetime | None, now: datetime, is_unknown: str, most: int
) -> tuple[list[str], datetime | None]:
    """Those that meet `is_unknown`, a condition on `id`, and the newest time of creation that is not in the future."""
    tasks = f"{layout.schema}.act_ru_task"
    columns = "id_::text as id, create_time_, proc_inst_id_"
    [(ids, newest)] = await connection.fetch(
        f"""select array(select id from (
                             (select {columns} from {tasks} where create_time_ > $1 and create_time_ <= $3)
                             union all
                             (select {columns} from {tasks} where create_time_ > $3 and $1 is not null
                              order by create_time_ desc limit {NEWEST_BEYOND})) t
                         where proc_inst_id_ is not null and {is_unknown} order by create_time_ limit {most:d}),
                   (select max(create_time_) from {tasks} where create_time_ <= $2)""",
        after,
        now,
        now + AHEAD,
    )
    return ids, newest
