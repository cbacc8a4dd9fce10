"""A replica as a process of its own, started again when it ends, as a service manager would."""

import asyncio
import os
import re
import signal
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import aiohttp

from faults.proxy import Proxy
from stack import ROOT
from stack.jvm import LOOPBACK, free_ports

START_SECONDS = 120
_OWN_EVENT = re.compile(r'\{.*"event": "\w+"')  # a library logs sentences


class Replica:
    def __init__(self, name: str, folder: Path, proxy: Proxy, database_url: str, mutants: Sequence[str]) -> None:
        self.name = name
        self.proxy = proxy
        self.log = folder / f"{name}.log"
        self.ready = asyncio.Event()
        self.crashes: list[str] = []  # the last words of each process that was ready, and ended by itself
        self._folder = folder
        self._database_url = database_url
        self._program = ["faults.mutants", ",".join(mutants)] if mutants else ["taskwarden.cli"]
        self._address = ""
        self._process: asyncio.subprocess.Process | None = None
        self._may_start = asyncio.Event()
        self._may_start.set()

    @property
    def url(self) -> str:
        return f"http://{self._address}"

    async def command(self, *arguments: str) -> None:
        if await (await self._spawn(arguments)).wait():
            raise RuntimeError(f"taskwarden {arguments[0]} failed: {self._last_words()}")

    async def keep_running(self) -> None:
        while True:
            await self._may_start.wait()
            process = self._process = await self._spawn(["run"])
            watching = asyncio.create_task(self._watch_start())
            try:
                await process.wait()
                if self.ready.is_set():
                    self.crashes.append(self._last_words())
            finally:
                watching.cancel()
                self._kill()
                await process.wait()
            await asyncio.sleep(0.2)

    async def is_up(self) -> None:
        try:
            await asyncio.wait_for(self.ready.wait(), START_SECONDS)
        except TimeoutError:
            raise RuntimeError(f"{self.name} did not start: {self._last_words()}") from None

    @asynccontextmanager
    async def killed(self) -> AsyncIterator[None]:
        """Dead during the block, and ready again after it."""
        self._may_start.clear()
        self._kill()
        try:
            yield
        finally:
            self._may_start.set()
        await self.is_up()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self._signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(signal.SIGCONT)

    def usage(self) -> tuple[float, int] | None:
        """Resident megabytes and open files, if it is running."""
        if self._process and self.ready.is_set():
            with suppress(OSError):
                folder = Path(f"/proc/{self._process.pid}")
                pages = int((folder / "statm").read_text().split()[1])
                return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, len(list((folder / "fd").iterdir()))
        return None

    def tracebacks(self) -> list[str]:
        """What the daemon survived and did not expect. No fault of ours should be a surprise to it."""
        lines = self.log.read_text(errors="replace").splitlines()
        return [line for line in lines if _OWN_EVENT.match(line) and '"exception": ' in line]

    def _kill(self) -> None:
        self.ready.clear()
        self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, number)

    async def _spawn(self, arguments: Sequence[str]) -> asyncio.subprocess.Process:
        self._address = f"{LOOPBACK}:{free_ports(1)[0]}"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TASKWARDEN_")}
        environment = inherited | {
            "TASKWARDEN_DATABASE__URL": self._database_url,
            "TASKWARDEN_HTTP__LISTEN": self._address,
            "PYTHONPATH": os.pathsep.join(filter(None, [str(self._folder), os.environ.get("PYTHONPATH"), str(ROOT)])),
        }
        tether = ["setpriv", "--pdeathsig", "KILL"]  # so that none outlives a run that is killed
        with self.log.open("ab") as log:
            return await asyncio.create_subprocess_exec(
                *tether,
                *[sys.executable, "-m", *self._program, *arguments],
                cwd=self._folder,
                env=environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    async def _watch_start(self) -> None:
        while not self.ready.is_set():
            await asyncio.sleep(0.1)
            with suppress(aiohttp.ClientError, TimeoutError):
                async with asyncio.timeout(5), aiohttp.request("GET", f"{self.url}/readyz") as reply:
                    if reply.ok and self._may_start.is_set():
                        self.ready.set()

    def _last_words(self) -> str:
        return self.log.read_text(errors="replace")[-1500:].strip()
