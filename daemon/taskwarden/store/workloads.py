"""People's workloads, and the queues of tasks that wait for room."""

from collections.abc import Mapping

from taskwarden.database import Connection, Pool, Statement, lookup
from taskwarden.model.watches import Place
from taskwarden.model.workloads import Workload
from taskwarden.store.watches import in_mode


async def read(connection: Connection | Pool, shadow: bool, after_serial: int = -1) -> dict[str, Workload]:
    rows = await connection.fetch(
        "select person, open, given from taskwarden.workload where shadow = $1 and serial > $2", shadow, after_serial
    )
    return {person: Workload(count, given) for person, count, given in rows}


def add(statement: Statement, gate: str, shadow: str, serial: str, changes: Mapping[str, Workload]) -> None:
    rows = statement.rows(
        "l", "person text, open int, given bigint", ((person, c.open, c.given) for person, c in changes.items())
    )
    statement.step(
        "loaded",
        f"""insert into taskwarden.workload as x select {shadow}, *, {serial} from {rows} where {gate}
            on conflict (person, shadow) do update
            set open = x.open + excluded.open, given = greatest(x.given, excluded.given), serial = excluded.serial""",
    )


async def queue_heads(connection: Connection, shadow: bool, wanted: Mapping[str, int]) -> list[str]:
    rows = await connection.fetch(
        """select task_id from unnest($2::text[], $3::int[]) w (name, heads), lateral (
               select task_id from taskwarden.queue where pool = name collate "C" and shadow = $1
               order by priority desc, due, created limit heads) q""",
        shadow,
        list(wanted),
        list(wanted.values()),
    )
    return [task_id for (task_id,) in rows]


def requeue(statement: Statement, gate: str, shadow: str, places: Mapping[str, Place | None]) -> None:
    statement.step(
        "dequeued",
        f"""delete from taskwarden.queue
            where task_id = any({statement.value(list(places), "text[]")}) and {in_mode(shadow)} and {gate}
            returning 1""",
    )
    entries = [
        (task_id, pool, place.capacity, place.priority, place.due, place.created)
        for task_id, place in places.items()
        if place
        for pool in place.pools
    ]
    if entries:
        columns = "task_id text, pool text, capacity int, priority int, due timestamptz, created timestamptz"
        # The count makes the old rows go before the new ones come.
        statement.step(
            "queued",
            f"""insert into taskwarden.queue select {shadow}, * from {statement.rows("q", columns, entries)}
                where {gate} and (select count(*) from dequeued) >= 0""",
        )


def queued_with_room(statement: Statement, shadow: str, least_loads: Mapping[str, int]) -> str:
    """A query for the tasks that someone with that load, in that pool, has room for."""
    rows = statement.rows("r", "name text, load int", least_loads.items())
    queued = lookup("taskwarden.queue", f"""pool = name collate "C" and {in_mode(shadow)}""")
    return f"select task_id from {rows}, {queued} q where capacity > load"
