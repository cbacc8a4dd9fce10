"""The rival of our timers: a Flowable timer job that reassigns its task, on the async executor, with every advantage.

A job is told its task and the manager. It belongs to no execution, so it locks no instance and moves no process.
For timers that fall due one by one the executor polls every few milliseconds, where its default is ten seconds.
For the burst it gets whichever tuning has just proved the quickest.
"""

import time
from typing import NamedTuple

from bench.armed import STEADY_RATE, Firing, Run, due_times, lateness
from bench.cases import ZONE
from bench.daemon import PATIENCE
from bench.flowable import flowable
from bench.harness import BenchError, connected, stage
from bench.site import Site
from stack.client import Engine
from taskwarden.database import Connection
from taskwarden.demo.postgres import Server


class Tuning(NamedTuple):
    threads: int
    per_acquisition: int
    wait_ms: int
    global_lock: bool

    def __str__(self) -> str:
        lock = ", global lock" if self.global_lock else ""
        return f"{self.threads} threads, {self.per_acquisition:,} at once, every {self.wait_ms} ms{lock}"


STEADY = Tuning(8, 512, 5, False)
TRIALS = [Tuning(threads, *rest) for threads in (4, 8, 16) for rest in ((512, 50, False), (2048, 50, True))]

ADD_JOBS = """
insert into act_ru_timer_job (id_, rev_, type_, exclusive_, retries_, handler_type_, tenant_id_, create_time_,
                              handler_cfg_, duedate_)
select gen_random_uuid(), 1, 'timer', false, 3, 'reassign', '', now() at time zone $1, job.* from ({jobs}) job
"""
IDLE_JOBS = "select id_ || ' ' || assignee_, due_date_ from act_ru_task"
DUE_JOBS = """select task || ' ' || manager, due at time zone $1
              from unnest($2::text[], $3::timestamptz[]) planned (task, due) join bench.escalation using (task)"""


async def fire(server: Server, site: Site) -> Run:
    async with connected(site.url) as connection:
        firing = await Firing.read(connection)
        with stage("Arming Flowable's timers"):
            await connection.execute(ADD_JOBS.format(jobs=IDLE_JOBS), ZONE)
            await connection.execute("vacuum analyze act_ru_timer_job")
            await connection.execute("checkpoint")
        # ACT_RU_JOB is empty until a burst fills it, and a plan made before that would scan it for each job.
        for setting in ("enable_seqscan", "jit"):
            await connection.execute(f"alter database {site.database} set {setting} = off")
        with flowable(server, site.database) as engine:
            executor = _Executor(engine, connection, site.url)
            with stage("Warming Flowable up, and tuning its executor"):
                best = await executor.tune(firing.spare)
            with stage("Firing Flowable's timers"):
                steady = await executor.fire(STEADY, firing.steady, STEADY_RATE)
                burst = await executor.fire(best, firing.burst)
    return Run(max(burst), None, firing.armed, steady, len(burst), f"one by one: {STEADY}\ntogether: {best}")


class _Executor:
    def __init__(self, engine: Engine, connection: Connection, url: str) -> None:
        self._engine, self._connection, self._url = engine, connection, url

    async def tune(self, tasks: list[str]) -> Tuning:
        size = len(tasks) // (2 * len(TRIALS))
        warming, seconds = tasks[size * len(TRIALS) :], {}
        for half, tuning in enumerate(TRIALS[:2]):
            await self.fire(tuning, warming[half::2])
        for number, tuning in enumerate(TRIALS):
            seconds[tuning] = max(await self.fire(tuning, tasks[number * size : (number + 1) * size]))
        return min(TRIALS, key=seconds.__getitem__)

    async def fire(self, tuning: Tuning, tasks: list[str], rate: float = float("inf")) -> list[float]:
        await self._engine.call("bench", "startExecutor", *tuning)
        await self._connection.execute("vacuum act_ru_job")
        start = time.time() + 0.5 + len(tasks) / 4000
        due = due_times(tasks, start, rate)
        await self._connection.execute(ADD_JOBS.format(jobs=DUE_JOBS), ZONE, list(due), list(due.values()))
        if time.time() > start:
            raise BenchError("The machine is too busy: Flowable's timers were due before they were armed.")
        committed = await self._engine.call("bench", "awaitJobs", len(tasks), PATIENCE)
        return await lateness(self._url, "Flowable", due, committed)
