"""Plays tasks' arrivals and ends to the real `decide`. Only what is open at the moment is kept."""

import asyncio
from collections import Counter
from datetime import UTC, datetime, timedelta
from heapq import heappop, heappush
from time import perf_counter

from msgspec.structs import replace

from taskwarden.inspection.simulation.queues import Queues
from taskwarden.inspection.simulation.results import Count
from taskwarden.inspection.simulation.scripts import Script
from taskwarden.model.cases import Case, Holding
from taskwarden.model.decisions import Decision, Snapshot
from taskwarden.model.hands import Hands
from taskwarden.model.people import Directory, Pool, pool_named
from taskwarden.model.processes import Process
from taskwarden.model.queues import heads_wanted
from taskwarden.model.tasks import Task
from taskwarden.model.watches import AuditEntry
from taskwarden.model.wording import reason_of
from taskwarden.model.workloads import Workload
from taskwarden.runtime.foresight import ENDINGS, look_at
from taskwarden.site import Site

ALWAYS = datetime(1800, 1, 1, tzinfo=UTC)
BREATH = 0.003  # seconds between turns for the reading of the next page
END, WAKE, CASE_END = range(3)
A_MOMENT = timedelta(milliseconds=1)  # so that a task which is ended at its deadline has timed out
ONE_FEWER = Workload(-1)


class Replay:
    def __init__(self, site: Site, directory: Directory, models: dict[str, Process], until: datetime) -> None:
        self.happened, self.simulated = Count(), Count()
        self.failed_tasks = 0
        self.first_failure: str | None = None
        self.skipped_rules: Counter[str] = Counter()  # by the condition that failed: the tasks
        self._site = site
        self._until = until
        self._state = Snapshot(ALWAYS, directory, dict.fromkeys(site.rule_keys(), ALWAYS), models=models)
        self._agenda: list[tuple[datetime, int, str]] = []
        self._open: dict[str, Script] = {}
        self._unallocated: dict[str, Pool] = {}
        self._failing: set[str] = set()
        self._queues = Queues()
        self._waiting: set[str] = set()
        self._next_breath = 0.0

    async def arrive(self, script: Script) -> None:
        task, state = script.arrival, self._state
        if self._agenda and self._agenda[0][0] <= task.created:
            await self._run_to(task.created)
        self._open[task.id] = script
        self._enter(task, script)
        decision = await self._look(task.created, [task.id])
        if pool := task.pool or pool_named(state.watches[task.id].pool):
            self._unallocated[task.id] = pool
            self._count_real_allocation(script, pool)
        elif not task.assignee and script.origin.person:  # no route takes it, so it is claimed as it really was
            self._enter(replace(state.tasks[task.id], assignee=script.origin.person), script)
            self._plan(task.created, WAKE, task.id)
        if script.past.ended and not (pool and _is_work(script)):
            self._plan_end(script, script.past.ended)
        self.happened.ending(task, self._offices(script.past.task.due, script), self._real_end(script))
        if changes := script.origin.our_changes:
            self.happened.totals.escalations += sum(map(_is_escalation, changes))
        self._follow(decision)

    async def finish(self) -> None:
        await self._run_to(self._until)
        for task in self._state.tasks.values():
            self._count_end(task, self._open[task.id], self._until)

    def _enter(self, task: Task, script: Script) -> None:
        state = self._state
        state.tasks[task.id] = task
        if (case := state.cases.get(task.case_id)) is None:
            case = script.case_so_far or Case(task.case_id, script.past.starter)
            if case.holdings:
                earlier = (held for held in case.holdings.values() if held.began and held.began < task.created)
                case.holdings = {held.task_id: replace(held, is_open=False) for held in earlier}
            state.cases[task.case_id] = case
            if ended := _end_of_case(script):
                self._plan(ended, CASE_END, case.id)
        if script.applicants:
            case.applicants = tuple({*case.applicants, *script.applicants})
        case.holdings[task.id] = replace(Holding.of_open(task), began=task.created)

    def _plan(self, at: datetime, kind: int, subject: str) -> None:
        if at <= self._until:
            heappush(self._agenda, (at, kind, subject))

    def _plan_end(self, script: Script, at: datetime) -> None:
        script.ends = at
        self._plan(at, END, script.arrival.id)

    async def _run_to(self, limit: datetime) -> None:
        agenda, state = self._agenda, self._state
        while agenda and (moment := agenda[0][0]) <= limit:
            task_ids, case_ids = [], []
            while agenda and agenda[0][0] == moment:
                _, kind, subject = heappop(agenda)
                if kind == CASE_END:
                    case_ids.append(subject)
                elif kind == END and subject in self._open:  # a step of its ladder may have ended it
                    script = self._end(subject, moment)
                    if self._waiting:
                        task_ids.append(subject)
                    elif holder := state.watches.pop(subject).holder:  # no other task can gain by it
                        state.workloads.add(holder, ONE_FEWER)
                    if (ended := _end_of_case(script)) and ended < moment:
                        case_ids.append(script.arrival.case_id)
                elif (watch := state.watches.get(subject)) and watch.wake_at == moment:
                    task_ids.append(subject)
            if task_ids:
                self._follow(await self._look(moment, task_ids))
            for case_id in case_ids:
                self._forget(case_id)

    def _end(self, task_id: str, at: datetime) -> Script:
        state, script = self._state, self._open.pop(task_id)
        task = state.tasks.pop(task_id)
        holdings = state.cases[task.case_id].holdings
        holdings[task_id] = replace(holdings[task_id], is_open=False, ended=at, cancelled=not script.past.completed)
        self._failing.discard(task_id)
        self._count_end(task, script, at)
        return script

    def _forget(self, case_id: str) -> None:
        case = self._state.cases.get(case_id)
        if case and self._open.keys().isdisjoint(case.holdings):
            del self._state.cases[case_id]
            self._state.records.pop(case_id, None)

    async def _look(self, moment: datetime, task_ids: list[str]) -> Decision:
        if perf_counter() > self._next_breath:
            await asyncio.sleep(0)
            self._next_breath = perf_counter() + BREATH
        state = self._state
        state.queue_heads = self._queues.heads(heads_wanted(state, task_ids)) if self._queues.places else []
        return await look_at(self._site, state, max(moment, state.now), task_ids)

    def _follow(self, decision: Decision) -> None:
        """Do what the daemon's write and its timers would."""
        now, state = decision.now, self._state
        for task_id, watch in decision.watches.items():
            if watch and watch.holder and not watch.waiting and (pool := self._unallocated.pop(task_id, None)):
                script = self._open[task_id]
                self.simulated.allocation(pool, watch.holder, created := script.arrival.created, now)
                if (ended := script.past.ended) and _is_work(script):
                    self._plan_end(script, now + (ended - min(script.origin.given_at or created, ended)))
            (self._waiting.add if watch and watch.waiting else self._waiting.discard)(task_id)
            if watch and watch.wake_at and task_id not in decision.failures:
                ends = self._open[task_id].ends if task_id in self._open else None
                if ends is None or watch.wake_at < ends:  # most deadlines are never reached
                    self._plan(watch.wake_at, WAKE, task_id)
        for task_id, place in decision.places.items():
            self._queues.move(task_id, place, state.tasks.get(task_id))
        for task_id in self._to_wake(decision) if self._waiting else ():
            if task_id not in decision.watches:
                state.watches[task_id] = replace(state.watches[task_id], wake_at=now)
                self._plan(now, WAKE, task_id)
        for entry in decision.audit:
            self.simulated.totals.escalations += _is_escalation(entry)
            if entry.action == "skip_rule":
                self.skipped_rules[reason_of(entry).facts["when"]] += 1
            if entry.action in ENDINGS:
                self._plan(now + A_MOMENT, END, entry.task_id)
        for task_id, cause in decision.failures.items():
            self.failed_tasks += task_id not in self._failing
            self._failing.add(task_id)
            self.first_failure = self.first_failure or f"task {task_id}: {cause}"

    def _to_wake(self, decision: Decision) -> list[str]:
        state = self._state
        found = self._queues.with_room(decision.spare_room) if decision.spare_room else []
        for case_id in decision.stirred_cases:
            found += (task_id for task_id in state.cases[case_id].holdings if task_id in self._waiting)
        return found

    def _offices(self, due: datetime | None, script: Script) -> datetime | None:
        """The deadline, unless it is the applicant's own."""
        task, state = script.arrival, self._state
        if not (due and task.holder):
            return due
        case = Case(task.case_id, script.past.starter, applicants=tuple(script.applicants))
        hands = Hands(case, self._site.four_eyes, state.models, state.directory)
        return None if hands.is_applicants_own(task, task.holder) else due

    def _count_end(self, task: Task, script: Script, at: datetime) -> None:
        self.simulated.ending(task, self._offices(task.due, script), at)
        if pool := self._unallocated.pop(task.id, None):
            self.simulated.allocation(pool, None, task.created, at)

    def _count_real_allocation(self, script: Script, pool: Pool) -> None:
        person, at = script.origin.person, script.origin.given_at
        if person is None or (at and at > self._until):
            person, at = None, self._real_end(script)
        self.happened.allocation(pool, person, script.arrival.created, at)

    def _real_end(self, script: Script) -> datetime:
        return min(script.past.ended or self._until, self._until)


def _is_work(script: Script) -> bool:
    """Whether a person's work ended it, so that it would have ended later had they got it later."""
    return script.past.completed and script.origin.person is not None


def _end_of_case(script: Script) -> datetime | None:
    return script.past.case_ended if script.past.case_began else script.past.ended


def _is_escalation(entry: AuditEntry) -> bool:
    return entry.handler == "escalate" and entry.action == "assign"
