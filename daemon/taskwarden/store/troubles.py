"""What is stuck in our own tables."""

from datetime import datetime
from typing import Any

from taskwarden.database import Connection
from taskwarden.model.tallies import SAMPLE, Tally


async def _tallies(connection: Connection, rows: str, *arguments: Any) -> list[Tally]:
    """`rows` is a query for the columns of a Tally's members: key, id, at and detail."""
    found = await connection.fetch(
        f"""select key, count(*), (array_agg(id order by at, id))[:{SAMPLE}], min(at), min(detail)
            from ({rows}) r (key, id, at, detail) group by key order by key""",
        *arguments,
    )
    return [Tally(*row) for row in found]


async def dead_letters(connection: Connection, shadow: bool) -> list[Tally]:
    """By kind."""
    return await _tallies(
        connection, "select kind, id, first_at, cause from taskwarden.dead_letter where shadow = $1", shadow
    )


async def stuck_deliveries(connection: Connection, before: datetime) -> list[Tally]:
    """By channel: what was due by then, or has been failing since."""
    return await _tallies(
        connection,
        """select channel, coalesce(task_id, id), created, failure ->> 'cause' from taskwarden.outbox
           where not (dead or in_digest)
             and (due_at < $1 or (failure is not null and due_at is not null and created < $1))""",
        before,
    )


async def _watched(connection: Connection, at: str, condition: str, *arguments: Any) -> list[Tally]:
    rows = f"select '', task_id, {at}, null::text from taskwarden.watch where shadow = $1 and {condition}"
    return await _tallies(connection, rows, *arguments)


async def late_timers(connection: Connection, shadow: bool, before: datetime) -> list[Tally]:
    return await _watched(connection, "wake_at", "wake_at < $2", shadow, before)


async def locked_tasks(connection: Connection, shadow: bool, before: datetime, now: datetime) -> list[Tally]:
    """A busy task is looked at every few seconds, so only those with a timer that soon are read."""
    since = "(memo ->> 'unreachable_since')::timestamptz"
    soon = "wake_at between $2 and $3::timestamptz + interval '1 minute'"
    return await _watched(connection, since, f"{soon} and {since} < $2", shadow, before, now)


async def waiting_tasks(connection: Connection, shadow: bool, limit: int) -> list[str]:
    rows = await connection.fetch(
        "select task_id from taskwarden.watch where waiting and shadow = $1 limit $2", shadow, limit
    )
    return [task_id for (task_id,) in rows]


async def held_deadlines(connection: Connection, shadow: bool) -> list[Tally]:
    return await _watched(connection, "deadline", "held", shadow)


async def failing_conditions(connection: Connection, shadow: bool) -> list[Tally]:
    """By condition."""
    return await _tallies(
        connection,
        """select c.key, task_id, null::timestamptz, c.value
           from taskwarden.watch, json_each_text(memo -> 'conditions') c where memo is not null and shadow = $1""",
        shadow,
    )


async def provisional_deadlines(connection: Connection, shadow: bool) -> list[Tally]:
    return await _watched(connection, "deadline", """state::text like '%"provisional":[2%'""", shadow)
