"""The reasons for what we did, and how each deadline ended."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import astuple

from taskwarden.database import Pool, Statement
from taskwarden.model.watches import AuditEntry, DeadlineEnd

ENTRY = ", ".join(AuditEntry.__struct_fields__)
# By REST, the entry `change` stands unless the next word on that task's call is that it was abandoned.
STANDS = """'abandon' is distinct from (
    select action from taskwarden.audit where task_id = change.task_id and serial > change.serial and not shadow
    order by serial, position limit 1)"""
_COLUMNS = "task_id text, case_id text, handler text, ordered_by text, action text, was text, became text, reason json"


def write(statement: Statement, gate: str, shadow: str, serial: str, now: str, entries: Sequence[AuditEntry]) -> None:
    rows = statement.rows("a", f"position int, {_COLUMNS}", ((n, *astuple(entry)) for n, entry in enumerate(entries)))
    statement.step(
        "audited", f"insert into taskwarden.audit select {shadow}, {serial}, {now}, * from {rows} where {gate}"
    )


def write_outcomes(statement: Statement, gate: str, shadow: str, outcomes: Sequence[DeadlineEnd]) -> None:
    rows = statement.rows("o", "at timestamptz, task_id text, outcome text, holder text", outcomes)
    statement.step(
        "settled", f"insert into taskwarden.outcome select {shadow}, * from {rows} where {gate} on conflict do nothing"
    )


async def outcomes_since(pool: Pool, shadow: bool, since: datetime) -> Counter[str]:
    rows = await pool.fetch(
        "select outcome, count(*) from taskwarden.outcome where at > $2 and shadow = $1 group by 1", shadow, since
    )
    return Counter(dict(map(tuple, rows)))
