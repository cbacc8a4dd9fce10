"""Reads the tasks of a period in the order of their creation, a page at a time, each in a short transaction."""

import asyncio
import sqlite3
from collections.abc import AsyncGenerator, Callable
from contextlib import closing
from datetime import datetime
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from taskwarden.database import Connection, Database
from taskwarden.engine.definitions import Definitions
from taskwarden.engine.history import HistoryReader, PastTask
from taskwarden.engine.layout import Layout
from taskwarden.engine.trails import TrailReader
from taskwarden.inspection.origins import Origin, applicants, read_origins
from taskwarden.model.cases import Case
from taskwarden.model.people import Directory, Pool
from taskwarden.model.processes import Process
from taskwarden.model.tasks import Task
from taskwarden.site import Site

PAGE = 1000

Progress: TypeAlias = Callable[[int, int | None], None]  # tasks so far, and in all once that is known


class Script(Struct, gc=False):
    """One task as it arrived, and what really became of it."""

    arrival: Task
    past: PastTask
    origin: Origin
    applicants: tuple[str, ...] = ()
    case_so_far: Case | None = None  # of a case that began before the period
    ends: datetime | None = None  # in the simulation, once that is known


class Scripts:
    def __init__(self, site: Site, database: Database, layout: Layout, directory: Directory, infer_pools: bool) -> None:
        self._site = site
        self._database = database
        self._layout = layout
        self._directory = directory
        self._infer_pools = infer_pools
        self._history = HistoryReader(layout)
        self._definitions = Definitions(layout)
        self.models: dict[str, Process] = {}  # of the tasks that have been read so far

    async def pages(
        self, since: datetime | None, until: datetime, progress: Progress
    ) -> AsyncGenerator[list[Script], None]:
        """The next page is read while the caller works on this one."""
        async with self._database.snapshot() as connection:
            trails = await TrailReader.of(connection, self._layout)
        with closing(sqlite3.connect("")) as spool:  # a nameless file, in which any number of ids can be sorted
            total, done = await self._find(spool, since, until, progress), 0
            order = spool.execute("select id from task order by began, id")
            ahead = asyncio.create_task(self._read(trails, order.fetchmany(PAGE), since))
            try:
                while done < total:
                    page = await ahead
                    ahead = asyncio.create_task(self._read(trails, order.fetchmany(PAGE), since))
                    yield page
                    progress(done := min(done + PAGE, total), total)
                await ahead
            finally:
                ahead.cancel()

    async def _find(
        self, spool: sqlite3.Connection, since: datetime | None, until: datetime, progress: Progress
    ) -> int:
        spool.execute("create table task (began, id)")
        total = 0
        after: str | None = ""
        while after is not None:
            async with self._database.snapshot() as connection:
                found, after = await self._history.began_between(connection, after, since, until)
            spool.executemany("insert into task values (?, ?)", found)
            progress(total := total + len(found), None)
        return total

    async def _read(self, trails: TrailReader, rows: list[tuple[str]], since: datetime | None) -> list[Script]:
        ids = [task_id for (task_id,) in rows]
        async with self._database.snapshot() as connection:
            pasts = await self._history.read(connection, ids)
            origins = await read_origins(connection, trails, [past.task for past in pasts.values()])
            scripts = [self._script(pasts[id_], origins[id_]) for id_ in ids if id_ in pasts]
            if self._site.needs_groups:
                offers = await trails.offers(connection, ids)
                for script in scripts:
                    if (offer := offers.get(script.arrival.id)) and not script.origin.pool:
                        groups, users = tuple(offer.groups), tuple(offer.users)
                        script.arrival = replace(script.arrival, assignee=None, groups=groups, candidates=users)
            self.models |= await self._definitions.read(
                connection, (past.task.definition_id for past in pasts.values())
            )
            await self._add_variables(connection, scripts)
            if early := [s.past for s in scripts if since and s.past.case_began and s.past.case_began < since]:
                cases, _ = await self._history.cases_at_creation(connection, early)
                for script in scripts:
                    script.case_so_far = cases.get(script.arrival.id)
        return scripts

    def _script(self, past: PastTask, origin: Origin) -> Script:
        """What a live Taskwarden did to the task is undone, since the settings on trial may do otherwise."""
        if self._infer_pools and not origin.pool:
            origin = origin._replace(pool=self._only_pool_of(origin.person))
        pool = origin.pool
        task = replace(past.task, assignee=str(pool) if pool else origin.person, pool=pool, owner=None)
        for change in reversed(origin.our_changes):
            if change.action == "set_due" and task.due and task.due.isoformat() == change.became:
                task = replace(task, due=datetime.fromisoformat(change.was) if change.was else None)
            elif change.action == "set_priority" and change.was:
                task = replace(task, priority=int(change.was))
        return Script(task, past, origin)

    def _only_pool_of(self, person: str | None) -> Pool | None:
        known = self._directory.people.get(person or "")
        return known.pools[0] if known and len(known.pools) == 1 else None

    async def _add_variables(self, connection: Connection, scripts: list[Script]) -> None:
        names, needs_all = self._site.settings.four_eyes.applicant, self._site.needs_variables
        if names or needs_all:
            tasks = [script.arrival for script in scripts]
            variables = await self._history.variables(connection, tasks, None if needs_all else names)
            for script, task in zip(scripts, tasks, strict=True):
                script.arrival = replace(task, variables=variables.get(task.instance_id, {}))
                script.applicants = applicants(task, variables, names)
