"""A case is a root process instance with all that it called. Four eyes is judged over it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Self

from msgspec import Struct

from taskwarden.model.intents import Json, Reason
from taskwarden.model.people import pool_named
from taskwarden.model.tasks import Task


class Holding(Struct, frozen=True, gc=False, array_like=True):
    """Who has or had one task of a case."""

    task_id: str
    instance_id: str | None
    step: str | None
    assignee: str | None
    owner: str | None = None
    completer: str | None = None
    began: datetime | None = None  # on the engine's wall clock, like the start of a round
    is_open: bool = False
    in_shadow: bool = False  # it counts only until someone really has the task

    @classmethod
    def of_open(cls, task: Task) -> Self:
        return cls(task.id, task.instance_id, task.step, task.assignee, task.owner, is_open=True)

    @property
    def people(self) -> tuple[str | None, ...]:
        return self.assignee, self.owner, self.completer


class CaseRecord(Struct, frozen=True, omit_defaults=True):
    """What we keep of a case, because the engine does not."""

    holdings: dict[str, Holding] = {}  # those missing from history, and those only intended
    state: dict[str, dict[str, Json]] = {}  # by handler


NO_RECORD = CaseRecord()


class Case(Struct):
    id: str
    starter: str | None
    instances: set[str]
    holdings: dict[str, Holding]  # by task
    unrecorded: set[str]  # open tasks whose holder or owner the engine's history does not show
    participants: set[str]  # read only where the engine keeps no history
    rounds: dict[str, datetime]  # by task: when the enclosing multi-instance round began
    record: CaseRecord = NO_RECORD
    applicants: tuple[str, ...] = ()  # from the variables that the site names

    def all_holdings(self) -> Iterator[Holding]:
        yield from self.holdings.values()
        for holding in self.record.holdings.values():
            real = self.holdings.get(holding.task_id) if holding.in_shadow else None
            if not (real and real.assignee and pool_named(real.assignee) is None):
                yield holding
        if self.participants:
            yield from self.strangers()

    def strangers(self) -> list[Holding]:
        """Participants whose step we never saw. They may have held any."""
        known = [*self.holdings.values(), *self.record.holdings.values()]
        unexplained = self.participants.difference(*(holding.people for holding in known))
        return [Holding(f"participant:{person}", None, None, person) for person in sorted(unexplained)]

    def bars(self, task: Task) -> dict[str | None, Holding]:
        """Who is barred from the task by another, the starter aside."""
        barred: dict[str | None, Holding] = {}
        for holding in self.all_holdings():
            if holding.task_id != task.id and not (holding.step == task.step and self._came_back(holding, task)):
                barred[holding.assignee] = barred[holding.owner] = barred[holding.completer] = holding
        return barred

    def earlier_holder(self, task: Task) -> str | None:
        """Who had this step when the instance last came to it."""
        visits = [
            holding
            for holding in self.all_holdings()
            if holding.task_id != task.id and holding.step == task.step and self._came_back(holding, task)
        ]
        visits.sort(key=lambda holding: holding.began.isoformat() if holding.began else "")
        return visits[-1].assignee if visits else None

    def _came_back(self, earlier: Holding, task: Task) -> bool:
        """Whether a task of the same step is an earlier visit, and not a copy in this round."""
        current = self.holdings.get(earlier.task_id)
        if task.step is None or earlier.instance_id != task.instance_id or (current and current.is_open):
            return False
        round_began = self.rounds.get(task.id)
        return round_began is None or (earlier.began is not None and earlier.began < round_began)


def reason_for(holding: Holding, person: str) -> Reason:
    if holding.instance_id is None:
        return Reason("took_part")
    code = "owns_step" if person == holding.owner != holding.assignee else "held_step"
    return Reason(code, {"step": holding.step, "task": holding.task_id})
