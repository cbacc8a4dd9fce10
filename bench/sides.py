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
    choices: Sequence[Choice] = ()


Side = Callable[[Server, Site], Awaitable[Run]]

CHOSEN = "select task, assignee_, proc_inst_id_ from bench.waiting join act_ru_task on id_ = task order by arrival"

_done: dict[tuple[Side, str], list[Run]] = {}


async def runs_of(side: Side, server: Server, site: Site, runs: int) -> Sequence[Run]:
    """Benchmarks that need the same side on the same template share its runs."""
    done = _done.setdefault((side, server.socket_url(site.template)), [])
    while len(done) < runs:
        done.append(await side(server, site))
        server.drop_database(site.database)  # or its vacuum would run in the next side's time
    return done[:runs]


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


async def choices(server: Server, site: Site) -> Sequence[Choice]:
    """Those of `replay`, for the sides that decide nothing."""
    [run] = await runs_of(replay, server, site, 1)
    return run.choices


async def plain_sql(server: Server, site: Site) -> Run:
    given = await choices(server, site)
    return Run(min([await _write_floor(site, given, connections) for connections in floor.CONNECTIONS]))


async def _write_floor(site: Site, given: Sequence[Choice], connections: int) -> float:
    with stage(f"Copying {site.template}"):
        site.reset()
    with stage(f"Writing the floor on {connections} connections"):
        seconds = (await floor.write(site.url, given, connections)).seconds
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
        given = [Choice(*row) for row in await connection.fetch(CHOSEN)]
    return Run(run.seconds, run.peak_bytes, await verify(site.url, "Taskwarden"), given)
