"""Strategies: `taskwarden replay` under each, with 200 pools of 25 people and with one pool of 5,000."""

import csv
from collections.abc import Sequence
from statistics import median

from bench import allocation
from bench.check import verify
from bench.harness import BenchError, connected, stage
from bench.organisation import MEMBERSHIPS, POOLS
from bench.site import Site
from taskwarden.demo.postgres import Server

SIZES = (10_000,)
COLUMNS = ("tasks", "rule", "pools of 25, tasks/s", "pool of 5,000, tasks/s")

CAPACITY = 20  # far above a fair share, so no strategy may exceed it
RULES = (
    'strategy = "round_robin"',
    'strategy = "least_recent"',
    'strategy = "least_loaded"',
    'strategy = "weighted"',
    f"capacity = {CAPACITY}",
)
WEIGHTS = (0.5, 0.8, 1, 1, 1.5)


async def prepare(server: Server, tasks: int) -> Site:
    return await allocation.prepare(server, tasks, name="strategies")


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    rows, settings = [], site.settings.read_text()
    tasks = len(site.events.read_text().splitlines())
    for rule in RULES:
        site.settings.write_text(f"{settings}\n[[pools]]\n{rule}\n")
        speeds = []
        for one_pool in (False, True):
            with stage(f"{rule}, in {'one pool' if one_pool else 'small pools'}"):
                speeds.append(tasks / median([await _seconds(site, one_pool) for _ in range(runs)]))
        rows.append([f"{tasks:,}", rule, *(f"{speed:,.0f}" for speed in speeds)])
    return list(rows)


async def _seconds(site: Site, one_pool: bool) -> float:
    site.reset()
    people, only = site.folder / "weighted.csv", POOLS[0]
    with people.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("id", "department", "roles", "weight"))
        for number, (person, *pool) in enumerate(MEMBERSHIPS):
            place = (only.department, only.role) if one_pool else pool
            writer.writerow((person, *place, WEIGHTS[number % len(WEIGHTS)]))
    site.run("directory", "import", "--people", people, "--yes")
    async with connected(site.url) as connection:
        # Small pools are rewritten too, so that both runs find the same pages.
        for table in ("act_ru_task", "act_hi_taskinst"):
            await connection.execute(
                f"update {table} set assignee_ = coalesce($1, assignee_) where assignee_ like '#%'",
                only.placeholder if one_pool else None,
            )
        await connection.execute("vacuum act_ru_task, act_hi_taskinst")
        await connection.execute("checkpoint")
        seconds = site.run("replay", site.events).seconds
        if waiting := await connection.fetchval("select count(*) from act_ru_task where assignee_ like '#%'"):
            raise BenchError(f"Taskwarden left {waiting:,} tasks waiting.")
        most = await connection.fetchval("select count(*) from act_ru_task group by assignee_ order by 1 desc limit 1")
    if most > CAPACITY:
        raise BenchError(f"Taskwarden gave one person {most:,} tasks.")
    if not one_pool:
        await verify(site.url, "Taskwarden")
    return seconds
