"""How many open tasks each person holds, and who was given one last."""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from msgspec import Struct

from taskwarden.model.people import Directory, Person, Pool


class Workload(Struct, frozen=True, gc=False):
    open: int = 0
    given: int = 0  # rises with each task that we give to anyone; 0 for someone who has had none

    def plus(self, change: "Workload") -> "Workload":
        return Workload(self.open + change.open, max(self.given, change.given))


IDLE = Workload()
RankKey: TypeAlias = Callable[[Workload], Any]
_Ranking: TypeAlias = list[tuple[Any, str]]


class Workloads:
    """The stored ones, with a batch's changes on top. A pool is sorted once, and then kept in order."""

    def __init__(self, stored: Mapping[str, Workload] | None = None, given_so_far: int = 0) -> None:
        self.given_so_far = given_so_far
        self._stored = stored or {}
        self._changed: dict[str, Workload] = {}
        self._ranked_in = Directory()
        self._rankings: dict[tuple[Pool, RankKey], _Ranking] = {}
        self._rankings_with: dict[str, list[tuple[RankKey, _Ranking]]] = {}  # by person

    def of(self, person: str) -> Workload:
        return self._changed.get(person) or self._stored.get(person, IDLE)

    def add(self, person: str, change: Workload) -> None:
        before = self.of(person)
        after = self._changed[person] = before.plus(change)
        self.given_so_far = max(self.given_so_far, change.given)
        for key, ranking in self._rankings_with.get(person, ()):
            del ranking[bisect_left(ranking, (key(before), person))]
            insort(ranking, (key(after), person))

    def ranked(self, directory: Directory, pool: Pool, key: RankKey) -> Iterator[Person]:
        if directory is not self._ranked_in:
            self._ranked_in, self._rankings, self._rankings_with = directory, {}, {}
        if (ranking := self._rankings.get((pool, key))) is None:
            ranking = sorted((key(self.of(person.id)), person.id) for person in directory.members(pool))
            self._rankings[pool, key] = ranking
            for _, person in ranking:
                self._rankings_with.setdefault(person, []).append((key, ranking))
        return (directory.people[person] for _, person in ranking)
