"""The `[[pools]]` settings."""

from typing import Self

from pydantic import Field, model_validator

from taskwarden.plugin import Groups, Names, Period, Pool, Rule


class PoolRule(Rule):
    strategy: str = "round_robin"
    capacity: int | None = Field(default=None, ge=1, le=1_000_000)
    climb_when_full: bool = False
    skills: Names = ()
    parent_role: str | None = Field(default=None, pattern="^[^#]+$")
    same_person_again: bool = False
    groups: Groups = ()
    return_after_absence: Period | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.climb_when_full and self.capacity is None:
            raise ValueError("climb_when_full needs a capacity")
        if self.groups and self.only_pool is None:
            raise ValueError("groups needs a match with one role and one department, the pool that takes their tasks")
        return self

    @property
    def only_pool(self) -> Pool | None:
        match self.match and (self.match.role, self.match.department):
            case ([str(role)], [str(department)]):
                return Pool(role, department)
        return None


DEFAULT_RULE = PoolRule()
