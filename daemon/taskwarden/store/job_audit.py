"""Audit entries for what an operator does to the engine's jobs. They stand under the id of the job's instance."""

from datetime import datetime

from msgspec.structs import astuple

from taskwarden.database import Pool
from taskwarden.model.watches import AuditEntry
from taskwarden.store.audit import ENTRY


async def append(pool: Pool, entry: AuditEntry, now: datetime) -> None:
    """No task is changed, so no batch has to give way: the entry shares the serial of the last one."""
    while not await pool.fetchval(
        f"""insert into taskwarden.audit (shadow, serial, at, position, {ENTRY})
            select false, serial, $1, (select coalesce(max(position) + 1, 0) from taskwarden.audit where task_id = $2),
                   $2, $3, $4, $5, $6, $7, $8, $9
            from taskwarden.site on conflict do nothing returning true""",
        now,
        *astuple(entry),
    ):
        pass  # another operator took that position
