"""The process that `child.Child` starts: it builds the site anew, and decides each batch that it is sent."""

import asyncio
import ctypes
import gc
import logging
import os
import pickle
import signal
import socket
import sys
from typing import Any

import structlog

from taskwarden.logs import set_up_logs
from taskwarden.model.decisions import Decision
from taskwarden.model.errors import TaskwardenError
from taskwarden.model.failures import cause_of
from taskwarden.model.people import Directory
from taskwarden.runtime.chains import OVERSIGHT, Oversight
from taskwarden.runtime.child_line import packed, receive, send
from taskwarden.runtime.decide import decide
from taskwarden.runtime.marks import Marks
from taskwarden.site import Site

_PR_SET_PDEATHSIG = 1

log = structlog.get_logger()


class _Answerer:
    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self._site: Site | None = None
        self._directory = Directory()

    async def answer(self, question: Any) -> tuple[Decision, list[str]] | None:
        """The first question says what the site is."""
        if self._site is None:
            build_site, fingerprint, level = question
            set_up_logs(logging.getLevelName(level))
            self._site = site = build_site()
            site.fingerprint = fingerprint
            return None
        directory, snapshot, arrivals, budget, lost = question
        snapshot.directory = self._directory = directory or self._directory
        self._marks.begin(snapshot.tasks)
        OVERSIGHT.set(oversight := Oversight(lost, self._marks))
        try:
            return await decide(self._site, snapshot, arrivals, budget), oversight.overran
        finally:
            self._marks.end()


async def _serve(line: socket.socket, answerer: _Answerer) -> None:
    while question := await receive(line):
        try:
            answer = packed(await answerer.answer(pickle.loads(question)))
        except Exception as error:
            if not isinstance(error, TaskwardenError):
                log.exception("deciding_failed")
            answer = packed(cause_of(error))
        await send(line, answer)


def _end_with_parent() -> None:
    """And not before: systemd sends its SIGTERM to us too, while the parent has work to finish."""
    if sys.platform == "linux":  # elsewhere the end of the line tells us, unless a handler hangs
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)


if __name__ == "__main__":
    _end_with_parent()
    gc.set_threshold(50_000)
    line, memory = socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2])
    line.setblocking(False)
    line.set_inheritable(False)
    try:
        asyncio.run(_serve(line, _Answerer(Marks(memory))))
    finally:
        os._exit(1)  # a plugin's threads must not keep a process that no longer answers
