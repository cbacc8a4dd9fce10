"""Fills in a snapshot's cases: the engine's facts, our record, and what it takes to judge breaches."""

from collections.abc import Collection
from datetime import datetime, time

from taskwarden.database import Connection
from taskwarden.engine.cases import CaseReader
from taskwarden.engine.definitions import Definitions
from taskwarden.engine.history import HistoryReader
from taskwarden.engine.layout import Layout
from taskwarden.engine.links import add_applicants
from taskwarden.model.cases import Case
from taskwarden.model.decisions import Snapshot
from taskwarden.model.hands import may_have_breaches
from taskwarden.site import Site
from taskwarden.store import breaches, watches


class SnapshotCases:
    def __init__(self, site: Site, layout: Layout, definitions: Definitions) -> None:
        self._site = site
        self._layout = layout
        self._shadow = site.settings.shadow
        self._cases = CaseReader(layout, definitions)
        self._history = HistoryReader(layout)

    async def fill(self, connection: Connection, snapshot: Snapshot, announced: Collection[str]) -> None:
        """`announced` are the tasks whose end an event has told of."""
        others = snapshot.cases_with_news = await self._cases_with_news(connection, snapshot, announced)
        snapshot.cases, snapshot.models = await self._cases.read(connection, snapshot.tasks.values(), others)
        if names := self._site.four_eyes.applicant:
            await add_applicants(connection, self._layout, snapshot.cases.values(), names)
        case_ids = {*snapshot.cases, *(watch.case_id for watch in snapshot.watches.values() if watch.case_id)}
        for case_id, record in (await watches.read_records(connection, self._shadow, case_ids)).items():
            snapshot.apply_record(case_id, record)
        if snapshot.records:
            await self._add_models_of_records(connection, snapshot)
        if suspects := [case for case in snapshot.cases.values() if may_have_breaches(case)]:
            await self._add_breaches(connection, snapshot, suspects)

    async def _cases_with_news(
        self, connection: Connection, snapshot: Snapshot, announced: Collection[str]
    ) -> set[str]:
        """A task that ended as we last saw it says nothing new, unless we may have missed others after it."""
        cases, unseen = set(), []
        for task_id, ending in snapshot.endings.items():
            if not ((watch := snapshot.watches.get(task_id)) and watch.case_id):
                unseen.append(task_id)
            elif not (
                task_id in announced
                and ending.completed
                and watch.holder is not None
                and watch.holder == ending.assignee == (ending.completer or watch.holder)
            ):
                cases.add(watch.case_id)
        if unseen:
            cases.update(past.task.case_id for past in (await self._history.read(connection, unseen)).values())
        return cases

    async def _add_models_of_records(self, connection: Connection, snapshot: Snapshot) -> None:
        recorded = {h.definition_id for record in snapshot.records.values() for h in record.holdings.values()}
        snapshot.models |= await self._cases.definitions.read(connection, recorded - snapshot.models.keys())

    async def _add_breaches(self, connection: Connection, snapshot: Snapshot, suspects: list[Case]) -> None:
        for breach in await breaches.of_cases(connection, self._shadow, [case.id for case in suspects]):
            snapshot.add_breach(breach)
        today = snapshot.now.astimezone(self._site.zone).date()
        midnight = datetime.combine(today, time(), self._site.zone)
        snapshot.breach_told_on = dict.fromkeys(await breaches.steps_told_of(connection, self._shadow, midnight), today)
        if unjudged := [task_id for case in suspects for task_id in _ended_unseen(case)]:
            for task_id, past in (await self._history.read(connection, unjudged)).items():
                if past.ended and past.task.case_id in snapshot.cases:
                    snapshot.past[task_id] = past.task, past.ended


def _ended_unseen(case: Case) -> list[str]:
    """The tasks that ended with someone whom we never saw with them."""
    return [
        task_id
        for task_id, theirs in case.holdings.items()
        if not theirs.is_open
        and not (
            (ours := case.record.holdings.get(task_id))
            and (ours.settled or ours.holder == theirs.holder == (theirs.completer or theirs.holder))
        )
    ]
