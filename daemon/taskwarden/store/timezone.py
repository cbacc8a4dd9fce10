"""What is known of the engine's zone, which is read with the site's row, and the timers that a wrong one puts off."""

from datetime import datetime

from taskwarden.database import Connection, Pool


async def record_offset(connection: Connection, minutes: list[int], at: datetime, task_ids: list[str]) -> None:
    await connection.execute(
        """insert into taskwarden.engine_offset values (true, $1, $2, $3)
           on conflict (only_row) do update set minutes = $1, at = $2, task_ids = $3""",
        minutes,
        at,
        task_ids,
    )


async def put_off(pool: Pool, shadow: bool, task_ids: list[str], due_by: datetime) -> None:
    """Put off the timers that a look has left due. That of a task which nobody can take comes back sooner."""
    await pool.execute(
        """update taskwarden.watch
           set wake_at = $3::timestamptz + case when waiting then interval '1 minute' else interval '1 hour' end
           where (task_id, shadow) in (select task_id, shadow from taskwarden.watch
                                       where task_id = any($2) and shadow = $1 and wake_at <= $3
                                       for no key update skip locked)""",
        shadow,
        task_ids,
        due_by,
    )


async def bring_back(connection: Connection, now: datetime) -> None:
    """Undo `put_off`. A look that comes too early does no harm."""
    await connection.execute(
        "update taskwarden.watch set wake_at = $1 where wake_at > $1 and wake_at <= $1 + interval '1 hour'", now
    )
