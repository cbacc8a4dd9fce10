"""A database with many timers armed, which the timers' and the idle benchmark share.

The tasks that can fire are whole Flowable cases, allocated and armed by Taskwarden's own sweep. The others never
fire, so they are only rows of ACT_RU_TASK, each with a copy of a real timer.
"""

import csv
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from bench.harness import BenchError, Measurement, connected, exists, stage
from bench.organisation import HEAD_OFFICE, Organisation
from bench.seed import Data, seed
from bench.site import Site
from taskwarden.database import Connection
from taskwarden.demo.postgres import Server

POLICY = '[[policies]]\nsteps = [{ at = "due", do = "escalate", to = "manager" }]\n'
STEADY_RATE = 100  # timers a second
SUPERVISORS = ("board", "ministry")  # above the head office, so that each of three signers has a head to go to

COPIES = """
create temporary table copies as
select 'idle-' || lpad(n::text, 31, '0') as id, n, task as model
from generate_series(1, $1::int) n join bench.waiting on arrival = 1 + n % (select count(*) from bench.waiting)
"""

IDLE_TASKS = """
insert into act_ru_task (id_, rev_, execution_id_, proc_inst_id_, proc_def_id_, name_, task_def_key_, assignee_,
                         priority_, create_time_, due_date_, suspension_state_, tenant_id_)
select id, rev_, 'path-' || n, 'case-' || n, proc_def_id_, name_, task_def_key_,
       assignee_, priority_, create_time_, due_date_ + n * interval '1 second', suspension_state_, tenant_id_
from copies join act_ru_task on id_ = model order by n
"""

IDLE_TIMERS = """
insert into taskwarden.watch ({columns}) select {values} from copies join taskwarden.watch on task_id = model order by n
"""

HELD = """
select arrival, task, proc_inst_id_, department
from bench.waiting join act_ru_task on id_ = task join bench.member on person = assignee_ order by arrival
"""

# Which signer of a countersign gets which head depends on their order. Which heads get the case does not.
MISPLACED = """
select count(*) from (
    select instance, manager from bench.escalation where task = any($1)
    except all
    select t.proc_inst_id_, assignee_ from act_ru_task t join act_hi_taskinst using (id_, assignee_) where id_ = any($1)
) missing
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
        return min(30 * STEADY_RATE, armed // 6), min(10_000, armed // 3), min(14_000, armed // 2)

    @classmethod
    async def read(cls, connection: Connection) -> "Firing":
        armed = await connection.fetchval("select count(*) from act_ru_task")
        steady, burst, _ = cls.sizes(armed)
        parts = await connection.fetch(  # no case is in two
            """select array_agg(task order by arrival)
               from (select *, min(arrival) over (partition by instance) as first from bench.escalation) e
               group by first > $1, first > $2 order by min(arrival)""",
            steady,
            steady + burst,
        )
        return cls(armed, *(tasks for (tasks,) in parts))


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


async def armed_site(server: Server, name: str, tasks: int, data: Data) -> Site:
    """Its template has our schema too."""
    template = f"armed_{data.name}_{tasks}"
    if not await exists(server, template):
        await _arm(server, template, tasks, data)
    return _site(server, template, f"{name}_{template}", data)


def _supervised(organisation: Organisation) -> Organisation:
    return replace(organisation, parents={**organisation.parents, **dict(pairwise((HEAD_OFFICE, *SUPERVISORS)))})


def _site(server: Server, template: str, name: str, data: Data) -> Site:
    site = Site(server, template, data, name)
    site.settings.write_text(site.settings.read_text() + POLICY)
    parents = {**_supervised(data.organisation).parents, SUPERVISORS[-1]: ""}
    with site.people.open("a", newline="") as file:
        csv.writer(file).writerows((f"head-{department}", department, "head") for department in parents)
    with site.departments.open("w", newline="") as file:
        rows = ((department, parent, f"head-{department}") for department, parent in parents.items())
        csv.writer(file).writerows([("id", "parent", "head"), *rows])
    return site


async def _arm(server: Server, template: str, tasks: int, data: Data) -> None:
    whole, cases = sum(Firing.sizes(tasks)), f"cases_of_{template}"
    with stage(f"Seeding {whole:,} tasks ({data.name})"):
        await seed(server, cases, whole, data)
    site = _site(server, cases, cases, data)
    with stage(f"Arming {tasks:,} timers"):
        site.reset()
        site.run("sweep")
        async with connected(site.url) as connection:
            await _plan_escalations(connection, _supervised(data.organisation))
            await _add_idle_tasks(connection, tasks - whole)
            await connection.execute("vacuum analyze")
            armed = await connection.fetchval("select count(wake_at) from taskwarden.watch")
    if armed != tasks:
        raise BenchError(f"Only {armed:,} of {tasks:,} timers are armed.")
    server.drop_database(cases)
    async with connected(server.socket_url()) as connection:
        await connection.execute(f"alter database {site.database} rename to {template}")


async def _plan_escalations(connection: Connection, organisation: Organisation) -> None:
    """Each task is to go to the nearest head who has no other task of its case."""
    taken: defaultdict[str, set[str]] = defaultdict(set)
    rows = []
    for arrival, task, instance, department in await connection.fetch(HELD):
        level = next(level for level in organisation.climb(department) if level not in taken[instance])
        taken[instance].add(level)
        rows.append((arrival, task, instance, f"head-{level}"))
    await connection.execute("create table bench.escalation (arrival int, task text, instance text, manager text)")
    await connection.copy_records_to_table("escalation", schema_name="bench", records=rows)


async def _add_idle_tasks(connection: Connection, tasks: int) -> None:
    await connection.execute("set session_replication_role = replica")  # the copies' keys need no check
    await connection.execute(COPIES, tasks)
    await connection.execute(IDLE_TASKS)
    columns = [column.name for column in (await connection.prepare("table taskwarden.watch")).get_attributes()]
    own = {"task_id": "id", "case_id": "'case-' || n"}
    own |= {column: f"{column} + n * interval '1 second'" for column in ("wake_at", "deadline")}
    values = ", ".join(own.get(column, column) for column in columns)
    await connection.execute(IDLE_TIMERS.format(columns=", ".join(columns), values=values))
