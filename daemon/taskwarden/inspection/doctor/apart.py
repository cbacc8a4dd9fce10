"""The daemon's doctor works in a process of its own, so that nothing it meets can hold up allocation."""

import asyncio
import logging
import os
import pickle
from contextlib import closing, suppress

import structlog

from taskwarden.database import DATABASE_ERRORS
from taskwarden.engine.jobs import JobSearch
from taskwarden.engine.layout import Layout
from taskwarden.inspection.doctor import Report, examine
from taskwarden.inspection.inspector import Inspector
from taskwarden.model.errors import Unavailable
from taskwarden.model.failures import cause_of
from taskwarden.runtime.spawning import Recipe, Spawned, ending_in_words, serve
from taskwarden.runtime.startup import connect
from taskwarden.site import Site

SECONDS = 600
NICENESS = 10

Checkup = tuple[Report, dict[str, int]]  # with the engine's jobs, counted by state

log = structlog.get_logger()


async def examine_apart(site: Site, layout: Layout, connections: int) -> Checkup:
    """Cancelling it ends the process."""
    try:
        with closing(Spawned(__name__)) as child:
            async with asyncio.timeout(SECONDS):
                pickled = await child.ask((Recipe.of(site, logging.ERROR), layout, connections))
        answer: Checkup | str = pickle.loads(pickled) if pickled else _ending(child)
    except TimeoutError:
        answer = f"It did not finish in {SECONDS} s."
    except OSError as error:
        answer = cause_of(error)
    if isinstance(answer, str):
        log.warning("doctor_postponed", cause=answer)
        raise Unavailable("The doctor could not finish: the daemon's log has the cause.")
    return answer


def _ending(child: Spawned) -> str:
    return f"It ended with {ending_in_words(child.process.returncode)}."


async def _answer(question: tuple[Recipe, Layout, int]) -> Checkup | str:
    recipe, layout, connections = question
    try:
        return await _checkup(recipe.build(), layout, connections)
    except (OSError, *DATABASE_ERRORS) as error:
        return cause_of(error)


async def _checkup(site: Site, layout: Layout, connections: int) -> Checkup:
    async with connect(site, migrated=False) as database:
        inspector = Inspector(site, database, layout, at_once=connections)
        report = await examine(inspector)
        async with inspector.view() as view:
            backlogs = await JobSearch(view.layout).backlog(view.connection) if view.layout.has("act_ru_job") else []
    return report, {backlog.state: backlog.jobs for backlog in backlogs}


if __name__ == "__main__":
    with suppress(PermissionError):  # under a filter of system calls
        os.nice(NICENESS)
    serve(_answer, "doctor_failed")
