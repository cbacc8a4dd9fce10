"""What there is at a site, for `check` to hold the settings against. Each method notes what it cannot find."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from taskwarden.model.four_eyes import FourEyesSettings
from taskwarden.model.matching import Match, Rule
from taskwarden.model.people import ANY, Directory
from taskwarden.model.processes import Process, Step
from taskwarden.model.sections import unknown_name


class Deployed(NamedTuple):
    tenant: str
    model: Process


class Doubt(NamedTuple):
    place: str  # in the settings, or in a model
    text: str
    remedy: str


_MEND = "Mend the name, or add what it names to the models or the directory."


@dataclass
class Inventory:
    """With no deployed model, or nobody in the directory, nothing can be said of their names."""

    deployed: Sequence[Deployed]  # older versions first
    directory: Directory
    four_eyes: FourEyesSettings
    doubts: list[Doubt] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)  # that the settings read, each with a place that does

    def doubt(self, place: str, text: str, remedy: str = _MEND) -> None:
        if (doubt := Doubt(place, text, remedy)) not in self.doubts:
            self.doubts.append(doubt)

    def models(self, match: Match | None = None) -> list[Deployed]:
        match = (match or Match()).model_copy(update={"step": None})
        return [found for found in self.deployed if match.fits_step(found.model.key, None, found.tenant)]

    def steps(self, match: Match | None = None) -> Iterator[tuple[Deployed, Step]]:
        for found in self.models(match):
            for step in found.model.steps.values():
                if match is None or match.step is None or step.id in match.step:
                    yield found, step

    def can_read(self, match: Match | None = None) -> bool:
        """Whether there are such models, and all of them are known."""
        return bool(models := self.models(match)) and not any(found.model.unreadable for found in models)

    def expect(self, place: str, kind: str, names: Iterable[str] | None, known: Collection[str]) -> None:
        for name in names or ():
            if name not in known:
                self.doubt(place, unknown_name(kind, name, known))

    def expect_match(self, place: str, match: Match) -> None:
        for key, names in match:
            if names == ():
                self.doubt(place, f"{key} is an empty list, so it can never fire", "Name one, or leave the key out.")
        self.expect_processes(place, match.process)
        if self.deployed:
            self.expect(place, "tenant", match.tenant, {found.tenant for found in self.deployed})
        if self.can_read(match):
            steps = {step.id: step.name for found in self.models(match) for step in found.model.steps.values()}
            self._expect_ids(place, "step", match.step, steps)
        self.expect_pool(place, match.role, match.department)

    def expect_processes(self, place: str, keys: Iterable[str] | None) -> None:
        if self.deployed:
            self._expect_ids(place, "process", keys, {found.model.key: found.model.name for found in self.deployed})

    def _expect_ids(self, place: str, kind: str, given: Iterable[str] | None, names: dict[str, str]) -> None:
        """A designer shows names, and settings take ids."""
        ids = {name: id_ for id_, name in names.items()}
        for name in given or ():
            if name in ids and name not in names:
                self.doubt(place, f"{name!r} is the name of a {kind}, and its id is {ids[name]!r}", "Write the id.")
            else:
                self.expect(place, kind, [name], names)

    def expect_pool(self, place: str, roles: Iterable[str] | None, departments: Iterable[str] | None = ()) -> None:
        if self.directory.people:
            self.expect(place, "role", (role for role in roles or () if role != ANY), self.directory.roles)
            named = (department for department in departments or () if department != ANY)
            self.expect(place, "department", named, self.directory.department_ids)

    def expect_person(self, place: str, person: str) -> None:
        if people := self.directory.people:
            self.expect(place, "person", [person], people)
            if person in people and not people[person].active:
                self.doubt(place, f"{person} has left", "Name someone else.")

    def expect_each_to_fire(self, section: str, rules: Sequence[Rule]) -> None:
        for number, rule in enumerate(rules, 1):
            for earlier, other in enumerate(rules[: number - 1], 1):
                if other.when in (None, rule.when) and (other.match or Match()).covers(rule.match or Match()):
                    text = f"it can never fire, as {section}[{earlier}] takes its tasks"
                    self.doubt(f"{section}[{number}]", text, "The first that fits wins: put the narrower one first.")
                    break
