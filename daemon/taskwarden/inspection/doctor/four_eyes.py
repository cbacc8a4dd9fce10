"""Breaches of four eyes in running cases. SQL finds suspects, and the rule that guards our writes judges them."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

from taskwarden.engine.history import HistoryReader
from taskwarden.engine.repeated_hands import repeated_hands
from taskwarden.engine.tasks import TaskReader
from taskwarden.inspection.cases import read_hands
from taskwarden.inspection.doctor.findings import Finding, Visit, found, tally_of
from taskwarden.inspection.inspector import View
from taskwarden.inspection.phrases import Phrase
from taskwarden.model.intents import Reason
from taskwarden.model.tallies import SAMPLE
from taskwarden.model.tasks import Task
from taskwarden.store import surveys

CASES_AT_ONCE, TASKS_AT_ONCE = 200, 10_000


class _Breach(NamedTuple):
    task: Task
    is_open: bool
    why: Phrase


async def breaches(visit: Visit) -> AsyncIterator[Finding | Phrase]:
    most, largest = visit.limits.examined, visit.limits.case_tasks
    async with visit.view() as view:
        recorded = (surveys.RECORDED_HOLDERS, surveys.BREACHED_CASES) if view.migrated else None
        own = await _applicants_steps(view)
        suspects = await repeated_hands(view.connection, view.layout, view.site.four_eyes, own, recorded, most + 1)
    if len(suspects) > most:
        yield Phrase("sampled_four_eyes", {"most": most})
    by_step: defaultdict[tuple[bool, str, str], dict[str, _Breach]] = defaultdict(dict)
    if huge := [case for case, tasks in suspects[:most] if tasks > largest]:
        yield Phrase("huge_cases", {"most": largest, "cases": huge[:SAMPLE]})
    for portion in _portions([suspect for suspect in suspects[:most] if suspect[1] <= largest]):
        async with visit.view() as view:
            for breach in await _judge(view, portion):
                by_step[breach.is_open, breach.task.process, breach.task.step or ""][breach.task.id] = breach
    for (is_open, process, step), alike in sorted(by_step.items()):
        ordered = sorted(alike.values(), key=lambda breach: (breach.task.created, breach.task.id))
        tally = tally_of([breach.task.id for breach in ordered], ordered[0].task.created)
        code = "four_eyes_open" if is_open else "four_eyes_done"
        yield found(code, "task", tally, process=process, step=step or None, why=ordered[0].why)


async def _applicants_steps(view: View) -> list[tuple[str, str]]:
    return [
        (definition, step)
        for definition, (tenant, model) in (await view.definitions.in_use(view.connection)).items()
        for step in model.steps
        if view.site.four_eyes.is_applicants_step(model, step, tenant)
    ]


def _portions(suspects: list[tuple[str, int]]) -> Iterator[list[str]]:
    portion: list[str] = []
    size = 0
    for case, tasks in suspects:
        if portion and (len(portion) == CASES_AT_ONCE or size + tasks > TASKS_AT_ONCE):
            yield portion
            portion, size = [], 0
        portion.append(case)
        size += tasks
    if portion:
        yield portion


async def _judge(view: View, suspects: list[str]) -> list[_Breach]:
    await view.go_by_key()
    connection, layout = view.connection, view.layout
    holdings = [h for hands in (await read_hands(view, suspects)).values() for h in hands.holdings.values()]
    tasks, _ = await TaskReader(layout).read(connection, [held.task_id for held in holdings if held.is_open])
    ended = await HistoryReader(layout).read(connection, [held.task_id for held in holdings if not held.is_open])
    completed = {task_id: past.task for task_id, past in ended.items() if past.completed}
    cases = await read_hands(view, suspects, tasks.values())
    breaches = [
        _Breach(task, True, _phrase(why, task.holder))
        for task in tasks.values()
        if task.holder and (why := cases[task.case_id].breach(task.holder, task))
    ]
    for hands in cases.values():
        breaches += (_Breach(task, False, _phrase(why, person)) for task, person, why in hands.past_breaches(completed))
    return breaches


def _phrase(why: Reason, person: str) -> Phrase:
    return Phrase(why.code, {**why.facts, "person": person})
