"""A real database and outbox under a clock that tests move, and a real web server that takes webhooks."""

import asyncio
import json
import tomllib
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from types import SimpleNamespace

from aiohttp import web
from prometheus_client import CollectorRegistry

from taskwarden.database import Statement
from taskwarden.engine.tasks import TaskReader
from taskwarden.model.clock import ManualClock
from taskwarden.model.notices import task_details
from taskwarden.plugin import Delivery
from taskwarden.runtime.outbox import Outbox
from taskwarden.site import Site
from taskwarden.store import dead_letters, outbox
from tests.fixtures.network import served

MONDAY_AT_TEN = datetime(2026, 3, 2, 2, tzinfo=UTC)  # in Shanghai


def build_site(settings, clock=None):
    given = {"database": {"url": "postgresql://"}, "engine": {"timezone": "Asia/Shanghai"}}
    return Site(given | tomllib.loads(settings), clock=clock or ManualClock(MONDAY_AT_TEN))


def details(task_id="t1", **fields):
    usual = {"id": task_id, "name": "Review", "process": "claim", "step": "review", "processInstanceId": "p1"}
    usual |= {"caseId": "p1", "businessKey": "C-17", "tenant": "", "assignee": "u1", "owner": None, "priority": 50}
    return usual | {"created": MONDAY_AT_TEN.isoformat(), "due": "2026-03-04T10:00:00+00:00"} | fields


class Receiver:
    """`answer` may be replaced by a coroutine that takes the body."""

    def __init__(self, clock):
        self.attempts, self.taken, self.answer, self.url = [], [], None, None
        self._clock = clock

    async def handle(self, request):
        raw = await request.read()
        body = json.loads(raw) if raw else None
        seen = SimpleNamespace(body=body, raw=raw, headers=request.headers, path=request.path, at=self._clock.now())
        self.attempts.append(seen)
        if self.answer and (reply := await self.answer(body)) is not None:
            return reply
        self.taken.append(body)
        return web.Response(status=204)

    def refuse(self, status=503, **options):
        async def answer(_):
            return web.Response(status=status, **options)

        self.answer = answer


class PostOffice:
    def __init__(self, database, layout, stack):
        self.database, self.pool, self.layout = database, database.pool, layout
        self.clock = ManualClock(MONDAY_AT_TEN)
        self._stack = stack
        self._numbers = count(1)

    async def receiver(self):
        receiver = Receiver(self.clock)
        receiver.url = await self._stack.enter_async_context(served(receiver.handle)) + "/hook"
        return receiver

    def open(self, settings):
        """A replica. The last one opened is the one that `after` uses."""
        self.site, self.registry = build_site(settings, self.clock), CollectorRegistry()
        self.outbox = Outbox(self.site, self.database, self.layout, self.registry)
        self._stack.push_async_callback(self.outbox.close)
        return self.outbox

    async def hook(self, options=""):
        receiver = await self.receiver()
        self.open(f'[channels.ops]\ntype = "webhook"\nurl = "{receiver.url}"\n{options}')
        return receiver

    def notice(self, kind="overdue", task="t1", to="u1", channel="ops", **fields):
        task = details(task, **fields) if isinstance(task, str) else task
        payload = {"task": task} | ({"action": "approve", "data": {}} if kind == "call" else {"facts": {}, "names": {}})
        return Delivery(f"n{next(self._numbers)}", channel, kind, task["id"], to, payload, self.clock.now())

    def storm(self, size, **options):
        return [self.notice(task=f"t{n}", **options) for n in range(size)]

    async def post(self, *deliveries):
        statement = Statement()
        outbox.write(statement, "true", deliveries)
        await self.pool.execute(statement.text("select"), *statement.arguments)
        return [delivery.id for delivery in deliveries]

    async def after(self, **span):
        self.clock.advance(timedelta(**span))
        await self.outbox.flush()

    async def add_person(self, person_id, *, active=True, email=None, phone=None):
        await self.pool.execute("delete from taskwarden.person where id = $1", person_id)
        await self.pool.execute(
            """insert into taskwarden.person (id, name, departments, pools, active, email, phone, skills, weight)
               values ($1, '', '{}', '{}', $2, $3, $4, '{}', 1)""",
            *(person_id, active, email, phone),
        )

    async def engine_task(self, task_id):
        return task_details((await TaskReader(self.layout).read(self.pool, [task_id]))[0][task_id])

    async def outcomes(self, task_id="t1"):
        return [entry["outcome"] for entry in await outbox.of_task(self.pool, task_id)]

    async def letters(self):
        return await dead_letters.listing(self.pool)

    def metric(self, name, channel="ops", **labels):
        return self.registry.get_sample_value(f"taskwarden_outbox_{name}", {"channel": channel, **labels})

    @asynccontextmanager
    async def running(self, replica=None):
        stop = asyncio.Event()
        task = asyncio.create_task((replica or self.outbox).run(stop))
        try:
            yield task
        finally:
            stop.set()
            await task
