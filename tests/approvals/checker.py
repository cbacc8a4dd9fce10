"""A plain account of who has had what in a case. It imports nothing of Taskwarden's, so it cannot share a mistake."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations

APPLICANT = "the application"  # stands where a task would, in a breach by the starter


@dataclass(eq=False)
class Task:
    id: str
    case: str
    step: tuple  # the call activities that lead to it, and its own id
    round: int | None = None
    copy: object = None  # its place in the round
    any_one: bool = False
    for_applicant: bool = False
    parent: "Task | None" = None
    pool: tuple | None = None  # role and department
    routed: bool = False
    pooled: bool = False  # an escalation has sent it to a pool
    holder: str | None = None
    owner: str | None = None
    completer: str | None = None
    unnamed: str | None = None  # who completed it, where the engine wrote down nobody
    suspects: set = field(default_factory=set)  # whom the engine's participants cannot tell from that person
    ending: str | None = None  # completed, cancelled, outrun (another signed first) or replaced (by a migration)
    seen: bool = False  # Taskwarden has had its chance to look at it
    watched: bool = False  # while it was open, when its round could be read
    cleaned: bool = False

    @property
    def people(self):
        return set() if self.ending == "outrun" else {self.holder, self.owner, self.completer} - {None}

    def __repr__(self):
        place = f" round {self.round} copy {str(self.copy)[:4]}" if self.round else ""
        parts = ("holder", "owner", "completer", "unnamed")
        who = "".join(f" {part}={person}" for part in parts if (person := getattr(self, part)))
        return f"<{self.id[:8]} {'/'.join(self.step)}{place}{' added' * bool(self.parent)}{who} {self.ending}>"


def needs_other_eyes(one, other):
    """Whether the people of `other` must keep away from `one`."""
    if one is other or one.parent is other or other.parent is one:
        return False
    if one.step != other.step:
        return True
    if one.ending is None and other.ending is None:
        return True
    # A replaced copy was never signed, and its people are needed for one of the new ones.
    if "replaced" in ((one.parent or one).ending, (other.parent or other).ending):
        return False
    return one.round is not None and one.round == other.round and one.copy != other.copy


def is_provable(person, tasks):
    # A round is what was recorded: once they have ended, copies that nobody watched look like a send-back.
    same_step = len(tasks) > len({task.step for task in tasks})
    # Whoever only owns a task has yet to get it.
    return all((task.watched if same_step else task.seen) and person in (task.holder, task.completer) for task in tasks)


class Account:
    def __init__(self, pools, parents):
        self.pools, self.parents = pools, parents  # the pools of each person, and the parent of each department
        self.tasks, self.starters = {}, {}
        self.participants = {}
        self.escalated_rounds = set()
        self.possible, self.certain = set(), set()  # breaches: a person and a pair
        self.tally = Counter()

    def person(self, written):
        if written is None or written in self.pools:
            return written
        (found,) = (person for person in self.pools if person.lower() == written.lower())
        return found

    def started(self, case, starter):
        self.starters[case] = self.person(starter)
        self.participants[case] = set()

    def of_case(self, case):
        return [task for task in self.tasks.values() if task.case == case]

    def open(self):
        return [task for task in self.tasks.values() if task.ending is None]

    def subtasks(self, task):
        return [other for other in self.open() if other.parent is task]

    def is_parked(self, task):
        return bool(task.owner and not task.holder and not task.pooled) or any(
            subtask.holder for subtask in self.subtasks(task)
        )

    def known_elsewhere(self, task):
        return {person for other in self.of_case(task.case) if other.step != task.step for person in other.people}

    def barred(self, task):
        people = {self.starters[task.case]}
        for other in self.of_case(task.case):
            if needs_other_eyes(task, other):
                people |= other.people
                if other.unnamed and other.unnamed not in self.known_elsewhere(other):
                    people.add(other.unnamed)
        return people

    def in_doubt(self, task):
        """Who may be barred too."""
        people = set()
        for other in self.of_case(task.case):
            if needs_other_eyes(task, other):
                people |= other.suspects
            elif task.round and other.round == task.round and not (other.parent or other).watched:
                # With no record a start time decides, and that cannot tell one copy from another.
                people |= other.people | other.suspects
        return people

    def breaches(self, case):
        tasks = self.of_case(case)
        for task in tasks:
            if self.starters[case] in task.people and not task.for_applicant:
                yield self.starters[case], frozenset([APPLICANT, task])
        for one, other in combinations(tasks, 2):
            if needs_other_eyes(one, other):
                for person in one.people & other.people - {self.starters[case]}:
                    yield person, frozenset([one, other])

    def note(self, case):
        """Call it after each change to the case."""
        for task in self.of_case(case):
            self.participants[case] |= {task.holder, task.owner, task.completer, task.unnamed} - {None}
        for task in self.of_case(case):
            if task.unnamed:
                task.suspects |= self.participants[case] - self.known_elsewhere(task) | {task.unnamed}
        self.possible.update(self.breaches(case))
        for task in self.of_case(case):
            if task.parent:  # the design does not say whether one person may sign both
                self.possible.update(
                    (person, frozenset([task, task.parent])) for person in task.people & task.parent.people
                )

    def check_given(self, task, written, escalated):
        """Taskwarden has given the task to this person, or to a pool."""
        story = f"{task} went to {written}, in a case of {self.starters[task.case]}: {self.of_case(task.case)}"
        assert not self.is_parked(task), f"Parked: {story}"
        assert not task.for_applicant, f"The applicant's own: {story}"
        if escalated and task.any_one and not task.parent:
            others = {other for number, other in self.escalated_rounds if number == task.round and not other.ending}
            assert others <= {task}, f"A second copy escalated: {story}"
            self.escalated_rounds.add((task.round, task))
        if written.startswith("#"):
            task.holder, task.pool, task.pooled = None, tuple(written.split("#")[1:]), True
        else:
            assert escalated or task.holder is None, f"Held already: {story}"
            assert written not in self.barred(task), f"Barred: {story}"
            task.holder, task.pooled = written, False
        self.tally["escalated" if escalated else "routed" if task.routed else "allocated"] += 1
        self.note(task.case)

    def check_waiting(self):
        """Taskwarden has looked at every open task."""
        for task in self.open():
            if task.pool and not task.holder and not self.is_parked(task):
                (role, department), able = task.pool, set()
                while department:
                    able |= {person for person, pools in self.pools.items() if (role, department) in pools}
                    department = self.parents[department]
                free = able - self.barred(task) - self.in_doubt(task)
                assert not free, f"{task} waits, though {free} could take it: {self.of_case(task.case)}"
                self.tally["waited"] += 1

    def check_breaches(self, rows):
        """Taskwarden has caught up. `rows` are the task and person of each breach on record."""
        for case in self.starters:
            for person, pair in self.breaches(case):
                if is_provable(person, pair - {APPLICANT}):
                    self.certain.add((person, pair))
        recorded = [(self.person(person), self.tasks[task]) for task, person in rows]
        assert len(recorded) == len(set(recorded)), f"On record under two spellings: {rows}"
        for person, pair in self.certain:
            found = any((person, task) in recorded for task in pair)
            story = self.of_case(next(iter(pair - {APPLICANT})).case)
            assert found, f"Not on record: {person} at {set(pair)}: {story}"
        # Each row needs a pair of its own, or it is false or tells one breach twice.
        taken = {}

        def find_pair(row, tried):
            for breach in self.possible:
                if breach[0] == row[0] and row[1] in breach[1] and breach not in tried:
                    tried.add(breach)
                    if breach not in taken or find_pair(taken[breach], tried):
                        taken[breach] = row
                        return True
            return False

        for row in recorded:
            assert find_pair(row, set()), f"False, or on record twice: {row} of {recorded}: {self.of_case(row[1].case)}"
        self.tally["breaches"] = len(recorded)
