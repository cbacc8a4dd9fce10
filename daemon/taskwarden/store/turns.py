"""Whose turn it is in each pool."""

from collections.abc import Mapping

import msgspec

from taskwarden.database import Connection, Pool, Statement, to_json
from taskwarden.model.decisions import TurnKey
from taskwarden.model.intents import Json
from taskwarden.model.people import CANDIDATES, pool_named

OF_CANDIDATES_KEPT = 5000


async def read(connection: Connection, shadow: bool, after_serial: int) -> dict[TurnKey, Json]:
    rows = await connection.fetch(
        "select tenant, pool, turn from taskwarden.turn where shadow = $1 and serial > $2",
        shadow,
        after_serial,
    )
    return {(tenant, pool): msgspec.json.decode(turn) for tenant, name, turn in rows if (pool := pool_named(name))}


def write(statement: Statement, gate: str, shadow: str, serial: str, turns: Mapping[TurnKey, Json]) -> None:
    rows = ((tenant, str(pool), to_json(turn)) for (tenant, pool), turn in turns.items())
    statement.step(
        "turned",
        f"""insert into taskwarden.turn
            select {shadow}, *, {serial} from {statement.rows("t", "tenant text, pool text, turn json", rows)}
            where {gate}
            on conflict (shadow, tenant, pool) do update set turn = excluded.turn, serial = excluded.serial""",
    )


async def forget_unused(pool: Pool) -> None:
    """Each set of candidate users has a turn, and an application can make up such sets without end."""
    await pool.execute(
        """delete from taskwarden.turn where (shadow, tenant, pool) in (
               select shadow, tenant, pool from taskwarden.turn where starts_with(pool, $1)
               order by serial desc offset $2 for update skip locked)""",
        f"#{CANDIDATES}",
        OF_CANDIDATES_KEPT,
    )
