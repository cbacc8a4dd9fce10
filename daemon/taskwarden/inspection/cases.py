"""Reads who has had a hand in cases, even in those with no open task, and before our schema exists."""

from collections.abc import Collection
from datetime import datetime

from taskwarden.engine.cases import CaseReader
from taskwarden.engine.links import add_applicants
from taskwarden.inspection.inspector import View
from taskwarden.model.cases import Case
from taskwarden.model.tasks import Task
from taskwarden.store import watches


async def read_cases(view: View, tasks: Collection[Task]) -> dict[str, Case]:
    """Only real holders count, and not those whom shadow mode would have chosen."""
    cases = await CaseReader(view.layout).read(view.connection, tasks)
    if names := view.site.settings.four_eyes.applicant:
        await add_applicants(view.connection, view.layout, cases.values(), names)
    if view.migrated:
        for case_id, record in (await watches.read_records(view.connection, False, list(cases))).items():
            cases[case_id].record = record
    return cases


def stand_in(case_id: str, now: datetime) -> Task:
    """A task by which to read a case."""
    return Task("", 0, "", "", None, "", case_id, None, case_id, None, "", None, None, False, False, 50, now, None)
