"""The directory: people, the pools that they are in, departments and absences."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

from msgspec import Struct

ANY = "*"  # in place of a pool's role or department
CANDIDATES = "@"  # begins the role of a pool that is a task's candidate users
_CANDIDATE_POOLS_KEPT = 10_000


class Pool(NamedTuple):
    """Those who hold one role in one department. A route's pool may be wider: roles joined by `|`, or ANY."""

    role: str
    department: str

    def __str__(self) -> str:
        return f"#{self.role}#{self.department}"

    @property
    def roles(self) -> tuple[str, ...]:
        return (self.role, *self.role.split("|")) if "|" in self.role else (self.role,)

    @property
    def is_of_candidates(self) -> bool:
        return self.department == ANY and self.role.startswith(CANDIDATES)


@lru_cache(maxsize=16384)
def pool_named(assignee: str | None) -> Pool | None:
    """The pool that an assignee stands for, if it is exactly `#role#department`."""
    match (assignee or "").split("#"):
        case ["", role, department] if role and department:
            return Pool(role, department)
    return None


def person_named(assignee: str | None) -> str | None:
    """The assignee, if that is a person."""
    return None if not assignee or (assignee[0] == "#" and pool_named(assignee)) else assignee


class Person(Struct, frozen=True, gc=False):
    id: str
    name: str = ""
    departments: tuple[str, ...] = ()  # the first is the person's own
    pools: tuple[Pool, ...] = ()
    manager: str | None = None
    active: bool = True
    email: str | None = None
    phone: str | None = None
    skills: tuple[str, ...] = ()
    weight: float = 1.0
    tenant: str | None = None
    dingtalk: str | None = None
    wecom: str | None = None
    feishu: str | None = None


class Department(Struct, frozen=True, gc=False):
    id: str
    name: str = ""
    parent: str | None = None
    head: str | None = None


class Absence(Struct, frozen=True, gc=False):
    person: str
    starts: datetime
    ends: datetime | None = None  # the first instant back at work
    substitute: str | None = None


_NO_ROLE = (Pool(ANY, ANY),)


def _is_in(wide: Pool, person: Person) -> bool:
    if wide.role == ANY:
        return wide.department in (ANY, *person.departments)
    return any(role in wide.roles and wide.department in (ANY, department) for role, department in person.pools)


class Directory:
    def __init__(
        self,
        people: Iterable[Person] = (),
        departments: Iterable[Department] = (),
        absences: Iterable[Absence] = (),
    ) -> None:
        self.people = {person.id: person for person in sorted(people, key=lambda person: person.id)}
        self.departments = {department.id: department for department in departments}
        self.has_tenants = any(person.tenant for person in self.people.values())
        self._members: defaultdict[Pool, list[Person]] = defaultdict(list)
        for person in self.people.values():
            for pool in person.pools:
                self._members[pool].append(person)
        self._wide_pools: dict[Pool, list[Person]] = {}
        self._absences: defaultdict[str, list[Absence]] = defaultdict(list)
        self._stands_in_for: defaultdict[str, list[str]] = defaultdict(list)
        self._absences_in: defaultdict[Pool, list[Absence]] = defaultdict(list)
        for absence in absences:
            self._absences[absence.person].append(absence)
            if known := self.people.get(absence.person):
                for pool in known.pools:
                    self._absences_in[pool].append(absence)
                if absence.substitute:
                    self._stands_in_for[absence.substitute].append(absence.person)

    @property
    def pools(self) -> list[Pool]:
        return sorted(self._members)

    def members(self, pool: Pool) -> Sequence[Person]:
        """Everyone who holds the role there, active or not, in code-point order of their ids."""
        if (members := self._members.get(pool) or self._wide_pools.get(pool)) is not None:
            return members
        if not (ANY in pool or "|" in pool.role) or pool.is_of_candidates:
            return ()
        return self._wide_pools.setdefault(pool, [person for person in self.people.values() if _is_in(pool, person)])

    def pool_of(self, candidates: Iterable[str]) -> Pool:
        """A pool of just these people, whose `members` can then be asked for. The same people make the same pool."""
        ids = sorted(set(map(self.id_of, candidates)))
        pool = Pool(CANDIDATES + hashlib.blake2b(ascii(ids).encode(), digest_size=6).hexdigest(), ANY)
        if pool not in self._wide_pools:
            if len(self._wide_pools) >= _CANDIDATE_POOLS_KEPT:
                self._wide_pools.clear()
            self._wide_pools[pool] = [self.people[person] for person in ids if person in self.people]
        return pool

    def parts_of(self, pool: Pool) -> list[Pool]:
        """The pools, as `pools_served_by` names them, in which a member of this one is sure to be."""
        if pool in self._members:
            return [pool]
        return sorted({(person.pools or _NO_ROLE)[0] for person in self.members(pool)})

    def id_of(self, person: str) -> str:
        """The directory's own spelling of an id. A sign-in that ignores letter case gives the engine others."""
        return person if person in self.people else self._by_folded_id.get(person.casefold(), person)

    def identity(self, person: str) -> str:
        """A key that is the same for every spelling of one person's id."""
        return person if person in self.people else self._by_folded_id.get(folded := person.casefold(), folded)

    def same_person(self, one: str, other: str | None) -> bool:
        """Ids that differ only in letter case are one person, unless the directory has both."""
        if one == other or other is None:
            return one == other
        return one.casefold() == other.casefold() and not (one in self.people and other in self.people)

    @cached_property
    def _by_folded_id(self) -> dict[str, str]:
        return {person.casefold(): person for person in reversed(self.people)}

    @cached_property
    def roles(self) -> frozenset[str]:
        return frozenset(pool.role for pool in self._members)

    @cached_property
    def department_ids(self) -> frozenset[str]:
        """Also those that only the people name."""
        of_people = (department for person in self.people.values() for department in person.departments)
        return frozenset([*self.departments, *of_people, *(pool.department for pool in self._members)])

    def pools_served_by(self, person: str) -> set[Pool]:
        """Their own, and those in which they may get a turn as a substitute."""
        people = (self.people.get(served) for served in (person, *self._stands_in_for.get(person, ())))
        return {pool for known in people if known for pool in known.pools or _NO_ROLE}

    def absences(self, person: str) -> Sequence[Absence]:
        return self._absences.get(person, ())

    def absences_in(self, pool: Pool) -> Sequence[Absence]:
        if pool in self._members:
            return self._absences_in.get(pool, ())
        return [absence for person in self.members(pool) for absence in self.absences(person.id)]

    def absence(self, person: str, at: datetime) -> Absence | None:
        for absence in self._absences.get(person, ()):
            if absence.starts <= at and (absence.ends is None or at < absence.ends):
                return absence
        return None

    def lineage(self, department: str) -> Iterator[str]:
        """The department, then each one above it."""
        seen = set()
        level: str | None = department
        while level is not None and level not in seen:
            yield level
            seen.add(level)
            level = known.parent if (known := self.departments.get(level)) else None

    def levels(self, pool: Pool, parent_role: str | None = None) -> Iterator[Pool]:
        """The pool, and then the one to ask in each department above it."""
        yield pool
        for department in self.lineage(pool.department):
            if department != pool.department:
                yield Pool(parent_role or pool.role, department)

    def name_of(self, person: str) -> str:
        return known.name if (known := self.people.get(person)) and known.name else person
