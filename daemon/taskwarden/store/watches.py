"""The watched tasks, and the records of their cases."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

import msgspec
from msgspec.structs import astuple

from taskwarden.database import Connection, Pool, Statement, to_json
from taskwarden.model.cases import CaseRecord
from taskwarden.model.watches import NO_MEMO, Memo, Watch

_COLUMNS = (
    "task_id text, rev int, rules int, case_id text, pool text, holder text, waiting bool, wake_at timestamptz,"
    " deadline timestamptz, held bool, counted bool, state json, given_by text, assignee text,"
    " had_placeholder bool, memo json"
)
_NAMES = [column.split()[0] for column in _COLUMNS.split(",")]
_decode_memo = msgspec.json.Decoder(Memo).decode
_decode_record = msgspec.json.Decoder(CaseRecord).decode


async def read(connection: Connection | Pool, shadow: bool, ids: Collection[str]) -> dict[str, Watch]:
    rows = await connection.fetch(
        f"select {', '.join(_NAMES)} from taskwarden.watch where task_id = any($2) and shadow = $1",
        shadow,
        ids,
    )
    return {row[0]: Watch(*row[:-1], _decode_memo(row[-1]) if row[-1] else NO_MEMO) for row in rows}  # type: ignore[call-arg]


def write(
    statement: Statement, gate: str, shadow: str, watches: Mapping[str, Watch | None], stored: Collection[str]
) -> None:
    """None deletes. `stored` are the ids that have a row: a plain insert costs less than an upsert."""
    new: list[tuple[object, ...]] = []
    changed: list[tuple[object, ...]] = []
    gone = []
    for task_id, watch in watches.items():
        if watch is None:
            gone.append(task_id)
        else:
            row = (*astuple(watch)[:-1], None if watch.memo == NO_MEMO else to_json(watch.memo))
            (changed if task_id in stored else new).append(row)
    insert = f"insert into taskwarden.watch (shadow, {', '.join(_NAMES)}) select {shadow}, * from"
    if new:
        statement.step("watched", f"{insert} {statement.rows('w', _COLUMNS, new)} where {gate}")
    if changed:  # an upsert finds its row by the key, whatever the planner thinks
        statement.step(
            "rewatched",
            f"""{insert} {statement.rows("w", _COLUMNS, changed)} where {gate} on conflict (task_id, shadow)
                do update set {", ".join(f"{name} = excluded.{name}" for name in _NAMES[1:])}""",
        )
    if gone:
        ids = statement.value(gone, "text[]")
        statement.step(
            "unwatched",
            f"delete from taskwarden.watch where task_id = any({ids}) and shadow = {shadow} and {gate}",
        )


def in_mode(shadow: str) -> str:
    """A condition in a form that no index serves, or a small table's would be chosen for this column alone."""
    return f"(shadow = {shadow}) is true"


def is_unwatched(task_id: str, shadow: bool) -> str:
    """A condition on the task whose id is this expression."""
    row = f'task_id = {task_id} collate "C" and shadow = {shadow} and case_id is not null'
    return f"not exists (select from taskwarden.watch where {row} offset 0)"


def waiting_in(statement: Statement, shadow: str, cases: Collection[str]) -> str:
    """A query for the waiting tasks of these cases."""
    listed = statement.value(list(cases), "text[]")
    return f"select task_id from taskwarden.watch where case_id = any({listed}) and waiting and {in_mode(shadow)}"


def wake(statement: Statement, gate: str, shadow: str, queries: Iterable[str], but: Collection[str], now: str) -> str:
    """Give the tasks that these queries find another look. Returns the condition that there was one."""
    statement.step(
        "woken",
        f"""update taskwarden.watch set wake_at = least(wake_at, {now})
            where task_id = any(array({" union all ".join(queries)})) and shadow = {shadow}
              and task_id <> all({statement.value(list(but), "text[]")}) and {gate} returning 1""",
    )
    return "exists (select from woken)"


async def wake_for_new_directory(connection: Connection, now: datetime) -> None:
    """The waiting tasks, and those that we gave to someone who has left or who is or will be away."""
    await connection.execute(
        """update taskwarden.watch set wake_at = least(wake_at, $1)
           where waiting or (given_by is not null and holder collate "C" in (
               select person from taskwarden.workload l where open > 0 and (
                   not exists (select from taskwarden.person where id = l.person and active)
                   or exists (select from taskwarden.absence where person = l.person and (ends > $1 or ends is null))
               )))""",
        now,
    )


async def next_timers(connection: Connection, shadow: bool, limit: int, now: datetime) -> list[tuple[str, datetime]]:
    """The timers that are due, earliest first; if none is, the next one."""
    rows = await connection.fetch(
        f"""with due as (select task_id, wake_at from taskwarden.watch where wake_at <= $2 and {in_mode("$1")}
                        order by wake_at limit $3)
           select * from due
           union all
           (select task_id, wake_at from taskwarden.watch
            where wake_at > $2 and {in_mode("$1")} and not exists (select from due) order by wake_at limit 1)""",
        shadow,
        now,
        limit,
    )
    return [(task_id, wake_at) for task_id, wake_at in rows]


async def count_troubled(pool: Pool, shadow: bool, now: datetime) -> tuple[int, int, int]:
    """How many tasks nobody can take, how many are overdue, and how many of those are held."""
    [row] = await pool.fetch(
        """select (select count(*) from taskwarden.watch w where waiting and shadow = $1 and not exists (
                       select from taskwarden.queue q where q.task_id = w.task_id and q.shadow = $1)),
                  count(*), count(*) filter (where held)
           from taskwarden.watch where (counted or held) and deadline <= $2 and shadow = $1""",
        shadow,
        now,
    )
    return row[0], row[1], row[2]


async def held_tasks(pool: Pool, shadow: bool) -> list[str]:
    rows = await pool.fetch("select task_id from taskwarden.watch where held and shadow = $1 order by deadline", shadow)
    return [task_id for (task_id,) in rows]


async def read_records(connection: Connection, shadow: bool, cases: Collection[str]) -> dict[str, CaseRecord]:
    rows = await connection.fetch(
        "select case_id, record from taskwarden.case_record where case_id = any($2) and shadow = $1",
        shadow,
        cases,
    )
    return {case_id: _decode_record(record) for case_id, record in rows}


def write_records(statement: Statement, gate: str, shadow: str, records: Mapping[str, CaseRecord]) -> None:
    values = ((id_, to_json(record), record.is_beyond_history) for id_, record in records.items())
    rows = statement.rows("r", "id text, record varchar, beyond_history bool", values)
    statement.step(
        "recorded",
        f"""insert into taskwarden.case_record select {shadow}, * from {rows} where {gate}
            on conflict (case_id, shadow) do update
            set record = excluded.record, beyond_history = excluded.beyond_history""",
    )
