"""Joins what the engine shows of a case with what we recorded of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from operator import itemgetter

from msgspec.structs import replace

from taskwarden.model.cases import Case, Holding, Rounds
from taskwarden.model.four_eyes import FourEyesSettings
from taskwarden.model.processes import UNKNOWN_PROCESS, Process
from taskwarden.model.tasks import Task

Holdings = dict[str, Holding]
Identity = Callable[[str], str]


def known_holdings(
    case: Case, in_hand: Iterable[Task], settings: FourEyesSettings, models: Mapping[str, Process], identity: Identity
) -> Holdings:
    """One for each task, in the order in which we first saw them. Those that have ended are fit to be recorded."""
    known: Holdings = {}
    for task_id, ours in case.record.holdings.items():
        known[task_id] = replace(ours, is_open=False) if ours.is_open else ours
    for task_id, theirs in case.holdings.items():
        known[task_id] = joined(case, theirs, known.get(task_id))
    if case.record.holdings:
        _mark_unsigned(known, models)
    continued = set()
    all_seen: dict[str, bool] = {}  # by instance
    for task in in_hand:
        rounds, holding = case.rounds.get(task.id), known[task.id]
        if holding.copies != (copies := rounds.copies if rounds else ()):
            known[task.id] = holding = replace(holding, copies=copies)
        if rounds and rounds.completed and copies[-1].round not in continued:
            continued.add(copies[-1].round)
            _continue_round(known, holding, rounds)
        if task.candidates and not case.has_history:
            model = models.get(task.definition_id, UNKNOWN_PROCESS)
            if task.instance_id not in all_seen:
                all_seen[task.instance_id] = _no_step_went_unseen(known, task.instance_id, model)
            if task.step in model.steps and all_seen[task.instance_id]:
                known[task.id] = replace(holding, candidates=task.candidates)
    if case.participants:
        _weigh_participants(case, known, settings, models, identity)
    return known


def joined(case: Case, theirs: Holding, ours: Holding | None) -> Holding:
    calls = "" if theirs.instance_id == case.id else case.calls.get(theirs.instance_id or "")
    if ours is None:
        if theirs.calls == calls and theirs.settled != theirs.is_open:  # as the engine's reader makes most
            return theirs
        return replace(theirs, calls=calls, in_history=not theirs.is_open, settled=not theirs.is_open)
    if ours.settled and not theirs.is_open:
        return ours
    # Ours counts too where history did not show it: a choice on its way to the engine, or a write past the engine.
    overruled = ours.in_history or (ours.in_shadow and theirs.holder is not None)
    other = None if overruled or ours.holder == theirs.holder else ours.holder
    stands_in = other is not None and theirs.holder is None and not theirs.is_open
    return replace(
        theirs,
        assignee=other if stands_in else theirs.assignee,
        owner=theirs.owner or (None if ours.in_history or theirs.is_open else ours.owner),
        in_shadow=stands_in and ours.in_shadow,
        calls=ours.calls if calls is None else calls,
        copies=ours.copies,
        in_history=ours.in_history and not theirs.is_open,
        settled=not theirs.is_open,
        presumed=(*ours.presumed, other) if other and not stands_in else ours.presumed,
        candidates=ours.candidates,
    )


def bars_nobody(holding: Holding, models: Mapping[str, Process]) -> bool:
    """Whether it is a cancelled copy of a step that any one of several may sign."""
    return holding.cancelled and _any_one_signs(holding, models)


def _any_one_signs(holding: Holding, models: Mapping[str, Process]) -> bool:
    step = models.get(holding.definition_id or "", UNKNOWN_PROCESS).steps.get(holding.step or "")
    return step is not None and step.any_one_signs


def _mark_unsigned(known: Holdings, models: Mapping[str, Process]) -> None:
    """Activiti 6 shows every copy of an any-one-signs round as completed. The one that was signed ends first."""
    first_end: dict[str, datetime] = {}
    completed = [
        (held.ended, held.copies[-1].round, held)
        for held in known.values()
        if held.ended and held.copies and not (held.cancelled or held.parent_id) and _any_one_signs(held, models)
    ]
    for ended, round_id, held in sorted(completed, key=itemgetter(0)):
        if ended > first_end.setdefault(round_id, ended):
            known[held.task_id] = replace(held, cancelled=True)


def _continue_round(known: Holdings, copy: Holding, rounds: Rounds) -> None:
    """A migration gives a round new executions and new tasks, but keeps its count of those completed."""
    signed = [
        held
        for held in known.values()
        if (held.instance_id, held.step) == (copy.instance_id, copy.step)
        and not (held.is_open or held.cancelled or held.parent_id)
    ]
    *around, own = rounds.copies
    elsewhere = [held for held in signed if not (held.copies and held.copies[-1].round == own.round)]
    if (missing := rounds.completed - (len(signed) - len(elsewhere))) > 0:
        for held in sorted(elsewhere, key=lambda held: str(held.ended or held.began or ""))[-missing:]:
            known[held.task_id] = replace(held, copies=(*around, own._replace(id=held.task_id)))


def _no_step_went_unseen(known: Holdings, instance_id: str, model: Process) -> bool:
    here = [held for held in known.values() if held.instance_id == instance_id]
    open_steps = {held.step for held in here if held.is_open and held.step}
    seen = {held.step for held in here if not held.names_nobody}
    return model.steps_on_the_way_to(open_steps) <= seen


def _weigh_participants(
    case: Case, known: Holdings, settings: FourEyesSettings, models: Mapping[str, Process], identity: Identity
) -> None:
    """The engine makes participants of candidates and former holders too, so they count only for want of better."""
    steps_of: defaultdict[str, set[str | None]] = defaultdict(set)
    for holding in known.values():
        # Whoever has just been given the next step may have completed the last one too.
        is_new = holding.is_open and holding.task_id not in case.record.holdings
        if not (is_new or (case.has_history and bars_nobody(holding, models))):
            for person in filter(None, holding.named):
                steps_of[identity(person)].add(holding.step)
    for holding in list(known.values()):
        recorded = case.record.holdings.get(holding.task_id)
        # Our own holder may be a choice that never reached the engine, so the engine's row decides.
        if case.holdings.get(holding.task_id, holding).names_nobody and not (recorded and recorded.settled):
            model = models.get(holding.definition_id or "", UNKNOWN_PROCESS)
            if not settings.is_applicants_step(model, holding.step, case.tenant, models.get(case.definition_id)):
                people = [
                    person for person in _present_for(case, holding) if steps_of[identity(person)] <= {holding.step}
                ]
                presumed = tuple(dict.fromkeys([*holding.presumed, *people]))
                known[holding.task_id] = replace(holding, presumed=presumed, settled=True)
    if not case.has_history:
        _add_strangers(case, known, identity)


def _present_for(case: Case, holding: Holding) -> Sequence[str]:
    """Whoever completes a task is a participant of its instance by the time that it ends."""
    return sorted(
        person
        for instance, person, since in case.participants
        if instance == holding.instance_id and not (since and holding.ended and since > holding.ended)
    )


def _add_strangers(case: Case, known: Holdings, identity: Identity) -> None:
    """Participants whose step we never saw may have held any."""
    holders = {identity(person) for held in known.values() for person in (*held.named, *held.presumed) if person}
    offered = {(holding.instance_id, person) for holding in known.values() for person in holding.candidates}
    for instance, person, _ in sorted(case.participants, key=lambda participant: participant.person):
        if identity(person) not in holders and (instance, person) not in offered:
            known[f"participant:{person}"] = Holding(f"participant:{person}", None, None, person)
