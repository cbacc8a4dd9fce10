"""Which tasks a chain, route, pool or policy is for."""

from collections.abc import Iterable
from typing import TypeVar

from pydantic import field_validator

from taskwarden.model import conditions
from taskwarden.model.sections import Identifiers, Names, Section
from taskwarden.model.tasks import Task


class Match(Section):
    """Every key that is given must fit. Each takes one name or a list."""

    process: Identifiers | None = None
    step: Identifiers | None = None
    tenant: Names | None = None
    role: Names | None = None
    department: Names | None = None

    def fits(self, task: Task) -> bool:
        pool = task.pool
        return (
            self.fits_step(task.process, task.step, task.tenant)
            and (self.role is None or (pool is not None and any(role in self.role for role in pool.roles)))
            and (self.department is None or (pool is not None and pool.department in self.department))
        )

    def fits_step(self, process: str, step: str | None, tenant: str) -> bool:
        return (
            (self.process is None or process in self.process)
            and (self.step is None or step in self.step)
            and (self.tenant is None or tenant in self.tenant)
        )

    def covers(self, other: "Match") -> bool:
        """Whether it fits every task that the other does."""
        return all(
            own is None or ((theirs := getattr(other, key)) is not None and set(theirs) <= set(own))
            for key, own in self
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
