"""Allocation by a loop over Flowable's own `setAssignee`, inside its JVM, beside `taskwarden replay`.

The loop decides nothing: it is told each task's person. It is warmed up, and the best of its trials is its figure.
That trial is repeated last of all, in case the JVM was still getting quicker.
"""

from collections.abc import Sequence
from functools import partial
from statistics import median

from bench import allocation, sides
from bench.check import verify
from bench.flowable import flowable
from bench.harness import connected, median_seconds, stage
from bench.site import Site
from taskwarden.demo.postgres import Server

SIZES = (allocation.SIZES[-1],)
COLUMNS = ("tasks", "side", "threads", "tasks/s", "replay is", "target")

WARM_UP, TRIAL = 0.4, 0.05  # shares of the tasks
GROUPED = 50
TRIALS = [*((threads, GROUPED) for threads in (2, 4, 8)), *((threads, 1) for threads in (1, 2, 4, 8, 16))]

CHOICES = """
select w.task, (select m.person from bench.climb c join bench.member m using (department, role)
                where c.placeholder = w.placeholder and c.level = 0 and m.person <> all(barred)
                order by hashtext(m.person || w.task) limit 1)
from bench.waiting w join act_ru_task t on t.id_ = w.task,
     lateral (select array_agg(user_id_::text) as barred from act_ru_identitylink
              where proc_inst_id_ = t.proc_inst_id_) links
order by w.arrival
"""

prepare = partial(allocation.prepare, name="java")


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    tasks = len(site.arrivals)
    ours = tasks / median_seconds(await sides.runs_of(sides.replay, server, site, runs))
    done = [await _trials(server, site) for _ in range(runs)]
    speeds = {trial: median(run[trial] for run in done) for trial in TRIALS}
    rows: list[Sequence[str]] = [(f"{tasks:,}", "taskwarden replay", "", f"{ours:,.0f}")]
    for (threads, together), speed in speeds.items():
        side = "setAssignee" if together == 1 else f"setAssignee, {together} in a transaction"
        best = speed == max(other for (_, size), other in speeds.items() if size == together)
        verdict = (f"{ours / speed:.2f} times", "10 times" if together == 1 else "") if best else ()
        rows.append((f"{tasks:,}", side, str(threads), f"{speed:,.0f}", *verdict))
    return rows


async def _trials(server: Server, site: Site) -> dict[tuple[int, int], float]:
    with stage(f"Copying {site.template}"):
        server.create_database(site.database, site.template)
        async with connected(site.url) as connection:
            choices = [tuple(row) for row in await connection.fetch(CHOICES)]
            await connection.execute("checkpoint")
    used, speeds = 0, {}

    async def speed(share: float, threads: int, together: int) -> float:
        nonlocal used
        some = choices[used : (used := used + int(len(choices) * share))]
        return len(some) / float(await engine.call("bench", "assign", some, threads, together))

    with flowable(server, site.database) as engine:
        with stage("Warming Flowable up"):
            await speed(WARM_UP / 4, 2, GROUPED)
            await speed(WARM_UP * 3 / 4, 2, 1)  # few threads leave the JIT room
        with stage("Calling setAssignee"):
            for trial in TRIALS:
                speeds[trial] = await speed(TRIAL, *trial)
            best = max((trial for trial in TRIALS if trial[1] == 1), key=speeds.__getitem__)
            speeds[best] = max(speeds[best], await speed(2 * TRIAL, *best))
    await verify(site.url, "The Java loop", only=site.tasks[:used])
    server.drop_database(site.database)
    return speeds
