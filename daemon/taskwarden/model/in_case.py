"""What a task's case and its model say about the task."""

from collections.abc import Iterator

from taskwarden.model.cases import Holding
from taskwarden.model.hands import Hands
from taskwarden.model.people import Directory
from taskwarden.model.processes import Process, Step
from taskwarden.model.tasks import Task


class InCase:
    """People are named by their ids in the directory, whatever letter case the engine has them in."""

    def __init__(self, hands: Hands, task: Task, directory: Directory) -> None:
        self._hands = hands
        self._task = task
        self._id_of = directory.id_of

    @property
    def model(self) -> Process:
        """One that cannot be read has no steps."""
        return self._hands.model_of(self._task.definition_id)

    @property
    def step(self) -> Step | None:
        return self.model.steps.get(self._task.step or "")

    @property
    def starter(self) -> str | None:
        """Where nobody was signed in at the start, the applicant."""
        case = self._hands.case
        return next(map(self._id_of, filter(None, (case.starter, *case.applicants))), None)

    @property
    def applicants(self) -> list[str]:
        """Those whom the variables in `four_eyes.applicant` name, or else the starter."""
        case = self._hands.case
        return list(dict.fromkeys(map(self._id_of, filter(None, case.applicants or [case.starter]))))

    @property
    def previous_holder(self) -> str | None:
        """Of the step that was completed last."""
        last = self._hands.last_completed
        return self._id_of(last.holder or last.completer or "") if last else None

    @property
    def at_applicants_step(self) -> bool:
        return self._hands.at_applicants_step(self._task)

    @property
    def is_applicants_own(self) -> bool:
        holder = self._task.holder
        return holder is not None and self._hands.is_applicants_own(self._task, holder)

    @property
    def round(self) -> str | None:
        """The same for all copies in the innermost multi-instance round around it."""
        copies = self._hands.holdings[self._task.id].copies
        return copies[-1].round if copies else None

    @property
    def has_added_signer(self) -> bool:
        """Whether it is a subtask, or has one that is open."""
        return self._task.parent_id is not None or bool(self._hands.subtasks(self._task.id))

    @property
    def is_parked(self) -> bool:
        """Whether it waits for another task, as when a signer has been added before or after its holder."""
        task = self._task
        return bool(task.owner or self._hands.subtasks(task.id)) and self._is_parked(Holding.of_open(task))

    def acting_instead(self) -> list[str]:
        """Who can act while it is parked, in its subtasks or else in a task above it."""
        if not self.is_parked:
            return []
        holdings, above = self._hands.holdings, self._task.id
        for _ in holdings:  # a bound, should parents form a circle
            around = (holdings[above], *self._below(above))
            if people := [h.holder for h in around if h.is_open and h.holder and not self._is_parked(h)]:
                return list(dict.fromkeys(map(self._id_of, people)))
            if (above := holdings[above].parent_id or "") not in holdings:
                break
        return []

    def is_open(self, task_id: str) -> bool:
        return task_id in self._hands.holdings and self._hands.holdings[task_id].is_open

    def could_have(self, person: str, later: Task) -> bool:
        """Whether four eyes would now let the person have an imagined task of a later step."""
        return self._hands.bar(person, later) is None

    def _is_parked(self, holding: Holding) -> bool:
        if holding.owner and not holding.assignee:
            return True
        return any(subtask.holder for subtask in self._below(holding.task_id))

    def _below(self, task_id: str) -> Iterator[Holding]:
        ahead = [task_id]
        while ahead:
            for subtask in self._hands.subtasks(ahead.pop()):
                if subtask.task_id != task_id:
                    yield subtask
                    ahead.append(subtask.task_id)
