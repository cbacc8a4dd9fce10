import asyncio
import json
import re
from contextlib import asynccontextmanager

import aiohttp

from taskwarden.site import build_listener
from taskwarden.testing import member
from tests.fixtures.daemon import event, eventually

POOL = "#clerk#north"
PEOPLE = [member(person, "clerk", "north") for person in ("u1001", "u1002")]


def padded(task_id, size):
    """A readable event of exactly that many bytes."""
    return event(task_id, note="x" * (size - len(event(task_id, note=""))))


async def shows(url, metric, value):
    """Wait until the one listener's metric has that value."""

    async def probe():
        async with aiohttp.request("GET", f"{url}/metrics") as answer:
            return re.search(rf'^taskwarden_{metric}{{listener="\w+"}} {value}\.0$', await answer.text(), re.MULTILINE)

    await eventually(probe)


class Office:
    """The engine's tables and ours."""

    def __init__(self, engine, pool, url):
        self.engine, self.pool, self.url = engine, pool, url

    async def task(self):
        return await self.engine.create_task(await self.engine.start(), "review", POOL)

    async def is_allocated(self, *task_ids):
        return POOL not in [await self.engine.assignee(task_id) for task_id in task_ids]

    async def allocated(self, *task_ids):
        await eventually(lambda: self.is_allocated(*task_ids))

    async def letters(self):
        rows = await self.pool.fetch("select id, origin, cause, body from taskwarden.dead_letter order by origin")
        return [dict(row) for row in rows]

    @asynccontextmanager
    async def commits_held(self):
        """While it lasts, nothing can be committed: each write stamps this table."""
        async with self.pool.acquire() as connection, connection.transaction():
            await connection.execute("lock table taskwarden.site in share mode")
            yield


class Desk:
    """An intake whose commits the test makes."""

    def __init__(self, *, shadow=False, holding=False):
        self.shadow = shadow
        self.holding = holding
        self.messages = []
        self.connected, self.lag = False, None
        self.room = asyncio.Event()
        self.room.set()
        self._uncommitted = []

    async def submit(self, messages):
        await self.room.wait()
        self.messages += messages
        self._uncommitted.append(done := asyncio.get_running_loop().create_future())
        if not self.holding:
            self.commit()
        return done

    def report(self, *, connected, lag=None):
        self.connected, self.lag = connected, lag

    def commit(self):
        while self._uncommitted:
            self._uncommitted.pop(0).set_result([])

    @property
    def bodies(self):
        return [message.body for message in self.messages]

    async def has(self, *bodies):
        await eventually(lambda: set(bodies) <= set(self.bodies))


@asynccontextmanager
async def listening(name, table, **options):
    """A listener at a Desk, which has its stop signal as `.stop` and its task as `.listener`."""
    desk = Desk(**options)
    desk.stop = asyncio.Event()
    desk.listener = asyncio.create_task(build_listener(name, table).listen(desk, desk.stop))
    try:
        yield desk
    finally:
        desk.stop.set()
        desk.holding = False
        desk.commit()
        await asyncio.wait_for(desk.listener, 15)


def settings_for(name, table):
    """TOML for a daemon that sweeps only at its start."""
    lines = [f"{key} = {json.dumps(value)}" for key, value in table.items()]
    return "\n".join(['[sweep]\nevery = "PT1H"', f"[listeners.{name}]", *lines])


def numbered(count, prefix="t"):
    return [event(f"{prefix}{number}") for number in range(count)]


def causes(logs, name):
    return [entry["cause"] for entry in logs if entry["event"] == name]
