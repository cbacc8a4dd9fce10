"""An escalation storm, from `notify` through the outbox to a signed webhook whose receiver is in this process."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from statistics import median
from types import SimpleNamespace
from typing import Any

from aiohttp import web
from aiohttp.test_utils import RawTestServer
from prometheus_client import CollectorRegistry

from bench.harness import BenchError, connected, stage
from bench.site import Site
from taskwarden import site as product
from taskwarden.database import Statement, open_database
from taskwarden.demo.engine import create_tables
from taskwarden.demo.postgres import Server
from taskwarden.engine.layout import probe
from taskwarden.plugin import Delivery, Notice, Person
from taskwarden.runtime.outbox import Outbox
from taskwarden.settings import read_file
from taskwarden.store import outbox
from taskwarden.testing import Office

SIZES = (20_000,)
COLUMNS = ("notices", "sent", "part", "seconds", "notices/s")
WAYS = {"one by one": {}, "as digests": {"digest": "PT0.001S"}}
BATCH = 1000


async def prepare(server: Server, escalations: int) -> Site:
    server.create_database(template := f"notices_{escalations}")
    async with connected(server.socket_url(template)) as connection:
        await create_tables(connection)
    site = Site(server, template)
    site.arrivals = [(f"t{number}", "") for number in range(escalations)]
    return site


async def measure(server: Server, site: Site, runs: int) -> list[Sequence[str]]:
    notices = 2 * len(site.tasks)
    rows: list[Sequence[str]] = []
    for way, options in WAYS.items():
        with stage(f"Sending notices {way}"):
            done = [await _storm(site, options) for _ in range(runs)]
        for part in done[0]:
            seconds = median(run[part] for run in done)
            rows.append((f"{notices:,}", way, part, f"{seconds:.2f}", f"{notices / seconds:,.0f}"))
    return rows


@contextmanager
def _timed(seconds: dict[str, float], part: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    seconds[part] = time.perf_counter() - began


async def _told(site: product.Site, tasks: Sequence[str], seconds: dict[str, float]) -> list[Delivery]:
    """The handler alone, without the chain around it. It tells two people of each task."""
    office, deliveries = Office(), list[Delivery]()
    directory = SimpleNamespace(people={f"u{n}": Person(f"u{n}", f"name {n}") for n in range(5000)}, departments={})
    now, looks = datetime.now(UTC), list[Any]()
    for n, task_id in enumerate(tasks):
        facts = {"from": f"u{n % 4800}", "to": f"u{4800 + n % 200}"}
        task = office.add_task(task_id, facts["to"], due=now)
        notices = [Notice("escalated", person, facts) for person in facts.values()]
        looks.append(SimpleNamespace(now=now, task=task, notices=notices, directory=directory, send=deliveries.append))
    with _timed(seconds, "the notify handler"):
        for look in looks:
            await site.handlers["notify"].handle(look)
    return deliveries


async def _storm(place: Site, options: dict[str, str]) -> dict[str, float]:
    arrived: set[str] = set()
    seconds: dict[str, float] = {}

    async def take(request: web.BaseRequest) -> web.Response:
        body = await request.json()
        arrived.update(notice["id"] for notice in body.get("notices", [body]))
        return web.Response(status=204)

    place.reset()
    async with RawTestServer(take) as receiver, open_database(place.url) as database:
        hook = {"type": "webhook", "url": str(receiver.make_url("/")), "secret": "bench"} | options
        site = product.Site(read_file(place.settings) | {"channels": {"hook": hook}})
        deliveries = await _told(site, place.tasks, seconds)
        sender = Outbox(site, database, await probe(database.pool, "public", site.zone), CollectorRegistry())
        await database.pool.execute("vacuum analyze")  # as on a quiet day: the planner knows the outbox as empty
        for _ in range(10):
            await sender.flush()
        with _timed(seconds, "writing the outbox"):
            for start in range(0, len(deliveries), BATCH):
                statement = Statement()
                outbox.write(statement, "true", deliveries[start : start + BATCH])
                await database.pool.execute(statement.text("select"), *statement.arguments)
        with _timed(seconds, "sending"):
            await sender.flush()
        await sender.close()
        left = await outbox.backlog(database.pool)
    if left or len(arrived) != 2 * len(place.tasks):
        raise BenchError(f"{len(arrived):,} of {2 * len(place.tasks):,} notices arrived.")
    return seconds
