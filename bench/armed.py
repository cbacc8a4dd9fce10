"""A database with many timers armed, which the timers' and the idle benchmark share.

The tasks that can fire are whole Flowable cases, armed by Taskwarden's own sweep. The others never fire, so they are
only rows of ACT_RU_TASK, each with a copy of a real timer.
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from bench.harness import BenchError, Measurement, connected, exists, stage
from bench.seed import EVEN, ZONE, seed
from bench.site import Site
from taskwarden.database import Connection
from taskwarden.demo.postgres import Server

HELD = replace(EVEN, name="held", held=True)
POLICY = '[[policies]]\nsteps = [{ at = "due", do = "escalate", to = "manager" }]\n'
STEADY_RATE = 100  # timers a second

IDLE_TASKS = """
insert into act_ru_task (id_, rev_, execution_id_, proc_inst_id_, proc_def_id_, name_, task_def_key_, assignee_,
                         priority_, create_time_, due_date_, suspension_state_, tenant_id_)
select 'idle-' || lpad(n::text, 31, '0'), rev_, 'path-' || n, 'case-' || n, proc_def_id_, name_, task_def_key_,
       assignee_, priority_, create_time_, due_date_ + n * interval '1 second', suspension_state_, tenant_id_
from act_ru_task, generate_series(1, $1::int) n where id_ = $2
"""

IDLE_TIMERS = """
insert into taskwarden.watch ({columns})
select {values} from taskwarden.watch, act_ru_task where task_id = $2 and id_ like 'idle-%'
"""

# bench.waiting has each task's first holder where another template has its placeholder.
ESCALATIONS = """
create view bench.escalation as
select arrival, task, 'head-' || department as manager from bench.waiting join bench.member on person = placeholder
"""

MISPLACED = """
select count(*) from bench.escalation e
left join act_ru_task t on t.id_ = e.task left join act_hi_taskinst h on h.id_ = e.task
where e.task = any($1) and (t.assignee_ = manager and h.assignee_ = manager) is not true
"""


@dataclass(frozen=True)
class Firing:
    """The whole cases: those that fall due one by one, those that do together, and those for warming a JVM up."""

    armed: int  # these and all the others
    steady: list[str]
    burst: list[str]
    spare: list[str]

    @staticmethod
    def sizes(armed: int) -> tuple[int, int, int]:
        """The steady ones take long enough for one of the daemon's sweeps to fall among them."""
        return min(30 * STEADY_RATE, armed // 6), min(10_000, armed // 4), min(14_000, armed // 2)

    @classmethod
    async def read(cls, connection: Connection) -> "Firing":
        armed = await connection.fetchval("select count(*) from act_ru_task")
        steady, burst, _ = cls.sizes(armed)
        tasks = [task for (task,) in await connection.fetch("select task from bench.escalation order by arrival")]
        return cls(armed, tasks[:steady], tasks[steady : steady + burst], tasks[steady + burst : -1])


@dataclass(frozen=True)
class Run(Measurement):
    """Its seconds are those of the burst."""

    armed: int = 0
    late: Sequence[float] = ()
    together: int = 0
    tuning: str = ""


def due_times(tasks: list[str], start: float, rate: float = float("inf")) -> dict[str, datetime]:
    """In whole milliseconds, as the engine has them. With no rate, all fall due together."""
    epoch = datetime.fromtimestamp(0, UTC)
    return {task: epoch + timedelta(milliseconds=int(1000 * (start + n / rate))) for n, task in enumerate(tasks)}


async def lateness(url: str, side: str, due: dict[str, datetime], committed: dict[str, float]) -> list[float]:
    """Seconds from each due time to its commit, once the result is checked."""
    async with connected(url) as connection:
        if wrong := await connection.fetchval(MISPLACED, list(due)) or len(due.keys() - committed.keys()):
            raise BenchError(f"{side} did not hand {wrong:,} of {len(due):,} tasks to their holder's manager.")
    late = [committed[task] - moment.timestamp() for task, moment in due.items()]
    if min(late) < 0:
        raise BenchError(f"{side} escalated a task before it was due.")
    return late


async def armed_site(server: Server, name: str, tasks: int) -> Site:
    """Its template has our schema too."""
    template = f"armed_{tasks}"
    if not await exists(server, template):
        await _arm(server, template, tasks)
    return _site(server, template, f"{name}_{tasks}")


def _site(server: Server, template: str, name: str) -> Site:
    site = Site(server, template, HELD, name)
    site.settings.write_text(site.settings.read_text() + POLICY)
    memberships = HELD.organisation.memberships
    heads = {(f"head-{department}", department, "head", "") for _, department, _ in memberships}
    staff = ((*member, f"head-{member[1]}") for member in memberships)
    with site.people.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "department", "roles", "manager"), *sorted(heads), *staff])
    return site


async def _arm(server: Server, template: str, tasks: int) -> None:
    whole, cases = sum(Firing.sizes(tasks)) + 1, f"cases_of_{template}"
    with stage(f"Seeding {whole:,} cases"):
        await seed(server, cases, whole, HELD)
    site = _site(server, cases, cases)
    with stage(f"Arming {tasks:,} timers"):
        site.reset()
        site.run("sweep")
        async with connected(site.url) as connection:
            await connection.execute(ESCALATIONS)
            await _add_idle_tasks(connection, tasks - whole)
            await connection.execute("vacuum analyze")
            armed = await connection.fetchval("select count(wake_at) from taskwarden.watch")
    if armed != tasks:
        raise BenchError(f"Only {armed:,} of {tasks:,} timers are armed.")
    server.drop_database(cases)
    async with connected(server.socket_url()) as connection:
        await connection.execute(f"alter database {site.database} rename to {template}")


async def _add_idle_tasks(connection: Connection, tasks: int) -> None:
    model = await connection.fetchval("select task from bench.waiting order by arrival desc limit 1")
    await connection.execute("set session_replication_role = replica")  # the copies' keys need no check
    await connection.execute(IDLE_TASKS, tasks, model)
    columns = [column.name for column in (await connection.prepare("table taskwarden.watch")).get_attributes()]
    own = {"task_id": "id_", "wake_at": "due_date_ at time zone $1", "deadline": "due_date_ at time zone $1"}
    values = ", ".join(own.get(column, column) for column in columns)
    await connection.execute(IDLE_TIMERS.format(columns=", ".join(columns), values=values), ZONE, model)
