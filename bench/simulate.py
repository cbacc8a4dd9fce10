"""`taskwarden simulate` as a whole process, on Flowable 7's own history, beside psql exporting the same tasks.

A case of four steps begins about every minute, and no two tasks begin together. A step takes up to three hours,
and is due after two and a half. Nobody was given a case's last step.
"""

import json
from collections.abc import Sequence
from statistics import median

from bench.cases import STEPS
from bench.harness import BenchError, Measurement, connected, measured, stage
from bench.seed import seed
from bench.site import TASKWARDEN, Site
from taskwarden.demo.postgres import Server

SIZES = (10_000, 200_000)
COLUMNS = ("tasks", "side", "seconds", "tasks/s", "peak memory")
SETTINGS = {
    "round robin": "",
    "least loaded, capacity 1": '[[pools]]\nstrategy = "least_loaded"\ncapacity = 1',
    "a ladder": '[[policies]]\nsteps = [{ at = "75%", do = "remind" }, { at = "due", do = "escalate", to = "#clerk" }]',
}

_INTO_THE_PAST = f"""
    update act_hi_procinst p set start_time_ = began, end_time_ = began + interval '12 hours'
    from (select id_, date_trunc('day', localtimestamp) - interval '2 days'
                      - row_number() over (order by start_time_ desc) * interval '60.001 seconds' as began
          from act_hi_procinst) c
    where c.id_ = p.id_;
    update act_hi_taskinst t
    set (start_time_, end_time_, due_date_) = (
        select began, began + (1 + abs(hashtext(t.id_) % 10700)) * interval '1 second', began + interval '150 minutes'
        from (select p.start_time_ + (array_position(array{list(STEPS)}, t.task_def_key_::text) - 1)
                                     * interval '3 hours' as began
              from act_hi_procinst p where p.id_ = t.proc_inst_id_) step);
    update act_hi_identitylink l set create_time_ = t.start_time_ from act_hi_taskinst t where t.id_ = l.task_id_"""


async def prepare(server: Server, tasks: int) -> Site:
    template = f"simulate_{tasks}"
    with stage(f"Seeding a history of {tasks:,} tasks"):
        await seed(server, template, max(tasks // len(STEPS), 1))
        async with connected(server.socket_url(template)) as connection:
            await connection.execute(_INTO_THE_PAST)
            await connection.execute("vacuum analyze")
    site = Site(server, template)
    site.reset()
    return site


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    async with connected(site.url) as connection:
        tasks = await connection.fetchval("select count(*) from act_hi_taskinst")
    sides = {side: [_simulate(site, side, tasks) for _ in range(runs)] for side in SETTINGS}
    export = r"\copy (select * from act_hi_taskinst order by start_time_) to history.csv csv"
    psql = [str(server.binaries / "psql"), "--no-psqlrc", "-c", export, site.url]
    sides["psql export"] = [measured(psql, site.folder / "export.log") for _ in range(runs)]
    rows: list[Sequence[str]] = []
    for side, results in sides.items():
        seconds, peak = median(run.seconds for run in results), max(run.peak_bytes or 0 for run in results)
        rows.append((f"{tasks:,}", side, f"{seconds:.2f}", f"{tasks / seconds:,.0f}", f"{peak / 1e6:.0f} MB"))
    return rows


def _simulate(site: Site, side: str, tasks: int) -> Measurement:
    other, output = site.folder / "other.toml", site.folder / "simulation.json"
    other.write_text(SETTINGS[side])
    with stage(f"Simulating {side}"):
        measurement = measured([TASKWARDEN, "--config", site.settings, "simulate", "--with", other, "--json"], output)
    result = json.loads(output.read_text())
    simulated = result["totals"]["simulated"]
    if simulated["given_out"] != tasks or bool(simulated["escalations"]) != ("escalate" in SETTINGS[side]):
        raise BenchError(f"The simulation of {tasks:,} tasks with {side} gave {simulated}.")
    return measurement
