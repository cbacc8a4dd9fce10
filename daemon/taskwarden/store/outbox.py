"""Notices and calls on their way out, and what became of them."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from taskwarden.database import Connection, Pool, Statement, to_json
from taskwarden.model.failures import Failure, Verdict
from taskwarden.model.notices import Delivery, Entry, Receipt
from taskwarden.model.people import Person
from taskwarden.model.watches import DeadLetter
from taskwarden.store import dead_letters

LEASE = "channel:"  # followed by its name
LETTER = "delivery-"  # followed by the entry's seq
_decode_failure = msgspec.json.Decoder(Failure).decode

ENTRY = """o.id, o.channel, o.kind, o.task_id, o.recipient, o.payload, o.created, o.seq, o.failure,
    o.kind = 'reminder' and exists (
        select from taskwarden.outbox n
        where n.task_id = o.task_id and n.seq > o.seq and n.channel || '' = o.channel and n.kind = 'reminder'
          and n.recipient = o.recipient and n.created > o.created offset 0)"""


def entry_of(row: Sequence[Any]) -> Entry:
    id_, channel, kind, task_id, recipient, payload, created, seq, failure, superseded = row
    failure = failure and _decode_failure(failure)
    return Entry(
        id_, channel, kind, task_id, recipient, msgspec.json.decode(payload), created, seq, failure, superseded
    )


@asynccontextmanager
async def session(pool: Pool) -> AsyncIterator[Connection]:
    """A short transaction that goes by the indexes: a storm fills a table that the planner knows as empty."""
    async with pool.acquire() as connection, connection.transaction():
        await connection.execute(
            """set local enable_seqscan = off; set local enable_bitmapscan = off; set local enable_sort = off;
               set local enable_hashjoin = off; set local enable_mergejoin = off; set local jit = off;
               set local idle_in_transaction_session_timeout = '5s'"""
        )
        yield connection


def write(statement: Statement, gate: str, deliveries: Sequence[Delivery]) -> None:
    names = "id, channel, kind, task_id, recipient, payload, created, in_digest"
    rows = statement.rows(
        "d",
        "id text, channel text, kind text, task_id text, recipient text, payload json, created timestamptz, later bool",
        (
            (d.id, d.channel, d.kind, d.task_id, d.recipient, to_json(d.payload), d.created, d.in_digest)
            for d in deliveries
        ),
    )
    statement.step(
        "posted",
        f"insert into taskwarden.outbox ({names}, due_at) select *, created from {rows} where {gate}",
    )


async def due(
    connection: Connection,
    channel: str,
    now: datetime,
    limit: int,
    *,
    only: Sequence[str] | None = None,
    but_for: Collection[str] = (),
) -> list[Entry]:
    """The next entries to send: of each task its first, and no notice for the people in `but_for`.

    `only` is "call", "digest" or both. Entries of other kinds then wait, and hold nothing up; nor does a dead letter.
    Those that have failed come last, so that one bad recipient delays nobody else.
    """
    # The concatenation keeps the planner from reaching a task's entries by way of the channel's index.
    rows = await connection.fetch(
        f"""select {ENTRY} from taskwarden.outbox o
            where o.channel = $1 and o.due_at <= $2 and (o.recipient = any($5) and o.kind <> 'call') is not true
              and (o.busy_until > now()) is not true and not o.in_digest
              {"and o.kind in ('call', 'digest') and o.kind = any($4)" if only else ""}
              and not exists (
                  select from taskwarden.outbox e
                  where e.task_id = o.task_id and e.seq < o.seq and e.channel || '' = o.channel and not e.dead
                    and e.digest is null and not e.in_digest
                    and ($4::text[] is null or e.kind = any($4)) offset 0)
            order by o.failure is not null, o.due_at, o.seq limit $3""",
        channel,
        now,
        limit,
        only,
        list(but_for),
    )
    return [entry_of(row) for row in rows]


async def postpone(connection: Connection, seq: int, until: datetime) -> None:
    await connection.execute("update taskwarden.outbox set due_at = $2 where seq = $1", seq, until)


async def people(connection: Connection, ids: Collection[str]) -> dict[str, Person]:
    """Addresses are read when they are needed, so that mending one helps the notices that already wait."""
    rows = await connection.fetch(
        """select id, name, active, email, phone, tenant, dingtalk, wecom, feishu
           from taskwarden.person where id = any($1)""",
        list(ids),
    )
    return {row["id"]: Person(**row) for row in rows}


async def finish(connection: Connection, receipts: Mapping[int, Receipt], now: datetime | None) -> None:
    """Take entries out, each digest with the notices that it carried."""
    if not receipts:
        return
    await connection.execute(
        f"""with carried as (delete from taskwarden.outbox where digest = any($1) returning *, digest as asked),
            alone as (delete from taskwarden.outbox where seq = any($1) returning *, seq as asked),
            gone as (select * from alone union all select * from carried),
            cleared as (delete from taskwarden.dead_letter
                        where id = any(array(select '{LETTER}' || seq from gone where dead)))
            insert into taskwarden.receipt
            select task_id, seq, id, channel, kind, recipient, created, ($2::text[])[array_position($1, asked)],
                   coalesce($3, now()), digest is not null
            from gone where task_id is not null""",
        list(receipts),
        list(receipts.values()),
        now,
    )


class Setback(NamedTuple):
    entry: Entry
    failure: Failure
    verdict: Verdict


async def put_back(connection: Connection, setbacks: Sequence[Setback], now: datetime) -> None:
    if not setbacks:
        return
    statement = Statement()
    rows = statement.rows(
        "s",
        "seq bigint, failure json, due_at timestamptz, dead bool",
        ((entry.seq, to_json(failure), verdict.retry_at, verdict.dead) for entry, failure, verdict in setbacks),
    )
    statement.step(
        "kept",
        f"""update taskwarden.outbox o set failure = s.failure, due_at = s.due_at, dead = s.dead
            from {rows} where o.seq = s.seq returning '{LETTER}' || o.seq as letter""",
    )
    dead_letters.clear(statement, "true", [f"{LETTER}{s.entry.seq}" for s in setbacks if not s.verdict.dead])
    if letters := [_letter(*setback) for setback in setbacks if setback.verdict.dead]:
        still_there = "d.id = any(array(select letter from kept))"  # an operator may have discarded it meanwhile
        dead_letters.write(statement, still_there, statement.value(now, "timestamptz"), letters)
    await connection.execute(statement.text("select"), *statement.arguments)


def _letter(entry: Entry, failure: Failure, verdict: Verdict) -> DeadLetter:
    body = msgspec.json.encode({"id": entry.id, "kind": entry.kind, "recipient": entry.recipient} | entry.payload)
    origin = f"channel {entry.channel}"
    return DeadLetter(
        f"{LETTER}{entry.seq}", "delivery", entry.task_id, origin, body, failure.cause, failure.attempts,
        verdict.retry_at,
    )  # fmt: skip


async def backlog(pool: Pool) -> dict[str, tuple[int, datetime]]:
    """By channel: how many entries wait, and since when. Dead letters are not among them."""
    rows = await pool.fetch(
        """select channel, count(*), min(created) from taskwarden.outbox
           where not dead and due_at is not null and not in_digest group by channel"""
    )
    return {channel: (count, oldest) for channel, count, oldest in rows}


async def of_task(pool: Pool, task_id: str) -> list[dict[str, Any]]:
    """Each notice and call about a task, in order. `outcome` is a receipt's, or waiting, failing or dead."""
    rows = await pool.fetch(
        f"""select id, channel, kind, recipient, created, outcome, at, in_digest, cause, letter from (
                select seq, id, channel, kind, recipient, created, outcome, at, in_digest, null as cause, null as letter
                from taskwarden.receipt where task_id = $1
                union all
                select o.seq, o.id, o.channel, o.kind, o.recipient, o.created,
                       case when c.dead then 'dead' when c.failure is not null then 'failing' else 'waiting' end,
                       null, o.digest is not null, c.failure ->> 'cause', case when c.dead then '{LETTER}' || c.seq end
                from taskwarden.outbox o join taskwarden.outbox c on c.seq = coalesce(o.digest, o.seq)
                where o.task_id = $1) as entry
            order by seq""",
        task_id,
    )
    return [dict(row) for row in rows]
