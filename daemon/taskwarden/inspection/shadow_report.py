"""Compares what we chose in shadow mode with what the site's present way did. It only reads."""

from collections import defaultdict
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Literal, TypeAlias

from msgspec import Struct

from taskwarden.database import Connection, Database
from taskwarden.engine.history import HistoryReader, PastTask
from taskwarden.engine.layout import Layout
from taskwarden.engine.links import add_applicants
from taskwarden.engine.tasks import TaskReader
from taskwarden.engine.trails import TrailReader
from taskwarden.inspection.origins import Origin, applicants, read_origins
from taskwarden.model import wording
from taskwarden.model.cases import Case
from taskwarden.model.causes import Look
from taskwarden.model.decisions import Snapshot
from taskwarden.model.intents import Reason
from taskwarden.model.people import Directory
from taskwarden.model.processes import Process
from taskwarden.model.wording.voices import Voice
from taskwarden.runtime.context import ChainContext
from taskwarden.site import Site
from taskwarden.store import directory, recollection
from taskwarden.store.recollection import Recorded

PAGE = 1000  # rows of the audit

Verdict: TypeAlias = Literal["same", "different", "we_would_wait", "left_waiting", "unknown"]
Fault: TypeAlias = Literal["four_eyes", "absent", "other_tenant"]

_FAULTS: dict[str, Fault] = {"absent": "absent", "other_tenant": "other_tenant"}  # any other reason is four eyes


class Comparison(Struct, frozen=True):
    task_id: str
    name: str | None
    case_id: str | None
    at: datetime  # of our choice
    pool: str
    verdict: Verdict
    theirs: str | None
    ours: str | None
    reason: str
    fault: Fault | None = None  # of the present way
    fault_reason: str | None = None


class Totals(Struct):
    tasks: int = 0
    same: int = 0
    different: int = 0
    we_would_wait: int = 0
    left_waiting: int = 0
    unknown: int = 0
    four_eyes: int = 0
    absent: int = 0
    other_tenant: int = 0

    def add(self, comparison: Comparison) -> None:
        for name in filter(None, ("tasks", comparison.verdict, comparison.fault)):
            setattr(self, name, getattr(self, name) + 1)


class ShadowReport(Struct, frozen=True):
    totals: Totals
    pools: dict[str, Totals]
    tasks: list[Comparison]  # those with a fault first, then the newest


async def shadow_report(
    site: Site,
    database: Database,
    layout: Layout,
    since: datetime | None = None,
    until: datetime | None = None,
    *,
    with_same: bool = False,
    most: int | None = None,
) -> ShadowReport:
    """The counts are of all tasks. Listed are `most` of those that differ or have a fault, or of all."""
    totals, pools, tasks = Totals(), defaultdict[str, Totals](Totals), []
    async for page in _Comparer(site, layout).pages(database, since, until):
        for comparison in page:
            totals.add(comparison)
            pools[comparison.pool].add(comparison)
            if with_same or comparison.verdict != "same" or comparison.fault:
                tasks.append(comparison)
        if most is not None:
            tasks = _in_order(tasks)[:most]
    return ShadowReport(totals, dict(sorted(pools.items())), _in_order(tasks))


def _in_order(tasks: list[Comparison]) -> list[Comparison]:
    return sorted(tasks, key=lambda task: (task.fault is not None, task.at, task.task_id), reverse=True)


class _Comparer:
    def __init__(self, site: Site, layout: Layout) -> None:
        self._site = site
        self._layout = layout
        self._history = HistoryReader(layout)
        self._open = TaskReader(layout)
        self._directory = Directory()

    async def pages(
        self, database: Database, since: datetime | None, until: datetime | None
    ) -> AsyncIterator[list[Comparison]]:
        async with database.snapshot() as connection:
            trails = await TrailReader.of(connection, self._layout)
            self._directory = await directory.read(connection)
        after: str | None = ""
        while after is not None:
            async with database.snapshot() as connection:
                choices, after = await recollection.shadow_choices(connection, after, PAGE, since, until)
                pasts = await self._tasks(connection, [choice.entry.task_id for choice in choices])
                origins = await read_origins(connection, trails, [past.task for past in pasts.values()])
                cases, models = await self._cases(connection, list(pasts.values()))
            yield [
                self._compare(choice, pasts[id_], origins[id_], cases[id_], models)
                if (id_ := choice.entry.task_id) in pasts
                else self._row(choice, None, "unknown", None)
                for choice in choices
            ]

    async def _tasks(self, connection: Connection, ids: list[str]) -> dict[str, PastTask]:
        """An open task's own row counts first: a procedure may leave history as it was."""
        still_open, _ = await self._open.read(connection, ids)
        ended = await self._history.read(connection, [id_ for id_ in ids if id_ not in still_open])
        return ended | {id_: PastTask(task) for id_, task in still_open.items()}

    async def _cases(self, connection: Connection, pasts: list[PastTask]) -> tuple[dict[str, Case], dict[str, Process]]:
        cases, models = await self._history.cases_at_creation(connection, pasts)
        if names := self._site.settings.four_eyes.applicant:
            running = {case.id: case for case in cases.values()}
            await add_applicants(connection, self._layout, running.values(), names)
            variables = await self._history.variables(connection, [past.task for past in pasts], names)
            for task in (past.task for past in pasts):
                cases[task.id].applicants = running[task.case_id].applicants or applicants(task, variables, names)
        return cases, models

    def _compare(
        self, choice: Recorded, past: PastTask, origin: Origin, case: Case, models: dict[str, Process]
    ) -> Comparison:
        ours, theirs = choice.entry.became, origin.person
        if any(entry.action == "assign" and entry.became == theirs for entry in origin.our_changes):
            theirs = None  # we gave it out ourselves, after going live
        verdict: Verdict = "different" if ours and theirs else "left_waiting" if ours else "we_would_wait"
        why = self._fault(choice, past, origin, case, models, theirs) if theirs else None
        return self._row(choice, past, "same" if ours == theirs else verdict, theirs, why)

    def _fault(
        self, choice: Recorded, past: PastTask, origin: Origin, case: Case, models: dict[str, Process], theirs: str
    ) -> Reason | None:
        task = past.task
        snapshot = Snapshot(task.created, self._directory, {}, cases={case.id: case}, models=models)
        if why := ChainContext(self._site, snapshot, task, None, Look(task.id)).barred(theirs):
            return why
        # Where it is not on record when they got it, they must have been away for as long as that may have been.
        latest = choice.at if choice.entry.became else past.ended or self._site.clock.now()
        moments = [origin.given_at] if origin.given_at else [task.created, latest]
        return Reason("absent") if all(self._directory.absence(theirs, moment) for moment in moments) else None

    def _row(
        self, choice: Recorded, past: PastTask | None, verdict: Verdict, theirs: str | None, why: Reason | None = None
    ) -> Comparison:
        entry, name_of = choice.entry, self._directory.name_of
        fault = fault_reason = None
        if why and theirs:
            fault = _FAULTS.get(why.code, "four_eyes")
            fault_reason = f"{name_of(theirs)} {wording.words(why, Voice(name_of))}"
        pool = entry.was or str(wording.reason_of(entry).facts.get("pool", ""))
        return Comparison(
            entry.task_id, past.task.name if past else None, entry.case_id, choice.at, pool, verdict, theirs,
            entry.became, wording.describe(entry, name_of), fault, fault_reason,
        )  # fmt: skip
