"""Timers, with many armed: how late each escalates, and how quickly a burst does, beside Flowable's own executor."""

import time
from collections.abc import Awaitable, Callable, Sequence, Sized
from functools import partial

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bench import executor
from bench.armed import STEADY_RATE, Firing, Run, armed_site, due_times, lateness
from bench.cases import ZONE
from bench.daemon import running
from bench.harness import BenchError, median_seconds, peak_memory, spread, stage
from bench.seed import EVEN, Data
from bench.site import Site
from taskwarden.demo.postgres import Server
from taskwarden.runtime.timers import POLL_SECONDS

SIZES = (30_000, 1_000_000)
COLUMNS = (
    "armed", "pools", "side", "median late", "p99", "worst", "target",
    "together", "tasks/s", "ratio", "target", "peak memory",
)  # fmt: skip

NO_BRAKE = "[brake]\ntakings_per_hour = 1_000_000\n"

# In place of waiting for a month.
BRING_FORWARD = """
with planned as (select * from unnest($2::text[], $3::timestamptz[]) p (task, due)),
moved as (update act_ru_task set due_date_ = due at time zone $1 from planned where id_ = task)
update taskwarden.watch set wake_at = due, deadline = due from planned where task_id = task
"""


async def prepare(server: Server, tasks: int, *, data: Data = EVEN) -> Site:
    return await armed_site(server, "timers", tasks, data)


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    sides: dict[str, Callable[[Site], Awaitable[Run]]] = {
        "Flowable's executor": partial(executor.fire, server),
        "taskwarden": _fire,
        "taskwarden, with a webhook": _fire_and_tell,
    }
    rows: list[Sequence[str]] = []
    speeds = []
    for side, fire in sides.items():
        done = []
        for _ in range(runs):
            with stage(f"Copying {site.template}"):
                site.reset()
            done.append(await fire(site))
        speeds.append(done[0].together / median_seconds(done))
        late = spread([seconds for run in done for seconds in run.late])
        burst = f"{done[0].together:,}", f"{speeds[-1]:,.0f}"
        of_input = f"{done[0].armed:,}", site.data.name
        if done[0].tuning:
            rows.append((*of_input, f"{side}\n{done[0].tuning}", *late, "", *burst))
        else:
            ratio = f"{speeds[-1] / speeds[0]:.2f} times"
            rows.append((*of_input, side, *late, "p99 100 ms", *burst, ratio, "10 times", peak_memory(done)))
    return rows


async def _fire_and_tell(site: Site) -> Run:
    notices: list[bytes] = []

    async def take(request: web.BaseRequest) -> web.Response:
        notices.append(await request.read())
        return web.Response(status=204)

    async with RawTestServer(take) as hook:
        return await _fire(site, f'[channels.ops]\ntype = "webhook"\nurl = "{hook.make_url("/")}"\n', notices)


async def _fire(site: Site, channel: str = "", notices: Sized | None = None) -> Run:
    with stage("Firing our timers"):
        async with running(site, NO_BRAKE + channel) as daemon:
            firing = await Firing.read(daemon.connection)
            start = time.time() + 3 + len(firing.burst) / 4000
            steady = due_times(firing.steady, start, STEADY_RATE)
            burst = due_times(firing.burst, start + len(steady) / STEADY_RATE + 1)
            due = steady | burst
            await daemon.connection.execute(BRING_FORWARD, ZONE, list(due), list(due.values()))
            await daemon.time_commits()
            if time.time() > start - POLL_SECONDS:
                raise BenchError("The machine is too busy: the first timers were due before the run was set up.")
            await daemon.changed(len(due))
            committed, peak = await daemon.commit_times(), daemon.peak_bytes()

            async def all_told() -> bool:
                return notices is None or len(notices) >= len(due)

            await daemon.until(all_told, "send its notices")
    late, together = [await lateness(site.url, "Taskwarden", part, committed) for part in (steady, burst)]
    return Run(max(together), peak, firing.armed, late, len(together))
