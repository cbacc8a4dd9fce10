"""The steps that end a task, through the engine's REST API: `complete` and `jump`."""

import math
from abc import abstractmethod
from typing import Annotated, Self

from pydantic import Field, PlainValidator, model_validator

from taskwarden.plugin import Complete, Inventory, Jump, Match, Site
from taskwarden_handlers.escalate.handover import stay
from taskwarden_handlers.escalate.steps import Firing, Step

Name = Annotated[str, Field(min_length=1, max_length=255)]


def _plain(value: object) -> str | int | float:
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise ValueError("must be a text, a number or a truth value")


class Ending(Step):
    decisive = True

    @model_validator(mode="after")
    def _happens_once(self) -> Self:
        if self.every is not None:
            raise ValueError(f"{self.do} ends the task, so it cannot repeat")
        return self

    @abstractmethod
    def intent(self) -> Complete | Jump: ...

    def check(self, site: Site) -> None:
        site.require(type(self.intent()))

    def fire(self, firing: Firing) -> bool:
        ctx, intent = firing.ctx, self.intent()
        task = ctx.task
        if task.delegated:
            return stay(firing, "delegated")
        if isinstance(intent, Jump) and not (task.step and task.execution_id):
            return stay(firing, "no_step")
        ctx.change(intent, firing.reason("step"))
        firing.tell_if_overdue({"holder": task.assignee, "problem": self.do})
        return True


class CompleteTask(Ending):
    variables: dict[Name, Annotated[str | int | float, PlainValidator(_plain)]] = Field(default_factory=dict)

    def intent(self) -> Complete:
        return Complete(dict(self.variables))


class JumpToStep(Ending):
    to: Name

    def intent(self) -> Jump:
        return Jump(self.to)

    def check_names(self, there: Inventory, place: str, match: Match | None) -> None:
        super().check_names(there, place, match)
        if there.can_read(match):
            there.expect(
                place, "step", [self.to], {id_ for found in there.models(match) for id_ in found.model.following}
            )
