"""Every command, API call and page that only reads, on Flowable's own schema with no index added.

Each case has three finished steps, an open one with a boundary timer, and a variable. Of the open tasks, one in ten
is overdue, and one in 10,000 is with the person who started its case. History that no question reads is left out.
"""

import asyncio
import random
import re
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial
from statistics import median

from bench.console import Api, Ask, open_api, open_browser
from bench.daemon import running
from bench.harness import BenchError, clean_environment, connected, stage
from bench.multiply import Variation, multiply
from bench.organisation import POOLS
from bench.questions import BREACH_EVERY, CASE, OVERDUE_EVERY, Question, questions
from bench.seed import HOLDERS, KEY, STARTER, STEPS, ZONE
from bench.site import TASKWARDEN, Site
from stack.bpmn import BoundaryTimer, UserTask, process
from stack.engine import running_engine
from taskwarden import site as product
from taskwarden.demo.postgres import Server
from taskwarden.settings import read_file

SIZES = (1_000, 1_000_000)
COLUMNS = ("open tasks", "question", "API call", "page", "command", "target", "an allocation meanwhile", "slowest")

HOLDER, NOTE = "holder", "note"
BUSY_SECONDS = 1.0  # for which a call is repeated without a pause, while tasks are allocated

_UNREAD = """truncate act_hi_comment, act_hi_identitylink, act_hi_actinst, act_hi_varinst;
             delete from act_ru_actinst where end_time_ is not null"""
_WATCH_ALL = """insert into taskwarden.watch (shadow, task_id, rev, rules, case_id, pool, holder, waiting, deadline,
                                              held, counted)
                select false, id_, rev_, $2, proc_inst_id_, pool, assignee_, false,
                       due_date_ at time zone $1, false, false
                from act_ru_task join (select id, pools[1] as pool from taskwarden.person) p on id = assignee_"""


async def prepare(server: Server, tasks: int) -> Site:
    name = f"inspection_{tasks}"
    with stage(f"Seeding {tasks:,} open tasks"):
        server.create_database(name)
        await _run_one_case(server.url(name))
        async with connected(server.socket_url(name)) as connection:
            await connection.execute(_UNREAD)
            await multiply(server.socket_url(name), [KEY, NOTE, STARTER, *HOLDERS, HOLDER], _variations(tasks))
        site = Site(server, name)
        site.reset()
        async with connected(site.url) as connection:
            # As if the daemon had seen every task, so that its sweep finds nothing to do.
            await connection.execute(_WATCH_ALL, ZONE, product.Site(read_file(site.settings)).fingerprint)
            await connection.execute("vacuum analyze")
    return site


async def _run_one_case(url: str) -> None:
    with running_engine("flowable-7", url, zone=ZONE) as engine:
        earlier = map(UserTask, STEPS, HOLDERS)
        last = UserTask(STEPS[-1], HOLDER, due="P30D", timer=BoundaryTimer("chase", "P90D"))
        await engine.deploy(process("claim", *earlier, last))
        instance = await engine.start("claim", starter=STARTER, business_key=KEY, variables={"invoice": NOTE})
        for _ in HOLDERS:
            [task] = await engine.tasks(instance)
            await engine.complete(task.id)


def _variations(tasks: int) -> Iterator[Variation]:
    chance = random.Random(0)
    for number in range(tasks):
        starter, *holders, holder = chance.sample(chance.choice(POOLS).members, len(HOLDERS) + 2)
        age = timedelta(days=0 if number % OVERDUE_EVERY else 31, seconds=chance.uniform(0, 20 * 86400))
        holder = holder if number % BREACH_EVERY else starter
        yield age, [f"claim-{number:07}", f"invoice-{number}", starter, *holders, holder]


async def measure(server: Server, site: Site, runs: int, only: slice = slice(None)) -> list[Sequence[str]]:
    """`only` chooses among the questions."""
    async with (
        running(site, "[listeners.http]") as daemon,
        open_api(daemon) as api,
        open_browser(daemon) as visit,
    ):
        [(tasks, *sample)] = await daemon.connection.fetch(
            """select (select count(*) from act_ru_task), t.id_, j.id_, holder, pool from act_ru_execution e
               join act_ru_task t on t.proc_inst_id_ = e.id_ join act_ru_timer_job j on j.process_instance_id_ = e.id_
               join taskwarden.watch on task_id = t.id_ collate "C" where e.business_key_ = $1""",
            CASE,
        )
        await api.get(f"case?key={CASE}")  # as in a daemon that has run for a while, the directory is read
        await api.allocations_during(asyncio.sleep(0))
        quiet = await api.allocations_during(asyncio.sleep(BUSY_SECONDS))
        rows = [["none", "", "", "", "", *_delays(quiet)]]
        for question in questions(tasks, *sample)[only]:
            forms = ((api.get, question.call), (visit, question.page), (partial(_command, site), question.command))
            times = [await _median(ask, what, question, runs) if ask and what else "" for ask, what in forms]
            meanwhile = await api.allocations_during(_keep_asking(api, question))
            rows.append([question.name, *times, question.target, *_delays(meanwhile)])
    return [[f"{tasks:,}", *row] for row in rows]


async def _median(ask: Ask, what: str, question: Question, runs: int) -> str:
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        answer = await ask(what)
        times.append(time.perf_counter() - began)
        if not re.search(question.shows, answer):
            raise BenchError(f"A wrong answer to {what}: {answer[:500]}")
    return f"{median(times):.3f} s"


async def _command(site: Site, command: str) -> str:
    child = await asyncio.create_subprocess_exec(
        TASKWARDEN, "--config", site.settings, *command.split(),
        env=clean_environment(), stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.PIPE,
    )  # fmt: skip
    output, errors = await child.communicate()
    if child.returncode != (command == "doctor"):  # which has findings
        raise BenchError(f"{command} failed: {errors.decode()}")
    return output.decode()


async def _keep_asking(api: Api, question: Question) -> None:
    until = time.monotonic() + BUSY_SECONDS
    while time.monotonic() < until:
        await api.get(question.call)


def _delays(seconds: list[float]) -> list[str]:
    return [f"{1000 * median(seconds):.1f} ms", f"{1000 * max(seconds):.0f} ms"]
