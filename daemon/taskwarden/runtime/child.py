"""A process that decides for us, so that a site's own plugin can end or hang only that. This is the parent's side."""

import asyncio
import dataclasses
import os
import pickle
import resource
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from taskwarden.model.decisions import Arrival, Decision, Snapshot
from taskwarden.model.errors import Rejected, TaskwardenError, Unavailable
from taskwarden.model.failures import cause_of
from taskwarden.model.people import Directory
from taskwarden.runtime.chains import Loss
from taskwarden.runtime.marks import SIZE, Mark, Marks
from taskwarden.runtime.spawning import Recipe, Spawned, ending_in_words
from taskwarden.site import Site

POLL_SECONDS = 0.1
GRACE_SECONDS = 0.5  # past the limit, in which a handler that awaits is cancelled at no cost to the process
START_SECONDS = 60.0  # also for all else that it does with no task in hand
CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


class CannotStart(TaskwardenError):
    """The child could not build the site."""


class Ended(TaskwardenError):
    """The child has died, or was killed for overstaying."""

    def __init__(self, mark: Mark, how: str, untried: set[str]) -> None:
        who = f"The handler {mark.handler}" if mark.handler else "A chain's condition or failure handler"
        super().__init__(f"{who if mark.task_id else 'A plugin'} {how}.")
        self.mark = mark
        self.untried = untried


class Child:
    """One question at a time. It starts when it is needed, and any failure or cancellation ends it."""

    _marks: Marks
    _directory: Directory | None  # the one that it has

    def __init__(self, site: Site) -> None:
        self._recipe = Recipe.of(site)
        self._longest_limit = site.longest_limit
        self._spawned: Spawned | None = None

    async def start(self) -> None:
        if self._spawned and self._spawned.process.poll() is None:
            return
        self.close()
        try:
            self._spawn()
            await self._ask(self._recipe)
        except (TaskwardenError, OSError) as error:
            self.close()
            raise CannotStart(f"The process that runs the plugins cannot start: {cause_of(error)}") from None

    def close(self) -> None:
        if self._spawned:
            self._spawned.close()
            self._spawned = None

    async def decide(
        self, snapshot: Snapshot, arrivals: Sequence[Arrival], budget: float | None, lost: Mapping[str, Loss]
    ) -> tuple[Decision, list[str]]:
        """Also returns the tasks that ran out of time. The snapshot stays as it is."""
        await self.start()
        directory = None if snapshot.directory is self._directory else snapshot.directory
        self._directory = snapshot.directory
        troubles = {task_id: error and _portable(error) for task_id, error in snapshot.troubles.items()}
        bare = dataclasses.replace(snapshot, directory=Directory(), troubles=troubles)
        plain = [Arrival(arrival.cause, arrival.origin, arrival.body) for arrival in arrivals]
        self._marks.begin(snapshot.tasks)
        answer: tuple[Decision, list[str]] = await self._ask((directory, bare, plain, budget, lost))
        return answer

    def _spawn(self) -> None:
        self._directory = None
        with _nameless_file() as memory:
            memory.truncate(SIZE)
            self._marks = Marks(memory.fileno())
            self._marks.end()
            self._spawned = Spawned(f"{__name__}_main", memory.fileno())
        _limit_memory(self._spawned.process.pid)

    async def _ask(self, question: object) -> Any:
        assert self._spawned
        exchange = asyncio.create_task(self._spawned.ask(question))
        try:
            answer = pickle.loads(await self._watch(exchange))
        except BaseException as error:
            exchange.cancel()
            try:
                await asyncio.wait([exchange])  # the loop must let go of the socket before its number is used again
            finally:
                self.close()
            if isinstance(error, Exception) and not isinstance(error, Ended):  # such as a value nested too deeply
                raise TaskwardenError(f"It cannot be passed between processes: {cause_of(error)}") from None
            raise
        if isinstance(answer, str):
            raise TaskwardenError(answer)
        return answer

    async def _watch(self, exchange: asyncio.Task[bytes | None]) -> bytes:
        """Polls are counted, not seconds, so that a machine that was paused blames no task."""
        assert self._spawned
        serial, stayed = -1, 0.0
        while True:
            if exchange.done():  # the line is dead, and the status follows
                await asyncio.sleep(POLL_SECONDS)
            elif (await asyncio.wait([exchange], timeout=POLL_SECONDS))[0] and (answer := exchange.result()):
                return answer
            status, mark = self._spawned.process.poll(), self._marks.read()
            if status is not None:
                raise Ended(mark, f"ended its process with {ending_in_words(status)}", self._marks.untried())
            serial, stayed = mark.serial, stayed + POLL_SECONDS if mark.serial == serial else 0.0
            limit = (mark.seconds or self._longest_limit) if mark.task_id else START_SECONDS
            if stayed >= limit + GRACE_SECONDS:
                how = f"did not finish in {limit:g} s, so its process was ended with SIGKILL"
                raise Ended(mark, how, self._marks.untried())


def _limit_memory(pid: int) -> None:
    """Kubernetes ends every process of a container that outgrows its memory, so a plugin must run out first."""
    with suppress(OSError, ValueError):  # there is no container, or it has no limit
        half = int(CONTAINER_MEMORY.read_text()) // 2
        resource.prlimit(pid, resource.RLIMIT_DATA, (half, half))


def _nameless_file() -> IO[bytes]:
    """A container may have no folder that can be written."""
    return os.fdopen(os.memfd_create("marks"), "wb") if sys.platform == "linux" else tempfile.TemporaryFile()


def _portable(error: Exception) -> Exception:
    """Not every library's errors can be pickled."""
    return error if type(error) in (Unavailable, Rejected) else TaskwardenError(cause_of(error))
