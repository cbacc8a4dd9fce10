"""The one rule for who has had a hand in a case, and so is barred from its other tasks.

Allocation, the record of breaches, the doctor and the reports all ask it. The write only checks that nothing new has
come up about the person who was chosen, and otherwise has the task decided again.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property

from taskwarden.model.case_records import bars_nobody, joined, known_holdings
from taskwarden.model.cases import Case, Holding
from taskwarden.model.four_eyes import FourEyesSettings
from taskwarden.model.intents import Reason
from taskwarden.model.people import Directory
from taskwarden.model.processes import UNKNOWN_PROCESS, Process
from taskwarden.model.tasks import Task

STARTER, APPLICANT, TOOK_PART = Reason("started_case"), Reason("applicant"), Reason("took_part")


class Hands:
    def __init__(
        self,
        case: Case,
        settings: FourEyesSettings,
        models: Mapping[str, Process],
        directory: Directory,
        in_hand: Collection[Task] = (),
    ) -> None:
        """`in_hand` are the open tasks for which the case was read, and whose rounds are therefore known."""
        self.case = case
        self._settings = settings
        self._models = models
        self._directory = directory
        self.holdings = known_holdings(case, in_hand, settings, models, directory.identity)
        self._by_person: dict[str, dict[str, Holding]] = {}
        self._subtasks: dict[str, list[str]] = {}
        self._applicants = {person.casefold() for person in (case.starter, *case.applicants) if person}
        self._has_one_in_hand = len(in_hand) == 1
        for holding in self.holdings.values():
            self._index(holding)
            if holding.parent_id and holding.is_open:
                self._subtasks.setdefault(holding.parent_id, []).append(holding.task_id)

    def record(self, ours: Holding) -> None:
        """Take in what we have just recorded of an open task, for the sake of the others in hand."""
        if self._has_one_in_hand:
            return
        for person in self.holdings[ours.task_id].people:
            if person:
                self._by_person[person.casefold()].pop(ours.task_id, None)
        holding = self.holdings[ours.task_id] = joined(self.case, self.case.holdings[ours.task_id], ours)
        self._index(holding)

    def _index(self, holding: Holding) -> None:
        for person in holding.people:
            if person:
                self._by_person.setdefault(person.casefold(), {})[holding.task_id] = holding

    def subtasks(self, task_id: str) -> list[Holding]:
        """Those that are open."""
        return [self.holdings[subtask] for subtask in self._subtasks[task_id]] if task_id in self._subtasks else []

    def model_of(self, definition_id: str | None) -> Process:
        return self._models.get(definition_id or "", UNKNOWN_PROCESS)

    def as_applicant(self, person: str) -> Reason | None:
        if person.casefold() not in self._applicants:
            return None
        case, same = self.case, self._directory.same_person
        if case.starter and same(person, case.starter):
            return STARTER
        return APPLICANT if case.applicants and any(same(person, other) for other in case.applicants) else None

    def at_applicants_step(self, task: Task) -> bool:
        model = self._models.get(task.definition_id) or Process(task.process)
        return self._settings.is_applicants_step(
            model, task.step, task.tenant, self._models.get(self.case.definition_id)
        )

    def is_applicants_own(self, task: Task, holder: str) -> bool:
        """A model that cannot be read proves nothing against the applicant."""
        return self.as_applicant(holder) is not None and bool(
            self.at_applicants_step(task) or self.model_of(task.definition_id).unreadable
        )

    @cached_property
    def last_completed(self) -> Holding | None:
        done = (h for h in self.holdings.values() if h.step and not (h.is_open or h.cancelled or h.parent_id))
        return _last_of(holding for holding in done if not holding.names_nobody)

    def bar(self, person: str, task: Task) -> Reason | None:
        """Why the person may not have the task."""
        folded = person.casefold()
        if folded not in self._by_person and folded not in self._applicants:
            return None
        return self._judge(person, task, self._by_person.get(folded, {}).values(), proven=False)

    def breach(self, person: str, task: Task, but: Callable[[Holding], bool] = lambda other: False) -> Reason | None:
        """Why the person, who has the open task, should not. What is only presumed proves nothing."""
        others = self._by_person.get(person.casefold(), {}).values()
        return self._judge(person, task, (other for other in others if not but(other)), proven=True)

    def past_breaches(
        self,
        tasks: Mapping[str, Task],
        comes_first: Callable[[Holding, str], bool] = lambda holding, person: False,
        on_record: Callable[[str, str], object] = lambda task_id, person: None,
    ) -> Iterator[tuple[Task, str, Reason]]:
        """Among these ended tasks, with who broke the rule.

        Of a pair, the breach is the one that began later, unless that one `comes_first` for the person. A pair of which
        one task is `on_record` as a breach needs no second.
        """
        earlier: dict[str, dict[object, Holding]] = {}

        def weigh(holding: Holding, people: Iterable[str | None]) -> None:
            # Of holdings that are alike, the latest says all. That keeps a long loop from costing its square.
            alike = holding.instance_id, holding.step, holding.copies, holding.parent_id, holding.cancelled
            for person in (person for person in people if person and not on_record(holding.task_id, person)):
                earlier.setdefault(person.casefold(), {})[alike, holding.is_open, person] = holding

        in_order = sorted(self.holdings.values(), key=_by_beginning)
        for holding in in_order:
            weigh(holding, (person for person in holding.named if person and comes_first(holding, person)))
        for holding in (held for held in in_order if not held.is_open):
            if task := tasks.get(holding.task_id):
                for person in self._who_acted(holding):
                    if why := self._judge(person, task, earlier.get(person.casefold(), {}).values(), proven=True):
                        yield task, person, why
            weigh(holding, holding.named)

    def _who_acted(self, holding: Holding) -> list[str]:
        """Applications often complete a task under an account of their own, which is no person of the directory."""
        holder, completer, directory = _proven_holder(holding), holding.completer, self._directory
        if holder is None or completer is None or directory.same_person(holder, completer):
            return list(filter(None, [holder or completer]))
        is_person = self.as_applicant(completer) or directory.id_of(completer) in directory.people
        return [holder, completer] if is_person else [holder]

    def earlier_holder(self, task: Task) -> str | None:
        """Who had this step when the case last came to it."""
        visits = [h for h in self.holdings.values() if not h.parent_id and self._is_earlier_visit(h, task)]
        return last.holder if (last := _last_of(visits)) else None

    def _judge(self, person: str, task: Task, holdings: Iterable[Holding], *, proven: bool) -> Reason | None:
        if self._settings.is_lifted(task.process, task.step, task.tenant):
            return None
        if why := self.as_applicant(person):
            is_own = self.is_applicants_own(task, person) if proven else self.at_applicants_step(task)
            return None if is_own else why
        for holding in holdings:
            if (
                holding.task_id == task.id
                or bars_nobody(holding, self._models)
                or self._is_earlier_visit(holding, task, in_doubt=proven)
            ):
                continue
            if (why := self._part_in(holding, person, proven)) is not None:
                return why
        return None

    def _part_in(self, holding: Holding, person: str, proven: bool) -> Reason | None:
        same = self._directory.same_person
        if holding.instance_id is None:
            return TOOK_PART if not proven and same(person, holding.assignee) else None
        facts = {"step": holding.step, "task": holding.task_id}
        if same(person, _proven_holder(holding) if proven else holding.assignee):
            return Reason("held_step", facts)
        if same(person, holding.owner):
            return Reason("owns_step", facts)
        if same(person, holding.completer):
            return Reason("held_step", facts)
        if not proven and any(same(person, other) for other in holding.presumed):
            return Reason("held_step" if holding.is_open else "may_have_held_step", facts)
        return None

    def _is_earlier_visit(self, earlier: Holding, task: Task, *, in_doubt: bool = False) -> bool:
        """Whether it is a task of the same step from before a send-back, and not another copy in this round."""
        if task.step is None or earlier.step != task.step or earlier.is_open or earlier.task_id == task.id:
            return False
        later = self._origin(self.holdings.get(task.id) or Holding.of_open(task))
        earlier = self._origin(earlier)
        if earlier.is_open or earlier.task_id == later.task_id:
            return False
        if earlier.instance_id != later.instance_id and (earlier.calls is None or earlier.calls != later.calls):
            return False
        if earlier.copies is not None and later.copies is not None:
            for then, now in zip(earlier.copies, later.copies, strict=False):
                if then != now:
                    return then.round != now.round
            return True
        # With no record, times decide.
        if in_doubt and later.is_open and later.task_id != task.id:  # an added signer's parent may be in any round
            return True
        if rounds := self.case.rounds.get(later.task_id):
            return earlier.began is not None and earlier.began < rounds.began
        overlapped = earlier.ended and later.began and later.began < earlier.ended
        return later.copies == () or not (later.is_open or overlapped)

    def _origin(self, holding: Holding) -> Holding:
        """An added signer's task stands where the task that it was added to does."""
        for _ in self.holdings:  # a bound, should parents form a circle
            if (parent := self.holdings.get(holding.parent_id or "")) is None:
                break
            holding = parent
        return holding


def may_have_breaches(case: Case) -> bool:
    """A quick sieve: whether anyone appears twice, or as applicant and holder."""
    naming = case.tasks_naming
    if case.record.holdings:
        naming = {person: tasks.copy() for person, tasks in naming.items()}
        for holding in case.record.holdings.values():
            for person in filter(None, holding.named):
                naming.setdefault(person.casefold(), []).append(holding.task_id)
    for applicant in (case.starter, *case.applicants):
        if applicant and applicant.casefold() in naming:
            return True
    return any(len(set(tasks)) > 1 for person, tasks in naming.items() if len(tasks) > 1 and person[0] != "#")


def _last_of(holdings: Iterable[Holding]) -> Holding | None:
    """The one that ended last. Where the engine's times do not say, it is the one that we saw last."""
    return max(reversed(list(holdings)), key=lambda h: (str(h.ended or h.began or ""), str(h.began)), default=None)


def _proven_holder(holding: Holding) -> str | None:
    return None if holding.in_shadow else holding.holder


def _by_beginning(holding: Holding) -> tuple[str, int, str]:
    return str(holding.began or ""), len(holding.task_id), holding.task_id  # older engines count their ids up
