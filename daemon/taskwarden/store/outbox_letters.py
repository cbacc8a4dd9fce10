"""Entries of the outbox that are dead letters: sent again, thrown away, or left without their channel."""

from collections.abc import Iterable
from datetime import datetime

from taskwarden.database import Pool
from taskwarden.store.outbox import LEASE, LETTER, finish, session


def _seq_of(letter_id: str) -> int | None:
    digits = letter_id.removeprefix(LETTER)
    return int(digits) if digits != letter_id and digits.isdecimal() and len(digits) < 19 else None


async def revive(pool: Pool, letter_id: str, now: datetime) -> bool:
    """Have a dead letter sent again, under its old id. False if there is no such letter."""
    revived = await pool.fetchval(
        f"""with revived as (update taskwarden.outbox set dead = false, failure = null, digest = null, due_at = $2
                             where seq = $1 and dead returning seq),
            cleared as (delete from taskwarden.dead_letter where id in (select '{LETTER}' || seq from revived))
            select true from revived""",
        _seq_of(letter_id),
        now,
    )
    return bool(revived)


async def discard(pool: Pool, letter_ids: Iterable[str]) -> None:
    async with session(pool) as connection:
        rows = await connection.fetch(
            "select seq from taskwarden.outbox where seq = any($1) and dead for update", list(map(_seq_of, letter_ids))
        )
        await finish(connection, {seq: "discarded" for (seq,) in rows}, None)


async def resume(pool: Pool, channel: str, now: datetime) -> None:
    """A channel starts: its strays are its own again, and dead letters that get further attempts get one now."""
    await pool.execute(
        f"""with resumed as (
                update taskwarden.outbox set dead = failure is not null, due_at = least(due_at, $2)
                where channel = $1 and dead and due_at is not null returning seq, dead)
            delete from taskwarden.dead_letter where id in (select '{LETTER}' || seq from resumed where not dead)""",
        channel,
        now,
    )


async def show_strays(pool: Pool, channel: str, now: datetime) -> None:
    """Make dead letters of a channel's entries, unless a replica with other settings is sending them."""
    await pool.execute(
        f"""with stray as (
                update taskwarden.outbox set dead = true, failure = null
                where channel = $1 and not dead and due_at is not null
                  and not exists (select from taskwarden.lease where name = '{LEASE}' || $1 and until > now())
                returning *)
            insert into taskwarden.dead_letter
                (id, kind, task_id, origin, body, cause, attempts, first_at, last_at)
            select '{LETTER}' || seq, 'delivery', task_id, 'channel ' || channel, convert_to(payload::text, 'UTF8'),
                   $2, 0, $3, $3
            from stray on conflict do nothing""",
        channel,
        f"The channel {channel} is not in the settings: put it back to have this sent, or discard it.",
        now,
    )
