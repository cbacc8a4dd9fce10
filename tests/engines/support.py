import uuid
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import asyncpg
import pytest

from stack.bpmn import process
from taskwarden.model.causes import Order
from taskwarden.plugin import Department, Handler, Reason
from taskwarden.testing import ManualClock, member
from tests.fixtures.daemon import driven
from tests.fixtures.java import VARIANTS

POOL = "#clerk#north"
MONDAY = datetime(2026, 3, 2, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)
CLERKS = ["u1", "u2", "u3", "u4"]
DIRECTORY = {
    "people": [
        *(member(person, "clerk", "north") for person in CLERKS),
        member("head", "chief", "north"),
        member("mayor", "chief", "city"),
    ],
    "departments": [Department("north", parent="city", head="head"), Department("city", head="mayor")],
}
WITH_HISTORY = [name for name in VARIANTS if not name.endswith("no-history")]


def only(*variants):
    return pytest.mark.parametrize("variant", variants, indirect=True, scope="package")


@asynccontextmanager
async def emptied(engine):
    """An engine that other tests share, without their data or ours."""
    await engine.clear()
    # The engine keeps the history of a task with no process, and of what ran under another history level.
    connection = await asyncpg.connect(engine.database_url)
    tables = await connection.fetch("select schemaname, tablename from pg_tables where tablename like 'act\\_hi\\_%'")
    for schema, table in tables:
        await connection.execute(f'delete from "{schema}".{table}')
    await connection.close()
    try:
        yield engine
    finally:
        connection = await asyncpg.connect(engine.database_url)
        await connection.execute("drop schema if exists taskwarden, probe cascade")
        await connection.close()
        await engine.clear()


@asynccontextmanager
async def history_at(engine, level):
    await engine.set_history(level)
    try:
        yield
    finally:
        await engine.clear()  # Activiti cannot delete a case at another level than it was started at
        await engine.set_history("audit")


@asynccontextmanager
async def warden_of(engine, settings="", *, url=None, now=MONDAY, **options):
    """Taskwarden beside the engine, with both clocks stopped at the same instant."""
    await engine.set_clock(now)
    options = DIRECTORY | {"zone": engine.zone, "clock": ManualClock(now)} | options
    async with driven(url or engine.database_url, settings, **options) as warden:
        yield warden
        assert await warden.rows("dead_letter") == []


class Obey(Handler):
    """Makes the changes that a test orders, and no others."""

    async def handle(self, ctx):
        if isinstance(ctx.cause, Order):
            for intent in ctx.cause.details["intents"]:
                ctx.change(intent, Reason("ordered"))


OBEDIENT = {"settings": '[[chains]]\nhandlers = ["obey"]', "handlers": {"obey": Obey}}


async def order(warden, task_id, *intents):
    await warden.worker.handle([Order(task_id, "obey", "test", uuid.uuid4().hex, {"intents": intents})], "test")


async def tables(connection, prefix="act"):
    sql = "select tablename from pg_tables where schemaname = current_schema and starts_with(tablename, $1)"
    return sorted(name for (name,) in await connection.fetch(sql, f"{prefix}_"))


async def left_behind(connection):
    """The runtime tables that are not empty."""
    names = await tables(connection, "act_ru")
    return [name for name in names if await connection.fetchval(f"select exists (select from {name})")]


class SweptOffice:
    """No event is sent unless the test sends it, so this is also how a site with no broker fares."""

    starter = None

    def __init__(self, engine, warden):
        self.engine = engine
        self.warden = warden

    async def start(self, *steps, initiator="", **options):
        await self.engine.deploy(process("claim", *steps, initiator=initiator))
        return await self.engine.start("claim", **{"starter": self.starter} | options)

    async def tasks(self):
        await self.warden.worker.sweep.once()
        await self.warden.fire_timers()
        return sorted(await self.engine.tasks(), key=lambda task: (task.key or "", task.assignee or ""))

    async def holders(self):
        return [task.assignee for task in await self.tasks()]

    async def wait(self, time):
        await self.warden.advance(time)
        await self.engine.set_clock(self.warden.clock.now())
