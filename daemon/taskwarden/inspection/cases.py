"""Reads who has had a hand in cases, even in those with no open task, and before our schema exists."""

from collections.abc import Collection

from taskwarden.engine.cases import CaseReader
from taskwarden.engine.links import add_applicants
from taskwarden.inspection.inspector import View
from taskwarden.model.hands import Hands
from taskwarden.model.tasks import Task
from taskwarden.store import watches


async def read_hands(view: View, case_ids: Collection[str], tasks: Collection[Task] = ()) -> dict[str, Hands]:
    """Only real holders count, and not those whom shadow mode would have chosen. `tasks` are open ones to judge."""
    reader, settings = CaseReader(view.layout, view.definitions), view.site.four_eyes
    cases, models = await reader.read(view.connection, tasks, case_ids)
    if settings.applicant:
        await add_applicants(view.connection, view.layout, cases.values(), settings.applicant)
    if view.migrated:
        for case_id, record in (await watches.read_records(view.connection, False, list(cases))).items():
            cases[case_id].record = record
            models |= await view.definitions.read(view.connection, (h.definition_id for h in record.holdings.values()))
    in_hand: dict[str, list[Task]] = {case_id: [] for case_id in cases}
    for task in tasks:
        in_hand[task.case_id].append(task)
    return {id_: Hands(case, settings, models, view.directory, in_hand[id_]) for id_, case in cases.items()}
