"""The ways to allocate a whole template. Each runs on a copy of its own, and is checked afterwards."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from bench import baseline, floor
from bench.check import verify
from bench.floor import Choice
from bench.harness import BenchError, Measurement, connected, stage
from bench.site import Site
from taskwarden.demo.postgres import Server


@dataclass(frozen=True)
class Run(Measurement):
    beyond_their_pool: int = 0


Side = Callable[[Server, Site], Awaitable[Run]]

CHOSEN = "select task, assignee_, proc_inst_id_ from bench.waiting join act_ru_task on id_ = task order by arrival"


async def runs_of(side: Side, server: Server, site: Site, runs: int) -> list[Run]:
    done = []
    for _ in range(runs):
        done.append(await side(server, site))
        server.drop_database(site.database)  # or its vacuum would run in the next side's time
    return done


async def procedure(server: Server, site: Site) -> Run:
    return await _call_procedure(server, site, site.arrivals)


async def procedure_on_backlog(server: Server, site: Site) -> Run:
    return await _call_procedure(server, site, [(None, pool) for pool in sorted({pool for _, pool in site.arrivals})])


async def _call_procedure(server: Server, site: Site, calls: Sequence[tuple[str | None, str]]) -> Run:
    with stage(f"Copying {site.template}"):
        server.create_database(site.database, site.template)
        await baseline.install(site.url)
    with stage(f"Calling the stored procedure {len(calls):,} times"):
        seconds = (await baseline.allocate(site.url, calls)).seconds
    return Run(seconds, None, await verify(site.url, "The stored procedure", procedure=True))


async def plain_sql(_: Server, site: Site) -> Run:
    """After `replay`, whose choices it writes."""
    return Run(min([await _write_floor(site, connections) for connections in floor.CONNECTIONS]))


async def _write_floor(site: Site, connections: int) -> float:
    with stage(f"Copying {site.template}"):
        site.reset()
    with stage(f"Writing the floor on {connections} connections"):
        seconds = (await floor.write(site.url, site.choices, connections)).seconds
    async with connected(site.url) as connection:
        for table in ("act_ru_task", "act_hi_taskinst", "act_ru_actinst", "act_hi_actinst"):
            if await connection.fetch(f"select from {table} where assignee_ like '#%' limit 1"):
                raise BenchError(f"The floor left rows of {table} unwritten.")
    return seconds


async def replay(_: Server, site: Site) -> Run:
    with stage(f"Copying {site.template}"):
        site.reset()
    with stage("Running taskwarden replay"):
        run = site.run("replay", site.events)
    async with connected(site.url) as connection:
        site.choices = [Choice(*row) for row in await connection.fetch(CHOSEN)]
    return Run(run.seconds, run.peak_bytes, await verify(site.url, "Taskwarden"))
