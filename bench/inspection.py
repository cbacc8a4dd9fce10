"""Every command, API call and page that reads data which grows, on Flowable's own schema with no index added.

Each case has three finished steps, an open one with a boundary timer, and a variable. Of the open tasks, one in ten
is overdue, and one in 10,000 is with the person who started its case. History that no question reads is left out.
`records` says what our own tables hold. `replay` and `simulate` have benchmarks of their own.
"""

import asyncio
import os
import random
import re
import sys
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import timedelta
from functools import partial
from statistics import median

import asyncpg

from bench.cases import HOLDERS, KEY, STARTER, STEPS, ZONE
from bench.console import Api, Ask, open_api, open_browser
from bench.daemon import running
from bench.harness import BenchError, clean_environment, connected, stage
from bench.multiply import Variation, multiply
from bench.organisation import POOLS
from bench.questions import BREACH_EVERY, CASE, OVERDUE_EVERY, Facts, Question, changes, questions, read_facts
from bench.records import add_records
from bench.site import TASKWARDEN, Site
from bench.startup import POLICY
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


async def prepare(server: Server, tasks: int) -> Site:
    """The template has one case, which is multiplied in the site's own database: copying that would take long."""
    name = f"inspection_{tasks}"
    with stage(f"Seeding {tasks:,} open tasks"):
        server.create_database(name)
        await _run_one_case(server.url(name))
        site = Site(server, name)
        site.settings.write_text(site.settings.read_text() + POLICY)
        site.reset()
        site.reset_script.write_text("#!/bin/sh\necho 'This site has no template to be reset from.'\n")
        async with connected(site.url) as connection:
            await connection.execute(_UNREAD)
        await multiply(site.url, [KEY, NOTE, STARTER, *HOLDERS, HOLDER], _variations(tasks))
    with stage("Adding our records"):
        await add_records(site.url, tasks, product.Site(read_file(site.settings)).fingerprint)
    with stage("Vacuuming"):
        await _vacuum(site.url)
    return site


async def _vacuum(url: str) -> None:
    async with asyncpg.create_pool(url, min_size=1, max_size=min(os.cpu_count() or 1, 8)) as pool:
        tables = await pool.fetch(
            "select relid::regclass::text from pg_stat_user_tables order by pg_table_size(relid) desc"
        )
        await asyncio.gather(*(pool.execute(f"vacuum analyze {table}") for (table,) in tables))
        await pool.execute("checkpoint")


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


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    async with connected(site.url) as connection:
        facts = await read_facts(connection)
    rows: list[Sequence[str]] = []
    try:
        with stage("Asking"):
            async for row in _rows(site, facts, runs):
                rows.append([f"{facts.tasks:,}", *row])
    except Exception:  # the seed took minutes
        print("Until it failed:", *map(" | ".join, rows), sep="\n", file=sys.stderr)
        raise
    return rows


async def _rows(site: Site, facts: Facts, runs: int) -> AsyncIterator[list[str]]:
    began = time.perf_counter()
    async with running(site, "[listeners.http]") as daemon:
        yield ["run, until it has swept", "", "", f"{time.perf_counter() - began:.3f} s"]
        async with open_api(daemon) as api, open_browser(daemon) as visit:

            async def timed(question: Question, runs: int) -> list[str]:
                call, command = partial(api.ask, body=question.body), partial(_command, site, question.status)
                forms = ((call, question.call), (visit, question.page), (command, question.command))
                times = [await _median(ask, what, question, runs) if ask and what else "" for ask, what in forms]
                return [question.name, *times, question.target]

            await api.ask(f"case?key={CASE}")  # as in a daemon that has run for a while, the directory is read
            await api.allocations_during(asyncio.sleep(0))
            yield ["none", "", "", "", "", *_delays(await api.allocations_during(asyncio.sleep(BUSY_SECONDS)))]
            for question in questions(facts):
                row = await timed(question, runs)
                if question.call:
                    row += _delays(await api.allocations_during(_keep_asking(api, question.call)))
                yield row
            for change in changes(facts, site.url):
                yield await timed(change, 1)


async def _median(ask: Ask, what: str, question: Question, runs: int) -> str:
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        answer = await ask(what)
        times.append(time.perf_counter() - began)
        if not re.search(question.shows, answer):
            raise BenchError(f"A wrong answer to {what}: {answer[:20_000]}")
    return f"{median(times):.3f} s"


async def _command(site: Site, status: int, command: str) -> str:
    """What it printed or, if that is nothing, what it said on standard error."""
    child = await asyncio.create_subprocess_exec(
        TASKWARDEN, "--config", site.settings, *command.split(), cwd=site.folder, env=clean_environment(),
        stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.PIPE,
    )  # fmt: skip
    output, errors = await child.communicate()
    if child.returncode != status:
        raise BenchError(f"{command} ended with status {child.returncode}: {(errors + output[-500:]).decode()}")
    return (output or errors).decode()


async def _keep_asking(api: Api, call: str) -> None:
    until = time.monotonic() + BUSY_SECONDS
    while time.monotonic() < until:
        await api.ask(call)


def _delays(seconds: list[float]) -> list[str]:
    return [f"{1000 * median(seconds):.1f} ms", f"{1000 * max(seconds):.0f} ms"]
