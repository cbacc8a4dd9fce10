"""A daemon that a test steps through, a relay that can lose or hold calls, and a stand-in for Activiti Cloud."""

import asyncio
import json
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

import aiohttp
from aiohttp import web
from prometheus_client import CollectorRegistry

from taskwarden.plugin import Department
from taskwarden.runtime.outbox import Outbox
from taskwarden.store import dead_letters
from taskwarden.testing import member
from tests.deadlines import support as deadlines
from tests.fixtures.daemon import driven

POOL = "#clerk#north"
HOUR = timedelta(hours=1)
PEOPLE = [member(person, "clerk", "north") for person in ("u1", "u2", "u3")] + [member("boss", "head", "north")]
DEPARTMENTS = [Department("north", head="boss")]


class Relay:
    """Stands between us and an engine's API."""

    def __init__(self, upstream):
        self.calls = []  # those passed on
        self.refusal = None  # a status to answer with instead
        self.loses = None  # "call" or "reply"
        self.arrived, self.gate = asyncio.Event(), asyncio.Event()
        self.gate.set()
        self._upstream = upstream

    async def handle(self, request):
        body = await request.read()
        self.arrived.set()
        await self.gate.wait()
        if self.refusal:
            return web.Response(status=self.refusal)
        status, answer = 200, b""
        if self.loses != "call":
            self.calls.append((request.method, request.path))
            headers = {
                name: request.headers[name] for name in ("Authorization", "Content-Type") if name in request.headers
            }
            async with aiohttp.request(
                request.method, self._upstream + request.raw_path, data=body, headers=headers
            ) as reply:
                status, answer = reply.status, await reply.read()
        if self.loses:
            request.transport.abort()
        return web.Response(status=status, body=answer)


class CloudStandIn:
    """The admin API of a runtime bundle as its source reads, over the simulated engine, and a token service."""

    def __init__(self, engine):
        self.engine = engine
        self.tokens = []
        self.completed = {}
        self.refuses = set()  # assignees for whom a listener throws
        self.redirects = {}  # a listener's substitutes

    async def handle(self, request):
        if request.path == "/token":
            if dict(await request.post()) != {
                "grant_type": "client_credentials",
                "client_id": "tw",
                "client_secret": "s3cret",
            }:
                return web.json_response({"error": "invalid_client"}, status=401)
            self.tokens.append(f"token-{len(self.tokens)}")
            return web.json_response({"access_token": self.tokens[-1], "expires_in": 300})
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens[-1:]:
            return web.Response(status=401)
        if request.path == "/admin/v1/tasks":
            return web.json_response({"list": {"entries": []}})
        task_id, _, action = request.path.removeprefix("/admin/v1/tasks/").partition("/")
        if await self.engine.task(task_id) is None:
            return _error(404, f"Unable to find task for the given id: {task_id}")
        body = await request.json() if request.can_read_body else {}
        match request.method, action, body.get("payloadType"):
            case "GET", "", None:
                pass
            case "POST", "assign", "AssignTaskPayload":
                await self.engine.assign(task_id, None)
                if body["assignee"] in self.refuses:
                    return _error(500, "The listener refused")
                await self.engine.assign(task_id, self.redirects.get(body["assignee"], body["assignee"]))
            case "PUT", "", "UpdateTaskPayload":
                await self.engine.set_due(task_id, datetime.fromisoformat(body["dueDate"]))
            case "POST", "complete", "CompleteTaskPayload":
                self.completed[task_id] = body["variables"]
                await self.engine.complete(task_id)
            case _:
                return _error(400, "Bad request")
        return web.json_response({"entry": {"id": task_id}})


def _error(status, message):
    return web.json_response({"entry": {"code": status, "message": message}}, status=status)


class Replica:
    """Notices go to a channel that is never served, so they stay in the outbox to be read."""

    def __init__(self, driver):
        self.driver, self.pool, self.clock, self.look = driver, driver.pool, driver.clock, driver.look
        self.worker = worker = driver.worker
        worker.site.channels.pop("ops")
        self.outbox = Outbox(worker.site, worker.database, worker.layout, CollectorRegistry(), worker)

    async def flush(self, after=timedelta(0)):
        self.clock.advance(after)
        await self.driver.fire_timers()
        await self.outbox.flush()

    async def handle(self, *task_ids):
        await self.look(*task_ids)
        await self.flush()

    async def keep_trying(self):
        for _ in range(3):
            await self.flush(timedelta(minutes=1))

    async def let_holds_run_out(self):
        await self.pool.execute("update taskwarden.outbox set busy_until = now() where busy_until is not null")

    async def notices(self):
        rows = await self.pool.fetch("select kind, recipient from taskwarden.outbox where channel = 'ops' order by seq")
        return list(map(tuple, rows))

    async def errands(self):
        return await self.pool.fetchval("select count(*) from taskwarden.outbox where channel = 'engine'")

    async def story(self, task_id):
        rows = [row for row in await self.driver.rows("audit") if row["task_id"] == task_id]
        told = ("confirm", "abandon")
        return [
            (row["action"], json.loads(row["reason"])["code"] if row["action"] in told else row["became"])
            for row in rows
        ]

    async def letters(self):
        return await dead_letters.listing(self.pool)


@asynccontextmanager
async def replica(url, settings, **options):
    channel = '[channels.ops]\ntype = "webhook"\nurl = "http://127.0.0.1/never-served"\n'
    async with driven(url, f"{settings}\n{channel}", people=PEOPLE, departments=DEPARTMENTS, **options) as driver:
        one = Replica(driver)
        try:
            yield one
        finally:
            await one.outbox.close()


def policy(*steps, deadline="PT1H"):
    return deadlines.policy(*steps, deadline=deadline)
