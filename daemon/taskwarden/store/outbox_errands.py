"""The entries of the channel `engine`: the hold on one that is being sent, and its answer.

An answered entry stays until the write that settles its task takes it out, so no crash can lose an answer.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec

from taskwarden.database import Connection, Pool, Statement, to_json
from taskwarden.model.errands import CHANNEL, Answer
from taskwarden.model.failures import Failure
from taskwarden.model.notices import Receipt

_decode_answer = msgspec.json.Decoder(Answer).decode


class Hold(NamedTuple):
    until: datetime  # on the database's clock; it also tells this hold from any other
    taken_over: bool  # the last one ran out, so its call may have reached the engine


async def hold(pool: Pool, seq: int, span: timedelta, own: Hold | None) -> Hold | None:
    """Take or renew the sole right to call. It outlasts the channel's lease. None if the entry is not to be had."""
    row = await pool.fetchrow(
        """with free as (
               select seq, busy_until from taskwarden.outbox where seq = $1 and answer is null
                  and coalesce(busy_until = $3, busy_until < clock_timestamp(), true) for no key update)
           update taskwarden.outbox o set busy_until = clock_timestamp() + $2 from free where o.seq = free.seq
           returning o.busy_until, free.busy_until is not null""",
        seq,
        span,
        own and own.until,
    )
    return None if row is None else Hold(*row)


class Report(NamedTuple):
    """How an attempt ended: with an answer, or with a failure and the time of the next."""

    seq: int
    hold: Hold
    answer: Answer | None = None
    failure: Failure | None = None
    retry_at: datetime | None = None
    keeps_hold: bool = False


async def report(connection: Connection, reports: Sequence[Report]) -> None:
    statement = Statement()
    rows = statement.rows(
        "r",
        "seq bigint, until timestamptz, answer json, failure json, due_at timestamptz, keeps bool",
        (
            (seq, held.until, answer and to_json(answer), failure and to_json(failure), retry_at, keeps)
            for seq, held, answer, failure, retry_at, keeps in reports
        ),
    )
    await connection.execute(
        f"""update taskwarden.outbox o
            set answer = r.answer, failure = r.failure, due_at = r.due_at,
                busy_until = case when r.keeps then r.until end
            from {rows} where o.seq = r.seq and o.busy_until = r.until""",
        *statement.arguments,
    )


async def answered_tasks(connection: Connection, limit: int) -> list[str]:
    rows = await connection.fetch(
        "select task_id from taskwarden.outbox where answer is not null order by seq limit $1", limit
    )
    return [task_id for (task_id,) in rows]


async def answers(connection: Connection, task_ids: Collection[str]) -> dict[str, Answer]:
    """By the errand's id."""
    rows = await connection.fetch(
        "select id, answer::text from taskwarden.outbox where task_id = any($1) and channel || '' = $2",
        task_ids,
        CHANNEL,
    )
    return {errand_id: _decode_answer(answer) for errand_id, answer in rows if answer}


def settle(statement: Statement, gate: str, now: str, settled: Mapping[str, tuple[str, Receipt]]) -> None:
    rows = statement.rows("s", "task_id text, id text, outcome text", ((key, *pair) for key, pair in settled.items()))
    statement.step(
        "answered",
        f"""delete from taskwarden.outbox o using {rows}
            where o.task_id = any(array[s.task_id]) and o.id = s.id and {gate}
            returning o.task_id, seq, o.id, channel, kind, recipient, created, outcome""",
    )
    statement.step("receipted", f"insert into taskwarden.receipt select *, {now}, false from answered")
