"""A running `taskwarden run`, and when each of its changes to a task was committed."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp

from bench.harness import BenchError, clean_environment, connected, failure
from bench.site import TASKWARDEN, Site
from stack.jvm import LOOPBACK, free_ports
from taskwarden.database import Connection

PATIENCE = 180  # seconds
TOKEN = "bench"

# PostgreSQL delivers a notification only once its transaction has committed. The trigger's cost falls on us.
ANNOUNCE_COMMITS = """
create function bench.announce() returns trigger language plpgsql as $$
begin
    perform pg_notify('committed', txid_current() % (2 ^ 32)::bigint || ' ' || count(*)) from changed
    having count(*) > 0;
    return null;
end $$;
create trigger announce after update on act_ru_task referencing new table as changed
    for each statement execute function bench.announce()
"""

HIDE_TASKS = "alter table act_ru_task set schema bench; create table act_ru_task (like bench.act_ru_task including all)"
SHOW_TASKS = "drop table act_ru_task; alter table bench.act_ru_task set schema public"


class Daemon:
    def __init__(self, process: asyncio.subprocess.Process, url: str, log: Path, connection: Connection) -> None:
        self.process, self.url, self.log, self.connection = process, url, log, connection
        self._committed: dict[str, float] = {}  # by transaction
        self._changes = 0

    def peak_bytes(self) -> int | None:
        status = Path(f"/proc/{self.process.pid}/status")
        return int(re.findall(r"VmHWM:\s*(\d+) kB", status.read_text())[0]) * 1024 if status.exists() else None

    async def metric(self, name: str) -> float:
        async with aiohttp.request("GET", f"{self.url}/metrics", raise_for_status=True) as reply:
            values = re.findall(rf"^taskwarden_{name}\b\S* (\S+)$", await reply.text(), re.MULTILINE)
        return sum(map(float, values))

    async def until(self, reached: Callable[[], Awaitable[object]], doing: str, pause: float = 0.02) -> None:
        give_up = time.monotonic() + PATIENCE
        while not await reached():
            if self.process.returncode is not None or time.monotonic() > give_up:
                raise failure(f"The daemon did not {doing}:", self.log)
            await asyncio.sleep(pause)

    async def time_commits(self) -> None:
        def hear(_connection: object, _process: int, _channel: str, payload: object) -> None:
            transaction, tasks = str(payload).split()
            self._committed[transaction] = time.time()
            self._changes += int(tasks)

        await self.connection.execute(ANNOUNCE_COMMITS)
        await self.connection.add_listener("committed", hear)

    async def changed(self, tasks: int) -> None:
        """Wait until this many tasks have been changed, counting from `time_commits`."""

        async def all_heard() -> bool:
            return self._changes >= tasks

        await self.until(all_heard, f"change {tasks:,} tasks")
        if self._changes > tasks:
            raise BenchError(f"Taskwarden changed tasks {self._changes:,} times, where {tasks:,} were due.")

    async def commit_times(self) -> dict[str, float]:
        """By task, in seconds since the epoch."""
        rows = await self.connection.fetch(
            "select id_, xmin::text from act_ru_task where xmin::text = any($1)", list(self._committed)
        )
        return {task: self._committed[transaction] for task, transaction in rows}


@asynccontextmanager
async def running(site: Site, settings: str = "") -> AsyncIterator[Daemon]:
    """Yields once its first sweep is over."""
    address = f"{LOOPBACK}:{free_ports(1)[0]}"
    path, log = site.folder / "daemon.toml", site.folder / "daemon.log"
    path.write_text(f'{site.settings.read_text()}\n[http]\nlisten = "{address}"\ntoken = "{TOKEN}"\n{settings}\n')
    async with connected(site.url) as connection:
        began = await connection.fetchval("select now()")
        with log.open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                TASKWARDEN, "--config", path, "run", env=clean_environment(), stderr=output
            )
        try:
            daemon = Daemon(process, f"http://{address}", log, connection)
            await daemon.until(
                lambda: connection.fetch("select from taskwarden.swept where began > $1", began), "sweep"
            )
            yield daemon
        finally:
            if process.returncode is None:
                process.terminate()
            await process.wait()


@asynccontextmanager
async def listening(site: Site, listener: str) -> AsyncIterator[Daemon]:
    """The tasks exist before their events, so a sweep would take them all. The only one sees an empty table."""
    async with connected(site.url) as connection:
        await connection.execute(HIDE_TASKS)
    async with running(site, f'[sweep]\nevery = "PT1H"\n{listener}') as daemon:
        await daemon.connection.execute(SHOW_TASKS)
        await daemon.time_commits()
        yield daemon
