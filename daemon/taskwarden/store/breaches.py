"""The breaches of four eyes. None is ever deleted."""

from collections.abc import Collection, Iterable
from datetime import datetime

from msgspec.structs import astuple

from taskwarden.database import Connection, Statement
from taskwarden.model.cases import Breach
from taskwarden.store.watches import in_mode

_NAMES = ", ".join(Breach.__struct_fields__)
_COLUMNS = "case_id text, task_id text, person text, process text, step text, code text, told bool"


def write(statement: Statement, gate: str, shadow: str, now: str, breaches: Iterable[Breach]) -> None:
    statement.step(
        "breached",
        f"""insert into taskwarden.breach (shadow, at, {_NAMES})
            select {shadow}, {now}, * from {statement.rows("b", _COLUMNS, map(astuple, breaches))}
            where {gate} on conflict do nothing""",
    )


async def of_cases(connection: Connection, shadow: bool, cases: Collection[str]) -> list[Breach]:
    sql = f"select {_NAMES} from taskwarden.breach where case_id = any($2) and shadow = $1"
    return [Breach(*row) for row in await connection.fetch(sql, shadow, cases)]


async def steps_told_of(connection: Connection, shadow: bool, since: datetime) -> list[tuple[str, str | None]]:
    sql = f"select distinct process, step from taskwarden.breach where told and at >= $2 and {in_mode('$1')}"
    return [(process, step) for process, step in await connection.fetch(sql, shadow, since)]
