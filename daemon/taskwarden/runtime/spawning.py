"""How we start a process of our own, which builds the site anew and answers questions. Both sides are here."""

import ctypes
import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
import weakref
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn, Self

import structlog

from taskwarden.logs import set_up_logs
from taskwarden.model.errors import TaskwardenError
from taskwarden.model.failures import cause_of
from taskwarden.runtime.child_line import packed, receive, send
from taskwarden.runtime.event_loop import run_on_loop
from taskwarden.site import Site

_PR_SET_PDEATHSIG = 1

Answerer = Callable[[Any], Awaitable[object]]

log = structlog.get_logger()


class Recipe(NamedTuple):
    """For the same site in another process, whatever has become of its file."""

    anew: Callable[[], Site]
    fingerprint: int
    log_level: int

    @classmethod
    def of(cls, site: Site, log_level: int | None = None) -> Self:
        return cls(site.anew, site.fingerprint, log_level or logging.getLogger("taskwarden.log").getEffectiveLevel())

    def build(self) -> Site:
        set_up_logs(logging.getLevelName(self.log_level))
        site = self.anew()
        site.fingerprint = self.fingerprint
        return site


class Spawned:
    """Runs a module that calls `serve`. It inherits `files`, whose numbers follow the line's among its arguments."""

    def __init__(self, module: str, *files: int) -> None:
        self._line, theirs = socket.socketpair()
        with theirs:
            files = (theirs.fileno(), *files)
            # It imports from where we do, and from nowhere else. A group of its own keeps Ctrl-C from it.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *map(str, files)],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                pass_fds=files,
                process_group=0,  # in a session of its own, Linux would not weigh its niceness against ours
            )
        self._line.setblocking(False)
        self.close = weakref.finalize(self, _kill, self.process, self._line)

    async def ask(self, question: object) -> bytes | None:
        """The answer as a pickle, in which a string is the cause of a failure. None if the process has gone."""
        with suppress(OSError):
            await send(self._line, packed(question))
            return await receive(self._line)
        return None


def _kill(process: subprocess.Popen[bytes], line: socket.socket) -> None:
    if process.returncode is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)  # with the programs that a handler waits for
        process.wait()
    line.close()


def ending_in_words(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    return next((known.name for known in signal.Signals if known == -status), f"signal {-status}")


def serve(answer: Answerer, failed: str) -> NoReturn:
    """The whole life of a spawned process. An error that is not one of ours is logged as the event `failed`."""
    _end_with_parent()
    line = socket.socket(fileno=int(sys.argv[1]))
    line.setblocking(False)
    line.set_inheritable(False)
    try:
        run_on_loop(_answer_each(line, answer, failed))
    finally:
        os._exit(1)  # a plugin's threads must not keep a process that no longer answers


async def _answer_each(line: socket.socket, answer: Answerer, failed: str) -> None:
    while question := await receive(line):
        try:
            answered = packed(await answer(pickle.loads(question)))
        except Exception as error:
            if not isinstance(error, TaskwardenError):
                log.exception(failed)
            answered = packed(cause_of(error))
        await send(line, answered)


def _end_with_parent() -> None:
    """And not before: systemd sends its SIGTERM to us too, while the parent has work to finish."""
    if sys.platform == "linux":  # elsewhere the end of the line tells us, unless a handler hangs
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
