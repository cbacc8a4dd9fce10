"""What deciding is given, and what it gives back."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from typing import TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from taskwarden.model.cases import Breach, Case, CaseRecord
from taskwarden.model.causes import Cause
from taskwarden.model.errands import Answer
from taskwarden.model.intents import Json, Sql
from taskwarden.model.notices import Delivery, Notice, Receipt
from taskwarden.model.people import Directory, Pool, pool_named
from taskwarden.model.processes import Process
from taskwarden.model.tasks import Ending, Task, Trail
from taskwarden.model.watches import AuditEntry, DeadLetter, DeadlineEnd, Place, Watch
from taskwarden.model.workloads import Workload, Workloads

TurnKey: TypeAlias = tuple[str, Pool]  # the tenant, where people have tenants, and the pool


# The origins of our own looks. That of a message says where it was read.
BY_TIMER, BY_SWEEP, BY_POLL, BY_RESTART, BY_RETRY = "timer", "sweep", "poll", "restart", "retry"


class Arrival(Struct, gc=False):
    """A cause, with what a dead letter would keep of it."""

    cause: Cause
    origin: str
    body: bytes = b""


class TaskChange(Struct, gc=False):
    before: Task
    after: Task
    guarded_in: Case | None = None  # set when four eyes must still hold for the new assignee


class Decision(Struct):
    """All that one batch writes."""

    now: datetime
    changes: list[TaskChange] = []
    watches: dict[str, Watch | None] = {}  # None: no longer watched
    turns: dict[TurnKey, Json] = {}
    workloads: dict[str, Workload] = {}  # changes, by person
    places: dict[str, Place | None] = {}  # by task; None leaves the queue
    spare_room: dict[str, int] = {}  # by pool: the least load of those left with room
    records: dict[str, CaseRecord] = {}
    audit: list[AuditEntry] = []
    outcomes: list[DeadlineEnd] = []
    breaches: list[Breach] = []
    deliveries: list[Delivery] = []
    settled: dict[str, tuple[str, Receipt]] = {}  # by task: its errand's id, and the end
    sql: list[Sql] = []
    letters: dict[str, DeadLetter] = {}
    cleared_letters: set[str] = set()
    stirred_cases: set[str] = set()  # a bar may have lifted: their waiting tasks get a look
    taken: int = 0  # from people
    tripped: bool = False  # the hourly limit on that was reached
    # Not written:
    undecided: set[str] = set()  # tasks for which the batch ran out of time
    absent: set[str] = set()  # tasks that are not open in any process
    failures: dict[str, str] = {}  # by task: the cause
    breach_told_on: dict[tuple[str, str | None], date] = {}
    notices: list[Notice] = []
    seconds: defaultdict[str, float] = msgspec.field(default_factory=partial(defaultdict, float))  # by handler

    def assignments(self) -> Counter[str]:
        """By handler. A task that `allocate` takes back, or moves on an operator's word, is no allocation."""
        counts: Counter[str] = Counter()
        for entry in self.audit:
            if entry.action == "assign":
                is_other = (entry.ordered_by and entry.code.startswith("reassigned")) or pool_named(entry.became)
                counts[entry.handler] += not (entry.handler == "allocate" and is_other)
        return counts

    @property
    def is_empty(self) -> bool:
        written = (self.watches, self.turns, self.records, self.audit, self.deliveries, self.letters)
        return not any((*written, self.stirred_cases))


@dataclass(slots=True)
class Snapshot:
    """The tasks of one batch, their cases and our own state, all as of one moment."""

    now: datetime
    directory: Directory
    live_since: Mapping[str, datetime]
    may_fire: bool = True
    tasks: dict[str, Task] = field(default_factory=dict)
    outside: set[str] = field(default_factory=set)  # tasks that are part of no process
    endings: dict[str, Ending] = field(default_factory=dict)
    cases_with_news: set[str] = field(default_factory=set)  # read because a task of theirs has ended
    past: dict[str, tuple[Task, datetime]] = field(default_factory=dict)  # ended ones to judge, each with its end
    trails: dict[str, Trail] = field(default_factory=dict)  # read only where they can settle a doubt
    models: dict[str, Process] = field(default_factory=dict)  # by definition
    breaches: dict[tuple[str, str], Breach] = field(default_factory=dict)  # on record, by task and person
    breach_told_on: dict[tuple[str, str | None], date] = field(default_factory=dict)  # by process and step
    under: dict[str, list[str]] = field(default_factory=dict)  # by execution: the tasks that its timer is about
    cases: dict[str, Case] = field(default_factory=dict)
    records: dict[str, CaseRecord] = field(default_factory=dict)
    watches: dict[str, Watch] = field(default_factory=dict)
    turns: dict[TurnKey, Json] = field(default_factory=dict)
    workloads: Workloads = field(default_factory=Workloads)
    queue_heads: list[str] = field(default_factory=list)  # tasks that get a look with no cause of their own
    placeholders: dict[str, Pool] = field(default_factory=dict)  # in shadow mode: those already overwritten
    listened: Mapping[str, str] = field(default_factory=dict)  # definitions that SQL must not assign in, and why
    answers: dict[str, Answer] = field(default_factory=dict)  # by errand
    imagined: bool = False  # nothing will be written, so a change by REST counts as made at once
    paused: frozenset[str] = frozenset()
    may_take: int | None = None  # tasks from people, before the hourly limit
    troubles: Mapping[str, Exception | None] = field(default_factory=dict)  # tasks left unread; None means busy

    def apply(self, decision: Decision) -> None:
        """Become what would be read once a decision made on another snapshot is committed."""
        for person, workload in decision.workloads.items():
            self.workloads.add(person, workload)
        for change in decision.changes:
            self.apply_change(change.after)
        for case_id, record in decision.records.items():
            self.apply_record(case_id, record)
        for breach in decision.breaches:
            self.add_breach(breach)
        self.breach_told_on.update(decision.breach_told_on)
        self.turns.update(decision.turns)
        if self.may_take is not None:
            self.may_take -= decision.taken
        self.apply_watches(decision)

    def add_breach(self, breach: Breach) -> None:
        self.breaches[breach.task_id, self.directory.identity(breach.person)] = breach

    def breach(self, task_id: str, person: str) -> Breach | None:
        return self.breaches.get((task_id, self.directory.identity(person))) if self.breaches else None

    def apply_watches(self, decision: Decision) -> None:
        """All else a snapshot takes in while it is being decided."""
        for task_id, watch in decision.watches.items():
            if watch is None:
                self.watches.pop(task_id, None)
            else:
                self.watches[task_id] = watch

    def apply_change(self, after: Task) -> None:
        if after.id in self.tasks:
            self.tasks[after.id] = after
        if (case := self.cases.get(after.case_id)) and (holding := case.holdings.get(after.id)):
            case.holdings[after.id] = replace(holding, assignee=after.assignee)

    def apply_record(self, case_id: str, record: CaseRecord) -> None:
        self.records[case_id] = record
        if case := self.cases.get(case_id):
            case.record = record
