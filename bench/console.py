"""Asks a running daemon through its API and through a real Chromium, and allocates tasks meanwhile."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager
from itertools import cycle

import aiohttp
from playwright.async_api import async_playwright

from bench.daemon import TOKEN, Daemon
from bench.harness import BenchError

BETWEEN_ALLOCATIONS = 0.02

Ask = Callable[[str], Awaitable[str]]

_DRAW = """async (address) => {
    const main = document.querySelector("main");
    const drawn = new Promise((done) => new MutationObserver(() => main.ariaBusy || done())
        .observe(main, { attributes: true }));
    location.hash === `#/${address}` ? dispatchEvent(new Event("redraw")) : (location.hash = `#/${address}`);
    await drawn;
    return main.innerText;
}"""


class Api:
    def __init__(self, daemon: Daemon, http: aiohttp.ClientSession, held: Iterator[tuple[str, str]]) -> None:
        self._connection, self._http, self._held = daemon.connection, http, held

    async def ask(self, call: str, body: Mapping[str, str] | None = None) -> str:
        path = call if call.startswith("/") else f"/api/{call}"
        return await (await self._http.request("GET" if body is None else "POST", path, json=body)).text("utf-8")

    async def allocations_during(self, other: Awaitable[object]) -> list[float]:
        """How long each took, from its event to the answer that follows its commit."""
        running, times = asyncio.ensure_future(other), []
        while not running.done():
            times.append(await self._allocate(*next(self._held)))
            await asyncio.sleep(BETWEEN_ALLOCATIONS)
        await running
        return times

    async def _allocate(self, task: str, pool: str) -> float:
        connection = self._connection
        await connection.execute("update act_ru_task set assignee_ = $2, rev_ = rev_ + 1 where id_ = $1", task, pool)
        began = time.perf_counter()
        await (await self._http.post("/events", json={"type": "TASK_ASSIGNED", "taskId": task})).read()
        took = time.perf_counter() - began
        if await connection.fetchval("select assignee_ from act_ru_task where id_ = $1", task) == pool:
            raise BenchError(f"Task {task} was not allocated.")
        return took


@asynccontextmanager
async def open_api(daemon: Daemon) -> AsyncIterator[Api]:
    held = await daemon.connection.fetch("select task_id, pool from taskwarden.watch where deadline > now() limit 900")
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with aiohttp.ClientSession(daemon.url, headers=headers, raise_for_status=True) as http:
        yield Api(daemon, http, cycle(map(tuple, held)))


@asynccontextmanager
async def open_browser(daemon: Daemon) -> AsyncIterator[Ask | None]:
    """Yields what goes to a page and returns its text once that is laid out; None if there is no Chromium."""
    if not (chromium := shutil.which("chromium")):
        yield None
        return
    async with async_playwright() as playwright, await playwright.chromium.launch(executable_path=chromium) as browser:
        page = await browser.new_page(locale="en-GB")
        await page.goto(f"{daemon.url}/#/audit")
        await page.locator("#token").fill(TOKEN)
        await page.keyboard.press("Enter")
        await page.locator("main h1").wait_for()
        yield lambda address: page.evaluate(_DRAW, address)
