"""Looks for the person who gets a task, and keeps an account of whom it examined."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from taskwarden.plugin import Context, Json, Person, Pool, Reason, Strategy
from taskwarden_handlers.allocate.rules import PoolRule

PASSED_OVER_ON_RECORD = 100  # a pool of thousands must not write thousands of names for each task

_open_tasks = attrgetter("open")


class Choice(NamedTuple):
    person: str
    pool: Pool
    whose_turn: Person | None  # None: nobody's turn is spent


class Search:
    def __init__(self, ctx: Context, asked: Pool, rule: PoolRule, strategy: Strategy) -> None:
        self._ctx = ctx
        self._asked = asked
        self._rule = rule
        self._strategy = strategy
        self._passed_over: list[tuple[str, Reason]] = []
        self._climbed_from: list[str] = []
        self.full: list[Pool] = []  # where someone could take it, if they had room

    def choose(self) -> Choice | None:
        if self._rule.same_person_again and (choice := self._same_person()):
            return choice
        for pool in self._levels():
            if choice := self._in_pool(pool):
                return choice
            if self.full and not self._rule.climb_when_full:
                break
            self._climbed_from.append(pool.department)
        return None

    def facts(self) -> dict[str, Json]:
        facts: dict[str, Json] = {}
        if self._passed_over:
            facts["passed_over"] = self._passed_over[:PASSED_OVER_ON_RECORD]
            if (more := len(self._passed_over) - PASSED_OVER_ON_RECORD) > 0:
                facts["more_passed_over"] = more
        if self._climbed_from:
            facts["nobody_in"] = self._climbed_from
        return facts

    def changes_at(self) -> Iterator[datetime]:
        """When someone comes back, or an absence begins that brings in a substitute."""
        now, directory = self._ctx.now, self._ctx.directory
        for pool in self._levels():
            for absence in directory.absences_in(pool):
                moments = [absence.ends]
                if absence.substitute:
                    moments += [absence.starts, *(theirs.ends for theirs in directory.absences(absence.substitute))]
                yield from (moment for moment in moments if moment and moment > now)

    def _levels(self) -> Iterator[Pool]:
        return self._ctx.directory.levels(self._asked, self._rule.parent_role)

    def _same_person(self) -> Choice | None:
        person = self._ctx.directory.people.get(self._ctx.earlier_holder() or "")
        pool = next((pool for pool in self._levels() if person in self._ctx.directory.members(pool)), None)
        if person is None or pool is None:
            return None
        if why_not := self._unsuitable(person.id) or self._no_room(person.id):
            self._passed_over.append((person.id, why_not))
            return None
        return Choice(person.id, pool, None)

    def _in_pool(self, pool: Pool) -> Choice | None:
        for member in self._strategy.order(pool, self._ctx):
            person = member.id
            if why_not := self._unsuitable(person):
                self._passed_over.append((person, why_not))
                if why_not.code != "absent" or (substitute := self._substitute(member)) is None:
                    continue
                person = substitute
                if why_not := self._unsuitable(person):
                    self._passed_over.append((person, why_not))
                    continue
            if (why_not := self._no_room(person)) is None:
                return Choice(person, pool, member)
            self._passed_over.append((person, why_not))
            if pool not in self.full:
                self.full.append(pool)
                if self._all_are_full(pool):
                    break
        return None

    def _substitute(self, member: Person) -> str | None:
        absence = self._ctx.directory.absence(member.id, self._ctx.now)
        return absence.substitute if absence else None

    def _unsuitable(self, person: str) -> Reason | None:
        why_not = self._ctx.unfit(person)
        if why_not or not self._rule.skills:
            return why_not
        has = self._ctx.directory.people[person].skills
        lacking = [skill for skill in self._rule.skills if skill not in has]
        return Reason("lacks_skills", {"skills": lacking}) if lacking else None

    def _no_room(self, person: str) -> Reason | None:
        capacity = self._rule.capacity
        if capacity and (load := self._ctx.load(person)) >= capacity:
            return Reason("full", {"load": load})
        return None

    def _all_are_full(self, pool: Pool) -> bool:
        """Spares a large pool the walk through everyone."""
        ctx = self._ctx
        substitutes = [absence.substitute for absence in ctx.directory.absences_in(pool) if absence.substitute]
        suitable = (person.id for person in ctx.ranked(pool, _open_tasks) if not self._unsuitable(person.id))
        return all(self._no_room(person) for person in (*islice(suitable, 1), *substitutes))
