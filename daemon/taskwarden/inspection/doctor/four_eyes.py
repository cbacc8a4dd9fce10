"""Breaches of four eyes in running cases. SQL finds suspects, and the rule that guards our writes judges them."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from taskwarden.engine.repeated_hands import repeated_hands
from taskwarden.engine.task_search import FinishedTask, finished_tasks
from taskwarden.engine.tasks import TaskReader
from taskwarden.inspection.cases import read_cases, stand_in
from taskwarden.inspection.doctor.findings import Finding, Visit, found, tally_of
from taskwarden.inspection.doctor.hands import Hands
from taskwarden.inspection.inspector import View
from taskwarden.inspection.phrases import Phrase
from taskwarden.model.cases import NO_RECORD, Case, Holding
from taskwarden.model.causes import Look
from taskwarden.model.decisions import Snapshot
from taskwarden.model.people import Directory, pool_named
from taskwarden.model.tallies import SAMPLE
from taskwarden.model.tasks import Task
from taskwarden.runtime.context import ChainContext
from taskwarden.store import surveys, watches

CASES_AT_ONCE, TASKS_AT_ONCE = 200, 10_000

_NOBODY = Directory()  # so that tenants bar nobody
_SHARED = ("id", "process", "step", "instance_id", "tenant", "assignee", "created")


class _Breach(NamedTuple):
    task: Task
    is_open: bool
    why: Phrase


async def breaches(visit: Visit) -> AsyncIterator[Finding | Phrase]:
    most, largest = visit.limits.examined, visit.limits.case_tasks
    async with visit.view() as view:
        recorded = surveys.RECORDED_HOLDERS if view.migrated else None
        suspects = await repeated_hands(view.connection, view.layout, view.site.settings.four_eyes, recorded, most + 1)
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
    cases = await read_cases(view, [stand_in(case_id, view.now) for case_id in suspects])
    holdings = [holding for case in cases.values() for holding in case.holdings.values()]
    breaches = await _of_open(view, cases, [holding.task_id for holding in holdings if holding.is_open])
    ended = await finished_tasks(view.connection, view.layout, [h.task_id for h in holdings if not h.is_open])
    completed = {task.id: task for task in ended if task.completed}
    return [*breaches, *(breach for case in cases.values() for breach in _of_completed(view, case, completed))]


async def _of_open(view: View, cases: dict[str, Case], ids: list[str]) -> list[_Breach]:
    tasks, _ = await TaskReader(view.layout).read(view.connection, ids)
    watched = await watches.read(view.connection, view.shadow, ids) if view.migrated else {}
    hands = {case_id: Hands.of_case(case) for case_id, case in cases.items()}
    breaches: list[_Breach] = []
    came_again: list[tuple[Task, list[Holding]]] = []
    for task in tasks.values():
        if watch := watched.get(task.id):
            task = replace(task, pool=pool_named(watch.pool))
        others = hands[task.case_id].beside(task.id, task.holder or "")
        if why := _bar(view, cases[task.case_id], others, task, task.holder):
            breaches.append(_Breach(task, True, why))
        elif others and task.holder:
            came_again.append((task, others))
    # What looks like a send-back may be another copy in the same round of a countersign.
    with_rounds = await read_cases(view, [task for task, _ in came_again])
    for task, others in came_again:
        if why := _bar(view, with_rounds[task.case_id], others, task, task.holder):
            breaches.append(_Breach(task, True, why))
    return breaches


def _of_completed(view: View, case: Case, completed: dict[str, FinishedTask]) -> Iterator[_Breach]:
    """Each is judged by the tasks that began earlier and have ended: of a pair, the other is the breach."""
    earlier, blank = Hands(), stand_in(case.id, view.now)
    ended = [holding for holding in case.holdings.values() if not holding.is_open]
    for holding in sorted(ended, key=lambda held: (held.began, len(held.task_id), held.task_id)):
        if done := completed.get(holding.task_id):
            task = replace(blank, **{name: getattr(done, name) for name in _SHARED})
            # Applications often complete a task under an account of their own, so the assignee comes first.
            person = task.holder or holding.completer
            if why := _bar(view, case, earlier.beside(task.id, person or ""), task, person):
                yield _Breach(task, False, why)
        earlier.add(holding)


def _bar(view: View, case: Case, others: list[Holding], task: Task, person: str | None) -> Phrase | None:
    """Why the person is barred, by the case itself or by one of these other holdings."""
    if not person:
        return None
    for holdings in [{other.task_id: other} for other in others] or [{}]:
        part = replace(case, holdings=holdings, participants=set(), record=NO_RECORD)
        snapshot = Snapshot(view.now, _NOBODY, {}, cases={case.id: part})
        if why := ChainContext(view.site, snapshot, task, None, Look(task.id)).barred(person):
            return Phrase(why.code, {**why.facts, "person": person})
    return None
