"""A digest is an entry of its own that carries others, so that every attempt at it has the same id."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from taskwarden.database import Connection
from taskwarden.model.notices import Entry
from taskwarden.store.outbox import ENTRY, entry_of

_LOOSE = "channel = $1 and due_at is not null and kind not in ('call', 'digest')"


async def gather(
    connection: Connection,
    channel: str,
    ripe_at: datetime,
    now: datetime,
    *,
    by_person: bool,
    most: int | None,
    all_kinds: bool,
) -> None:
    """Whoever has a notice from `ripe_at` or before gets a digest of all theirs, in parts of at most `most`.

    Without `all_kinds`, that is so only for the notices that asked for a digest.
    """
    loose = _LOOSE if all_kinds else f"{_LOOSE} and in_digest"
    if not await connection.fetchval(
        f"select true from taskwarden.outbox where {loose} and due_at <= $2 limit 1", channel, ripe_at
    ):
        return
    await connection.execute(
        f"""with loose as (
                select seq, id, created, reader, min(due_at) over (partition by reader) as first_due,
                       coalesce((row_number() over (partition by reader order by seq) - 1) / $5::int, 0) as part
                from (select *, case when $4 then recipient end as reader from taskwarden.outbox where {loose}) o),
            parts as (
                select nextval(pg_get_serial_sequence('taskwarden.outbox', 'seq')) as digest, reader,
                       'digest-' || (array_agg(id order by seq))[1] as id, min(created) as created,
                       array_agg(seq) as members
                from loose where first_due <= $2 group by reader, part),
            made as (
                insert into taskwarden.outbox (seq, id, channel, kind, recipient, payload, created, due_at)
                overriding system value select digest, id, $1, 'digest', reader, '{{}}', created, $3 from parts)
            update taskwarden.outbox o set digest = p.digest, due_at = null
            from (select digest, unnest(members) as seq from parts) p where o.seq = p.seq""",
        channel,
        ripe_at,
        now,
        by_person,
        most,
    )


async def members(connection: Connection, digests: Collection[int]) -> dict[int, list[Entry]]:
    rows = await connection.fetch(
        f"select o.digest, {ENTRY} from taskwarden.outbox o where o.digest = any($1) order by o.digest, o.seq",
        list(digests),
    )
    found: defaultdict[int, list[Entry]] = defaultdict(list)
    for digest, *entry in rows:
        found[digest].append(entry_of(entry))
    return found


async def totals(connection: Connection, digest: int) -> dict[str, int]:
    """How many tasks had a notice of each kind."""
    rows = await connection.fetch(
        "select kind, count(distinct task_id) from taskwarden.outbox where digest = $1 group by kind", digest
    )
    return dict(map(tuple, rows))
