"""What a deployed process model says about its user tasks."""

import re
from collections.abc import Collection, Container, Iterable, Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct

_VARIABLE = re.compile(r"[$#]\{\s*([^\W\d]\w*)\s*\}")


def is_expression(text: str) -> bool:
    return "${" in text or "#{" in text


def variable_in(text: str | None) -> str | None:
    """The name, if the text is one variable and nothing else."""
    found = _VARIABLE.fullmatch(text or "")
    return found[1] if found else None


def resolved(text: str, variables: Mapping[str, Any]) -> str | None:
    """The text with its variables filled in. None if one is missing, or if only the engine can evaluate it."""
    if not is_expression(text):
        return text
    if is_expression(_VARIABLE.sub("", text)) or not variables.keys() >= set(_VARIABLE.findall(text)):
        return None
    return _VARIABLE.sub(lambda found: str(variables[found[1]]), text)


class Step(Struct, frozen=True):
    """A user task. Its people are as the model writes them, expressions included."""

    id: str
    name: str = ""
    assignee: str | None = None
    groups: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    has_copies: bool = False  # it is multi-instance, or lies in a subprocess that is
    copies: int = 1  # as far as the model gives their number
    any_one_signs: bool = False  # the first completion always ends its round
    for_starter: bool = False  # yudao's start-user step
    chosen_by_application: bool = False  # by a listener, or by one of yudao's strategies
    listened: bool = False  # it has an assignment listener


class Process(Struct, frozen=True, dict=True):
    key: str = ""
    name: str = ""
    steps: dict[str, Step] = {}
    initiators: tuple[str, ...] = ()  # the variables in which the engine stores who started it
    following: dict[str, tuple[str, ...]] = {}  # for every element, those that can come right after it
    timers: tuple[str, ...] = ()
    forks: bool = False  # several of its paths can run at once
    parallel: tuple[str, ...] = ()  # the gateways after which all paths run
    unreadable: str | None = None  # a clause that says why nothing is known of it

    @cached_property
    def listeners(self) -> str | None:
        """A clause that says why an assignment by SQL might skip a listener."""
        if self.unreadable:
            return f"{self.unreadable}, and so may have an assignment listener"
        steps = [step.id for step in self.steps.values() if step.listened]
        return f"has an assignment listener on {', '.join(steps[:3])}{', …' if steps[3:] else ''}" if steps else None

    @cached_property
    def names_people_by_variable(self) -> bool:
        return any(
            _VARIABLE.search(name) for s in self.steps.values() for name in (s.assignee or "", *s.users, *s.groups)
        )

    def steps_after(self, step: str | None) -> list[Step]:
        reached = self._reached([step] if step in self.steps else [])
        return [later for later in self.steps.values() if later.id in reached and later.id != step]

    def steps_on_the_way_to(self, open_steps: Collection[str]) -> set[str]:
        """The steps that an instance may have passed before it first came to these."""
        passed = self.steps.keys() & self._reached(self._starts(), stopping_at=open_steps)
        return {
            step
            for step in passed.difference(open_steps)
            if self.forks or not self._reached([step]).isdisjoint(open_steps)
        }

    def heaviest_run(self, weights: Mapping[str, int]) -> list[str]:
        """Of these steps, those that one instance passes if it takes the weightiest way at every choice."""

        def weight(steps: frozenset[str]) -> int:
            return sum(weights[step] for step in steps)

        onward: dict[str, frozenset[str]] = {}  # empty while an element is on the way, which cuts each loop
        way = [(start, False) for start in self._starts()]
        while way:
            element, is_explored = way.pop()
            if is_explored:
                ways = [onward[target] for target in self.following.get(element, ())]
                taken = ways if element in self.parallel else [max(ways, key=weight, default=frozenset())]
                onward[element] = frozenset(weights.keys() & {element}).union(*taken)
            elif element not in onward:
                onward[element] = frozenset()
                way += [(element, True), *((target, False) for target in self.following.get(element, ()))]
        heaviest = max(onward.values(), key=weight, default=frozenset())
        return [step for step in weights if step in heaviest]

    def _starts(self) -> list[str]:
        targets = {target for following in self.following.values() for target in following}
        return [element for element in self.following if element not in targets]

    def _reached(self, starts: Iterable[str], stopping_at: Container[str] = ()) -> set[str]:
        reached = set(ahead := list(starts))
        while ahead:
            if (element := ahead.pop()) not in stopping_at:
                ahead += (new := set(self.following.get(element, ())) - reached)
                reached |= new
        return reached


UNKNOWN_PROCESS = Process()
