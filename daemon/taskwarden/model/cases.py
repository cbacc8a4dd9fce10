"""A case is a root process instance with all that it called. These are the facts; `hands` weighs them."""

from datetime import datetime
from typing import NamedTuple, Self

from msgspec import Struct

from taskwarden.model.intents import Json
from taskwarden.model.people import person_named
from taskwarden.model.tasks import Task


class Copy(NamedTuple):
    """One copy of a multi-instance activity."""

    round: str
    id: str


class Holding(Struct, frozen=True, gc=False, array_like=True):
    """Who has or had one task of a case. It is stored as an array, so new fields go last."""

    task_id: str
    instance_id: str | None  # None for a participant whose step is not known
    step: str | None
    assignee: str | None
    owner: str | None = None
    completer: str | None = None
    began: datetime | None = None  # on the engine's wall clock, like `ended` and the start of a round
    is_open: bool = False
    in_shadow: bool = False  # its assignee counts only until someone really has the task
    definition_id: str | None = None
    calls: str | None = None  # the call activities that lead to its instance; None if they are not known
    copies: tuple[Copy, ...] | None = None  # those that it lies in, the outermost first; None if not known
    in_history: bool = False  # history showed the same, and so counts for as long as it lasts
    settled: bool = False  # it has ended; in our record, all that is known of that has been weighed
    ended: datetime | None = None
    cancelled: bool = False
    parent_id: str | None = None
    presumed: tuple[str, ...] = ()  # people who may have had it, which bars them but proves nothing
    candidates: tuple[str, ...] = ()  # with no history: those who are participants only because it was offered to them

    @classmethod
    def of_open(cls, task: Task) -> Self:
        return cls(
            task.id, task.instance_id, task.step, task.assignee, task.owner,
            is_open=True, definition_id=task.definition_id, parent_id=task.parent_id,
        )  # fmt: skip

    @property
    def named(self) -> tuple[str | None, ...]:
        return self.assignee, self.owner, self.completer

    @property
    def people(self) -> tuple[str | None, ...]:
        return self.assignee, self.owner, self.completer, *self.presumed

    @property
    def holder(self) -> str | None:
        return person_named(self.assignee)

    @property
    def names_nobody(self) -> bool:
        """Whether it was completed, and the engine does not say by whom."""
        return not (self.is_open or self.cancelled or self.completer or person_named(self.assignee))


class CaseRecord(Struct, frozen=True, omit_defaults=True):
    """What we keep of a case for as long as it runs, because the engine may not."""

    holdings: dict[str, Holding] = {}
    state: dict[str, dict[str, Json]] = {}  # by handler

    @property
    def is_beyond_history(self) -> bool:
        return not all(holding.in_history for holding in self.holdings.values())


NO_RECORD = CaseRecord()


class Rounds(Struct, frozen=True):
    """The multi-instance activities around an open task, as the engine has them now."""

    copies: tuple[Copy, ...]  # the outermost first
    began: datetime  # the outermost round
    completed: int = 0  # by the engine's count, if the step itself is multi-instance


class Participant(NamedTuple):
    instance_id: str
    person: str
    since: datetime | None


class Case(Struct):
    id: str
    starter: str | None = None
    instances: set[str] = set()
    holdings: dict[str, Holding] = {}  # by task, as the engine has them
    tasks_naming: dict[str, list[str]] = {}  # by case-folded id, as the engine was read
    unrecorded: dict[str, str | None] = {}  # open tasks whose holder or owner history does not show, with its assignee
    is_running: bool = True
    has_history: bool = True
    participants: list[Participant] = []  # read only where a completed task names nobody, or history is missing
    rounds: dict[str, Rounds] = {}  # by task, for those in hand
    calls: dict[str, str] = {}  # by called instance
    record: CaseRecord = NO_RECORD
    applicants: tuple[str, ...] = ()  # from the variables that the site names
    tenant: str = ""
    definition_id: str = ""  # of its root instance

    @classmethod
    def of_one(cls, task: Task) -> Self:
        """For an imagined task."""
        return cls(task.case_id, None, {task.instance_id}, {task.id: Holding.of_open(task)})


class Breach(Struct, frozen=True):
    """Someone has or had a task from which they were barred, by the doing of people or of the model."""

    case_id: str
    task_id: str
    person: str
    process: str
    step: str | None
    code: str  # why they were barred
    told: bool
