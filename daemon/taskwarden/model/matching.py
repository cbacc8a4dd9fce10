"""Which tasks a chain, pool or policy is for."""

from collections.abc import Iterable
from typing import TypeVar

from pydantic import field_validator

from taskwarden.model import conditions
from taskwarden.model.sections import Names, Section
from taskwarden.model.tasks import Task


class Match(Section):
    """Every key that is given must fit. Each takes one name or a list."""

    process: Names | None = None
    step: Names | None = None
    tenant: Names | None = None
    role: Names | None = None
    department: Names | None = None

    def fits(self, task: Task) -> bool:
        role, department = task.pool or (None, None)
        return (
            (self.process is None or task.process in self.process)
            and (self.step is None or task.step in self.step)
            and (self.tenant is None or task.tenant in self.tenant)
            and (self.role is None or role in self.role)
            and (self.department is None or department in self.department)
        )


class Rule(Section):
    """An entry of a list in which the first match wins."""

    match: Match | None = None
    when: str | None = None

    @field_validator("when")
    @classmethod
    def _compiles(cls, source: str | None) -> str | None:
        if source is not None:
            conditions.compiled(source)
        return source

    def fits(self, task: Task) -> bool:
        matches = self.match is None or self.match.fits(task)
        return matches and (self.when is None or conditions.holds(self.when, task))


AnyRule = TypeVar("AnyRule", bound=Rule)


def first_match(rules: Iterable[AnyRule], task: Task) -> AnyRule | None:
    for rule in rules:
        if rule.fits(task):
            return rule
    return None
