"""The daemon's doctor works in a process of its own, so that nothing it meets can hold up allocation.

The question goes to that process's standard input, and the answer comes from its standard output.
"""

import asyncio
import os
import pickle
import signal
import sys
from contextlib import redirect_stdout, suppress

import structlog

from taskwarden.database import DATABASE_ERRORS
from taskwarden.engine.jobs import JobSearch
from taskwarden.engine.layout import Layout
from taskwarden.inspection.doctor import Report, examine
from taskwarden.inspection.inspector import Inspector
from taskwarden.logs import set_up_logs
from taskwarden.model.errors import TaskwardenError, Unavailable
from taskwarden.model.failures import cause_of
from taskwarden.runtime.startup import connect
from taskwarden.site import Site

SECONDS = 600
NICENESS = 10

Checkup = tuple[Report, dict[str, int]]  # with the engine's jobs, counted by state

log = structlog.get_logger()


async def examine_apart(site: Site, layout: Layout, connections: int) -> Checkup:
    """Cancelling it ends the process."""
    try:
        async with asyncio.timeout(SECONDS):
            answer: Checkup | str = pickle.loads(await _ask(pickle.dumps((site.anew, layout, connections))))
    except TimeoutError:
        answer = f"It did not finish in {SECONDS} s."
    except OSError as error:
        answer = cause_of(error)
    if isinstance(answer, str):
        log.warning("doctor_postponed", cause=answer)
        raise Unavailable("The doctor could not finish: the daemon's log has the cause.")
    return answer


async def _ask(question: bytes) -> bytes:
    pipe = asyncio.subprocess.PIPE
    # -P keeps the working folder out of its imports, and a group of its own keeps Ctrl-C from it.
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, process_group=0
    )
    try:
        output, _ = await child.communicate(question)
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode:
        raise ChildProcessError(f"it ended with status {child.returncode}")
    return output


async def _checkup(site: Site, layout: Layout, connections: int) -> Checkup:
    async with connect(site, migrated=False) as database:
        inspector = Inspector(site, database, layout, at_once=connections)
        report = await examine(inspector)
        async with inspector.view() as view:
            backlogs = await JobSearch(view.layout).backlog(view.connection) if view.layout.has("act_ru_job") else []
    return report, {backlog.state: backlog.jobs for backlog in backlogs}


def _answer(question: bytes) -> Checkup | str:
    try:
        build_site, layout, connections = pickle.loads(question)
        return asyncio.run(_checkup(build_site(), layout, connections))
    except (TaskwardenError, OSError, *DATABASE_ERRORS) as error:
        return cause_of(error)


if __name__ == "__main__":
    signal.alarm(SECONDS + 1)  # in case the daemon is killed, and so cannot end it
    with suppress(PermissionError):  # under a filter of system calls
        os.nice(NICENESS)
    set_up_logs("error")
    sys.excepthook = lambda *error: log.error("doctor_failed", exc_info=error)
    with redirect_stdout(sys.stderr):  # a plugin may print
        answered = _answer(sys.stdin.buffer.read())
    sys.stdout.buffer.write(pickle.dumps(answered))
