"""Runs baseline.sql, the stored procedure, with every advantage.

Its calls are prepared, and are told the task's pool. Each pool keeps to one connection, so no call waits for
another's lock, and the connections get equal shares. The clock starts when the connections are open.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import asyncpg

from bench.harness import HERE, Measurement, connected

CONNECTIONS = 4
SESSION = {"plan_cache_mode": "force_generic_plan"}  # so that no call is planned anew


async def install(url: str) -> None:
    async with connected(url) as connection:
        await connection.execute((HERE / "baseline.sql").read_text())
        await connection.execute(
            """insert into baseline.person select person, department from bench.member;
               insert into baseline.person_role select role, person from bench.member"""
        )
        await connection.execute("vacuum analyze baseline.person, baseline.person_role, baseline.absence")
        await connection.execute("checkpoint")


async def allocate(url: str, calls: Sequence[tuple[str | None, str]]) -> Measurement:
    """A call is a task and its placeholder. With no task it drains that pool's backlog."""
    lanes: list[list[tuple[str | None, str]]] = [[] for _ in range(CONNECTIONS)]
    lane_of = _share_out(Counter(placeholder for _, placeholder in calls))
    for call in calls:
        lanes[lane_of[call[1]]].append(call)
    async with asyncpg.create_pool(
        url, min_size=CONNECTIONS, max_size=CONNECTIONS, server_settings=SESSION
    ) as connections:
        began = time.perf_counter()
        await asyncio.gather(*(_call_for_each(connections, lane) for lane in lanes))
        return Measurement(time.perf_counter() - began)


def _share_out(calls_by_pool: Counter[str]) -> dict[str, int]:
    loads, lane_of = [0] * CONNECTIONS, {}
    for placeholder, calls in calls_by_pool.most_common():
        lane_of[placeholder] = lane = loads.index(min(loads))
        loads[lane] += calls
    return lane_of


async def _call_for_each(connections: "asyncpg.Pool[Any]", calls: Sequence[tuple[str | None, str]]) -> None:
    async with connections.acquire() as connection:
        call = await connection.prepare("select baseline.allocate($1, $2)")
        for task, placeholder in calls:
            await call.fetchval(placeholder, task)
