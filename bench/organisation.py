"""The benchmarks' two organisations. Taskwarden is tuned on the even one alone."""

import csv
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice, product
from pathlib import Path

ROLES = ("clerk", "assessor", "auditor", "cashier")
DEPARTMENTS = tuple(f"d{number:02}" for number in range(1, 51))
HEAD_OFFICE = "d00"
PEOPLE = 5000


@dataclass(frozen=True)
class Pool:
    role: str
    department: str
    members: tuple[str, ...]

    @property
    def placeholder(self) -> str:
        return f"#{self.role}#{self.department}"


@dataclass(frozen=True)
class Organisation:
    pools: Sequence[Pool]
    parents: Mapping[str, str]  # of every department but the head office

    @property
    def memberships(self) -> list[tuple[str, str, str]]:
        return [(person, pool.department, pool.role) for pool in self.pools for person in pool.members]

    def climb(self, department: str) -> Iterator[str]:
        """The department, and those above it."""
        yield department
        if department in self.parents:
            yield from self.climb(self.parents[department])

    def crowded(self, times: int) -> "Organisation":
        ids = _ids()
        return replace(
            self, pools=[replace(pool, members=tuple(islice(ids, times * len(pool.members)))) for pool in self.pools]
        )

    def write_people(self, path: Path) -> None:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("id", "department", "roles"), *self.memberships])

    def write_departments(self, path: Path) -> None:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("id", "parent"), (HEAD_OFFICE, ""), *self.parents.items()])


def even() -> Organisation:
    """50 departments with 4 roles each, so 200 pools of one size."""
    ids, pairs = tuple(islice(_ids(), PEOPLE)), list(product(ROLES, DEPARTMENTS))
    pools = [Pool(*pair, ids[first :: len(pairs)]) for first, pair in enumerate(pairs)]
    return Organisation(pools, dict.fromkeys(DEPARTMENTS, HEAD_OFFICE))


def uneven() -> Organisation:
    """8 regions with 96 branches. One pool in 20 is empty, and the others have 2 to 400 people, most of them few."""
    chance, ids = random.Random(0), _ids()
    regions = {f"r{number}": HEAD_OFFICE for number in range(1, 9)}
    parents = regions | {f"b{number:02}": chance.choice(list(regions)) for number in range(1, 97)}

    def size(department: str) -> int:
        if department == HEAD_OFFICE:
            return 400  # more than any case can bar, so every climb ends with someone
        return 0 if chance.random() < 0.05 else min(400, 2 + int(chance.lognormvariate(1.8, 1.4)))

    pairs = product(ROLES, [HEAD_OFFICE, *parents])
    return Organisation([Pool(role, place, tuple(islice(ids, size(place)))) for role, place in pairs], parents)


def _ids() -> Iterator[str]:
    return (f"u{number}" for number in count(1001))


POOLS = even().pools
MEMBERSHIPS = even().memberships
