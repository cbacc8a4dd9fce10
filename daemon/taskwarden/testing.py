"""The kit for plugin authors: an office with no database, and a clock that moves when it is told to.

It runs the same `decide` as the daemon, with the same plugins, and keeps the results in memory.
"""

import tomllib
import uuid
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec.structs import replace

from taskwarden.model.bpmn import read_process
from taskwarden.model.cases import Case, Holding
from taskwarden.model.causes import Cause, Look, Order, TimerFired
from taskwarden.model.clock import ManualClock
from taskwarden.model.contracts import Handler
from taskwarden.model.decisions import Arrival, Decision, Snapshot
from taskwarden.model.errands import Answer, Request
from taskwarden.model.intents import Complete, Json, Reason, Sql
from taskwarden.model.notices import Delivery, Notice
from taskwarden.model.people import Absence, Department, Directory, Person, Pool, pool_named
from taskwarden.model.queues import heads_wanted
from taskwarden.model.tasks import Ending, Task
from taskwarden.model.watches import AuditEntry, DeadLetter, Outcome, Watch
from taskwarden.runtime.decide import decide
from taskwarden.site import Site

__all__ = ["ManualClock", "Office", "member"]

A_MONDAY_MORNING = datetime(2026, 3, 2, 9, tzinfo=UTC)


def member(person_id: str, role: str, department: str, **fields: Any) -> Person:
    return Person(person_id, departments=(department,), pools=(Pool(role, department),), **fields)


class Office:
    def __init__(
        self,
        settings: str = "",
        *,
        people: Iterable[Person] = (),
        departments: Iterable[Department] = (),
        absences: Iterable[Absence] = (),
        now: datetime = A_MONDAY_MORNING,
        handlers: Mapping[str, type[Handler]] | None = None,
    ) -> None:
        """`settings` is TOML, and needs no database or zone. `handlers` adds to the installed ones."""
        self.clock = ManualClock(now)
        self.notices: list[Notice] = []
        self.deliveries: list[Delivery] = []
        self.audit: list[AuditEntry] = []
        self.sql: list[Sql] = []
        self.outcomes: dict[str, Outcome] = {}  # by task
        self.failures: dict[str, str] = {}  # by task: why its last look failed
        self.dead_letters: dict[str, DeadLetter] = {}
        self._handlers = handlers
        self._state = Snapshot(self.now, Directory(people, departments, absences), {})
        self.reload(settings)

    @property
    def now(self) -> datetime:
        return self.clock.now()

    def reload(self, settings: str) -> None:
        """Go on under other settings. `sweep` then shows them to the open tasks."""
        given = tomllib.loads(settings)
        given.setdefault("database", {"url": "postgresql://"})
        given.setdefault("engine", {}).setdefault("timezone", "UTC")
        self.site = Site(given, clock=self.clock, handlers=self._handlers)
        self._state.live_since = {key: self._state.live_since.get(key, self.now) for key in self.site.rule_keys()}

    async def set_directory(
        self, people: Iterable[Person], departments: Iterable[Department] = (), absences: Iterable[Absence] = ()
    ) -> None:
        self._state.directory = Directory(people, departments, absences)
        await self.sweep()

    def deploy(self, bpmn: str, process: str = "claim") -> None:
        """The model of the tasks that are added with this `process`. Without one, nothing is known of their steps."""
        self._state.models[f"{process}:1"] = read_process(bpmn, process)

    def add_task(
        self,
        task_id: str,
        assignee: str | None = None,
        *,
        case: str | None = None,
        starter: str | None = None,
        **fields: Any,
    ) -> Task:
        """Put a task into the engine, unseen until `look`. `fields` are those of `Task`."""
        case = case or f"case-{task_id}"
        usual = Task(
            task_id, 1, "Review", "claim", "review", "claim:1", case, f"execution-{task_id}", case, None, "",
            assignee, None, False, False, 50, self.now, None, pool_named(assignee),
        )  # fmt: skip
        known = self._state.cases.setdefault(case, Case(case, starter, {case}))
        known.starter = starter or known.starter
        task = replace(usual, **{"definition_id": f"{fields.get('process', usual.process)}:1"} | fields)
        names = self.site.settings.four_eyes.applicant
        known.applicants += tuple(str(task.variables[name]) for name in names if name in task.variables)
        return self._store(task)

    def task(self, task_id: str) -> Task:
        return self._state.tasks[task_id]

    def watch(self, task_id: str) -> Watch | None:
        return self._state.watches.get(task_id)

    async def look(self, *task_ids: str) -> None:
        """As if an event had come for each, in one batch."""
        await self._handle(Look(task_id) for task_id in task_ids)

    async def sweep(self) -> None:
        await self.look(*self._state.tasks)

    async def edit(self, task_id: str, **fields: Any) -> None:
        """Someone changes the task in the engine."""
        task = replace(self.task(task_id), rev=self.task(task_id).rev + 1, **fields)
        self._store(replace(task, pool=task.waits_for))
        await self.look(task_id)

    async def complete(self, task_id: str, *, cancelled: bool = False) -> None:
        self._end(task_id, completed=not cancelled)
        await self.look(task_id)

    def _end(self, task_id: str, *, completed: bool) -> None:
        task = self._state.tasks.pop(task_id)
        holdings = self._state.cases[task.case_id].holdings
        holdings[task_id] = replace(holdings[task_id], is_open=False, ended=self.now, cancelled=not completed)
        self._state.endings[task_id] = Ending(self.now, completed, task.due, task.assignee)

    async def order(self, task_id: str, kind: str, *, order_id: str | None = None, **details: Json) -> None:
        await self._handle([Order(task_id, kind, "operator", order_id or uuid.uuid4().hex, details)])

    async def fire_timer(self, task_id: str, activity_id: str) -> None:
        """A timer in the process model fires."""
        await self._handle([TimerFired(task_id, activity_id, at=self.now)])

    async def advance(self, by: timedelta) -> None:
        """Let time pass with the daemon running: each timer fires at its own time."""
        until = self.now + by
        while armed := [watch.wake_at for watch in self._state.watches.values() if watch.wake_at]:
            if min(armed) > until:
                break
            self.clock.move_to(max(self.now, min(armed)))
            await self._fire_due()
        self.clock.move_to(until)

    async def jump(self, by: timedelta) -> None:
        """Let time pass with the daemon down, then start it."""
        self.clock.advance(by)
        await self.advance(timedelta(0))

    async def _fire_due(self) -> None:
        due = [(watch.wake_at, watch.task_id) for watch in self._state.watches.values() if watch.wake_at]
        await self.look(*(task_id for at, task_id in sorted(due) if at <= self.now))

    def _store(self, task: Task) -> Task:
        self._state.tasks[task.id] = task
        self._state.cases[task.case_id].holdings[task.id] = replace(Holding.of_open(task), began=task.created)
        return task

    async def _handle(self, causes: Iterable[Cause]) -> None:
        arrivals = [Arrival(cause, "test") for cause in causes]
        self._state.now = self.now
        self._state.queue_heads = self._queue_heads([arrival.cause.task_id for arrival in arrivals])
        decision = await decide(self.site, self._state, arrivals)
        for arrival in arrivals:
            self.failures.pop(arrival.cause.task_id, None)
        self._commit(decision)
        if errands := [(id_, w.memo.errand) for id_, w in decision.watches.items() if w and w.memo.errand]:
            self._state.answers = {errand.id: self._carry_out(task_id, errand.request) for task_id, errand in errands}
            await self.look(*(task_id for task_id, _ in errands))

    def _carry_out(self, task_id: str, request: Request) -> Answer:
        """The office's engine does at once whatever its REST API is asked. It has no model, so no task follows."""
        task = self.task(task_id)
        priority = task.priority if request.changes.priority is None else request.changes.priority[1]
        task = replace(task, rev=task.rev + 1, assignee=request.assignee, due=request.due, priority=priority)
        self._store(replace(task, pool=task.waits_for))
        if request.finish:
            self._end(task_id, completed=isinstance(request.finish, Complete))
        return Answer("done", Reason("engine_answered"))

    def _queue_heads(self, task_ids: list[str]) -> list[str]:
        """Whole queues, where the daemon takes only their heads."""
        wanted = heads_wanted(self._state, task_ids) if self.site.needs_queues else {}
        places = ((watch.task_id, watch.memo.place) for watch in self._state.watches.values() if wanted)
        return [task_id for task_id, place in places if place and wanted.keys() & place.pools]

    def _commit(self, decision: Decision) -> None:
        self._state.apply_watches(decision)
        for task_id, watch in self._state.watches.items():
            if watch.waiting and watch.case_id in decision.stirred_cases and task_id not in decision.watches:
                self._state.watches[task_id] = replace(watch, wake_at=self.now)
        self.notices += decision.notices
        self.deliveries += decision.deliveries
        self.audit += decision.audit
        self.sql += decision.sql
        self.outcomes |= {end.task_id: end.outcome for end in decision.outcomes}
        self.failures |= decision.failures
        self.dead_letters |= decision.letters
        for letter in decision.cleared_letters:
            self.dead_letters.pop(letter, None)
