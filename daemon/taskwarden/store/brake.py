"""Pauses, the count of tasks taken from people, and what can be given back."""

from datetime import datetime, timedelta
from typing import Any

from taskwarden.database import Connection, Pool, Statement
from taskwarden.model.brake import ALL, PAUSED, TAKING, Move, Taking, takings
from taskwarden.store import site
from taskwarden.store.audit import STANDS

WINDOW = timedelta(hours=1)


async def read(connection: Connection | Pool, now: datetime) -> tuple[frozenset[str], int]:
    """What is paused, and how many tasks were taken in the last hour."""
    [(names, taken)] = await connection.fetch(
        """select array(select name from taskwarden.pause), coalesce(sum(tasks), 0)
           from taskwarden.taking where minute > $1""",
        now - WINDOW,
    )
    return frozenset(names), taken


async def names(connection: Connection | Pool, shadow: bool) -> set[str]:
    """Of what is paused. Shadow mode has no brake."""
    return set() if shadow else {name for (name,) in await connection.fetch("select name from taskwarden.pause")}


async def pauses(pool: Pool) -> list[dict[str, Any]]:
    return [dict(row) for row in await pool.fetch("select * from taskwarden.pause order by since")]


def count_taken(statement: Statement, gate: str, now: str, tasks: int) -> None:
    statement.step(
        "taken",
        f"""insert into taskwarden.taking as x select date_trunc('minute', {now}), {statement.value(tasks, "int")}
            where {gate} on conflict (minute) do update set tasks = x.tasks + excluded.tasks""",
    )


def trip(statement: Statement, gate: str, now: str) -> None:
    statement.step(
        "tripped",
        f"""insert into taskwarden.pause select '{TAKING}', {now}, 'the hourly limit'
            where {gate} on conflict do nothing""",
    )


async def pause(pool: Pool, name: str, actor: str, now: datetime) -> None:
    """Once this returns, no batch that was decided without it can commit."""
    async with pool.acquire() as connection, connection.transaction():
        await site.interrupt(connection)
        await connection.execute(
            "insert into taskwarden.pause values ($1, $2, $3) on conflict do nothing", name, now, actor
        )


async def resume(pool: Pool, name: str, now: datetime) -> list[str]:
    """Lift one pause, or all of them, and return their names."""
    async with pool.acquire() as connection, connection.transaction():
        await site.interrupt(connection)
        rows = await connection.fetch(f"delete from taskwarden.pause where $1 in (name, '{ALL}') returning name", name)
        lifted = sorted(row["name"] for row in rows)
        if TAKING in lifted:
            await connection.execute("delete from taskwarden.taking")
        await connection.execute(
            f"update taskwarden.watch set wake_at = least(wake_at, $1) where rules = {PAUSED} and not shadow", now
        )
    return lifted


async def takings_since(connection: Connection | Pool, since: datetime) -> list[Taking]:
    # Given joins, the planner would read every watch and all of the audit.
    rows = await connection.fetch(
        f"""select task_id, at, handler, was, became, reason ->> 'code' from taskwarden.audit change
            where task_id = any(array(
                      select task_id from taskwarden.audit taken
                      where at >= $1 and action = 'assign' and was not like '#%' and not shadow
                        and exists (select from taskwarden.watch
                                    where task_id = taken.task_id and not shadow offset 0)))
              and action = 'assign' and not shadow and {STANDS}
            order by task_id, serial, position""",
        since,
    )
    return list(takings((Move(*row) for row in rows), since))
