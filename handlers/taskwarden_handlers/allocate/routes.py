"""The `[[routes]]` settings, which give a pool to a task whose model names none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace
from pydantic import Field, field_validator, model_validator

from taskwarden.plugin import ANY, Context, Groups, Json, Match, Pool, Rule, SettingsError, Site, Task
from taskwarden_handlers.allocate.rules import PoolRule
from taskwarden_handlers.keys import key_of

_SOURCE = re.compile(r"starter|applicant|assignee|previous|variables\..+")


class RouteMatch(Match):
    group: Groups | None = None

    @model_validator(mode="after")
    def _names_no_pool(self) -> Self:
        if self.role or self.department:
            raise ValueError("a task has no pool before its route: put role and department beside match, not in it")
        return self

    def fits(self, task: Task) -> bool:
        return super().fits(task) and (self.group is None or any(group in self.group for group in task.groups))


class Route(Rule):
    match: RouteMatch | None = None
    role: str | None = Field(default=None, pattern="^[^#]+$")
    department: str | None = Field(default=None, pattern="^[^#]+$")
    department_of: str | None = None
    replace: bool = False

    @field_validator("department_of")
    @classmethod
    def _is_a_source(cls, source: str | None) -> str | None:
        if source is not None and not _SOURCE.fullmatch(source):
            raise ValueError(f"{source!r} is none of starter, applicant, assignee, previous or variables.NAME")
        return source

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.department and self.department_of:
            raise ValueError("give department or department_of, but not both")
        if self.department_of == "assignee" and not self.replace:
            raise ValueError('department_of = "assignee" needs replace = true, as the other tasks have no assignee')
        return self

    @property
    def groups(self) -> tuple[str, ...]:
        return (self.match and self.match.group) or ()

    @property
    def variable(self) -> str | None:
        return (self.department_of or "").partition("variables.")[2] or None

    def fits(self, task: Task) -> bool:
        return bool(self.role or task.groups or task.candidates) and super().fits(task)

    def covers(self, later: "Route") -> bool:
        """Whether no task is left for the later one."""
        has_people = self.role or later.groups or not later.role
        wider = (self.match or RouteMatch()).covers(later.match or RouteMatch())
        return bool(has_people and wider and self.when in (None, later.when))

    def pool_for(self, task: Task, ctx: Context) -> Pool | None:
        """None if the department cannot be told."""
        directory = ctx.directory
        if task.candidates and not (self.role or self.groups):
            return directory.pool_of(task.candidates)
        roles = [group for group in task.groups if group in directory.roles]
        role = self.role or "|".join(roles or [task.groups[0].replace("#", "")]) or "?"
        department = self._department(task, ctx) if self.department_of else self.department or ANY
        return Pool(role, department) if department else None

    def _department(self, task: Task, ctx: Context) -> str | None:
        directory, in_case = ctx.directory, ctx.in_case
        match self.department_of:
            case "starter":
                person = in_case.starter
            case "applicant":
                person = next(iter(in_case.applicants), None)
            case "assignee":
                person = task.holder
            case "previous":
                person = in_case.previous_holder or in_case.starter
            case _:
                named = str(task.variables.get(self.variable or "", "")).strip()
                return named if named in directory.department_ids and "#" not in named else None
        known = directory.people.get(directory.id_of(person or ""))
        return known.departments[0] if known and known.departments else None


BY_CANDIDATES = Route()


@dataclass(frozen=True)
class Entry:
    """A route, with the place in the settings that it comes from."""

    route: Route
    section: str
    number: int
    rule: PoolRule | None = None  # the one whose `groups` it stands for

    def __str__(self) -> str:
        return f"{self.section}[{self.number}]"

    @property
    def key(self) -> str:
        return f"route-{key_of(self.route)}"

    def fits(self, task: Task) -> bool:
        return self.route.fits(replace(task, pool=self.rule.only_pool) if self.rule else task)

    def facts(self) -> dict[str, Json]:
        source = {"department_of": self.route.department_of} if self.route.department_of else {}
        return {"route": str(self), **source}


class Routes(list[Entry]):
    """The first that fits a task wins."""

    @classmethod
    def of(cls, site: Site) -> Self:
        routes = cls(Entry(route, "routes", number) for number, route in enumerate(site.section("routes"), 1))
        routes.extend(_of_groups(site.section("pools")))
        routes._refuse_those_that_cannot_fire()
        return routes

    def find(self, task: Task) -> Entry | None:
        return next((entry for entry in self if entry.fits(task)), None)

    def _refuse_those_that_cannot_fire(self) -> None:
        for place, later in enumerate(self):
            match = later.route.match or RouteMatch()
            # Several earlier ones may share its groups out among them.
            parts = [match.model_copy(update={"group": (group,)}) for group in later.route.groups] or [match]
            takers = [
                next((e for e in self[:place] if e.route.covers(later.route.model_copy(update={"match": part}))), None)
                for part in parts
            ]
            if all(takers):
                advice = 'put the narrower one first, or write one route with department_of = "starter"'
                raise SettingsError(
                    f"Wrong setting in {later}: it can never fire, as {takers[0]} takes its tasks: {advice}."
                )


def _of_groups(rules: tuple[PoolRule, ...]) -> Iterator[Entry]:
    for number, rule in enumerate(rules, 1):
        if rule.groups and rule.match and (pool := rule.only_pool):
            match = RouteMatch(**rule.match.model_dump(exclude={"role", "department"}), group=rule.groups)
            yield Entry(
                Route(match=match, when=rule.when, role=pool.role, department=pool.department), "pools", number, rule
            )
