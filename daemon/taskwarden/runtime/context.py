"""One run of a chain over one task. It collects intents, and refuses those that would break a guarantee."""

import copy
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from taskwarden.model.cases import Case, Holding, reason_for
from taskwarden.model.causes import Cause, Order
from taskwarden.model.decisions import Snapshot, TurnKey
from taskwarden.model.errors import Rejected
from taskwarden.model.events import could_be_id
from taskwarden.model.intents import Assign, Call, Complete, Intent, Json, Jump, Reason, SetDue, SetPriority, Sql
from taskwarden.model.notices import Delivery, Notice, task_details
from taskwarden.model.people import Person, Pool, pool_named
from taskwarden.model.rest import TWO_WAYS_OUT
from taskwarden.model.tasks import Task, from_wall_time, to_wall_time
from taskwarden.model.watches import AuditEntry, Watch
from taskwarden.model.workloads import RankKey, Workload, Workloads
from taskwarden.site import Site

_encode = msgspec.json.Encoder().encode
_STARTER = Reason("started_case")
_APPLICANT = Reason("applicant")
_OTHER_TENANT = Reason("other_tenant")
_UNKNOWN = Reason("unknown")
_INACTIVE = Reason("inactive")


class ChainContext:
    """Implements `Context`. The members without a counterpart there are the chain's result."""

    def __init__(self, site: Site, snapshot: Snapshot, task: Task, watch: Watch | None, cause: Cause) -> None:
        self.now = snapshot.now
        self.cause = cause
        self.task = task
        self.directory = snapshot.directory
        self.may_fire = snapshot.may_fire
        self.handler = ""
        self.case: Case = snapshot.cases[task.case_id]
        self.notices: list[Notice] = []
        self.audit: list[AuditEntry] = []
        self.deliveries: list[Delivery] = []
        self.sql: list[Sql] = []
        self.turns: dict[TurnKey, Json] = {}
        self.case_states: dict[str, dict[str, Json]] | None = None
        self.finish: Complete | Jump | None = None
        self.handed_to_pool = False
        self.given_by = watch.given_by if watch and watch.holder == task.assignee else None
        self.waiting = False
        self.room: tuple[tuple[str, ...], int] | None = None
        self.wake: datetime | None = None
        self.deadline: datetime | None = None
        self.held = False
        self.four_eyes = not (site.four_eyes_lifted and any(match.fits(task) for match in site.four_eyes_lifted))
        self._site = site
        self._snapshot = snapshot
        self._states: dict[str, dict[str, Json]] = msgspec.json.decode(watch.state) if watch and watch.state else {}
        self._ordered_by = cause.actor if type(cause) is Order else None
        self._tenant = task.tenant if snapshot.directory.has_tenants else ""
        self.lasting_bars: dict[str, Reason] = dict(watch.memo.bars) if watch and task.waits_for else {}
        self._own_bars = self.lasting_bars.copy()
        self._case_bars: dict[str | None, Holding] | None = None

    @property
    def state(self) -> dict[str, Json]:
        return self._states.setdefault(self.handler, {})

    @property
    def case_state(self) -> dict[str, Json]:
        if self.case_states is None:
            self.case_states = copy.deepcopy(self.case.record.state)
        return self.case_states.setdefault(self.handler, {})

    def stored_state(self) -> str | None:
        if not any(self._states.values()):
            return None
        return _encode({handler: state for handler, state in self._states.items() if state}).decode()

    def barred(self, person: str) -> Reason | None:
        if self._own_bars and (why := self._own_bars.get(person)):
            return why
        if self._tenant and (known := self.directory.people.get(person)) and known.tenant not in (None, self._tenant):
            return _OTHER_TENANT
        if not self.four_eyes:
            return None
        if person == self.case.starter:
            return _STARTER
        if person in self.case.applicants:
            return _APPLICANT
        if self._case_bars is None:
            self._case_bars = self.case.bars(self.task)
        holding = self._case_bars.get(person)
        return None if holding is None else reason_for(holding, person)

    def unfit(self, person: str) -> Reason | None:
        if (known := self.directory.people.get(person)) is None:
            return _UNKNOWN
        if not known.active:
            return _INACTIVE
        if why := self.barred(person):
            return why
        if absence := self.directory.absence(person, self.now):
            return Reason("absent", {"until": absence.ends.isoformat()} if absence.ends else {})
        return None

    def bar(self, person: str, why: Reason, *, while_waiting: bool = False) -> None:
        self._own_bars[person] = why
        if while_waiting:
            self.lasting_bars[person] = why

    def refuse_if_barred(self, person: str) -> None:
        if why := self.barred(person):
            raise Rejected(f"{person} is barred from task {self.task.id} ({why.code}).")

    def load(self, person: str) -> int:
        return self.workload(person).open

    def workload(self, person: str) -> Workload:
        return self._workloads().of(person)

    def ranked(self, pool: Pool, key: RankKey) -> Iterator[Person]:
        return self._workloads().ranked(self.directory, pool, key)

    def _workloads(self) -> Workloads:
        if not self._site.needs_workloads:
            raise TypeError("a plugin that asks for loads must set needs_workloads")
        return self._snapshot.workloads

    @property
    def chose_holder(self) -> bool:
        return self.given_by == self.handler

    def earlier_holder(self) -> str | None:
        return self.case.earlier_holder(self.task)

    def join(self, pool: Pool) -> None:
        self.task = replace(self.task, pool=pool)

    def turn(self, pool: Pool) -> Json:
        key = (self._tenant, pool)
        turn = self.turns[key] if key in self.turns else self._snapshot.turns.get(key)
        return turn if type(turn) is str else copy.deepcopy(turn)

    def set_turn(self, pool: Pool, turn: Json) -> None:
        self.turns[self._tenant, pool] = turn if type(turn) is str else as_stored(turn)

    def change(self, what: Intent, why: Reason) -> None:
        task = self.task
        if task.suspended and not isinstance(what, Sql):
            raise Rejected(f"Task {task.id} is suspended, and so cannot be changed.")
        match what:
            case Assign():
                self._assign(what.to, why)
            case SetDue():
                zone = self._site.zone
                if (due := from_wall_time(to_wall_time(what.when, zone), zone)) != task.due:
                    self.task = replace(task, due=due)
                    self._record("set_due", task.due.isoformat() if task.due else None, due.isoformat(), why)
            case SetPriority():
                if type(what.priority) is not int or abs(what.priority) >= 2**31:
                    raise Rejected(f"{what.priority!r} is not a priority that the engine can store.")
                if what.priority != task.priority:
                    self.task = replace(task, priority=what.priority)
                    self._record("set_priority", str(task.priority), str(what.priority), why)
            case Complete() | Jump():
                self._finish(what, why)
            case Call():
                if what.channel not in self._site.channels:
                    raise Rejected(f"There is no channel {what.channel!r} to send a call through.")
                payload = {"action": what.action, "data": as_stored(what.data), "task": task_details(task)}
                if what.for_deadline:
                    payload["forDeadline"] = True
                self.send(Delivery(str(uuid.uuid4()), what.channel, "call", task.id, None, payload, self.now))
                self._record("call", None, what.action, why)
            case Sql():
                self.sql.append(what)
                self._record("sql", None, what.text, why)
            case _:
                raise TypeError(f"{what!r} is not an intent")

    def _assign(self, to: str, why: Reason) -> None:
        task = self.task
        if to == task.assignee:
            return
        if task.delegated:
            raise Rejected(f"Task {task.id} is delegated, and so cannot be given to anyone else.")
        if not could_be_id(to):
            raise Rejected(f"{to!r} is not an assignee that the engine can store.")
        listened = self._snapshot.listened.get(task.definition_id)
        if listened and not (self._site.sends_errands or self._site.settings.shadow):
            raise Rejected(f"{listened}, which SQL would skip. {TWO_WAYS_OUT}")
        pool = pool_named(to) if to[0] == "#" else None
        if pool is None:
            self.refuse_if_barred(to)
        self.handed_to_pool = pool is not None
        self.given_by = None if pool else self.handler
        self.waiting, self.room = False, None
        self.task = replace(task, assignee=to, pool=pool or task.pool)
        self._record("assign", task.assignee, to, why)

    def _finish(self, what: Complete | Jump, why: Reason) -> None:
        """A task ends once, so the first wish wins."""
        task = self.task
        try:
            self._site.require(type(what))
            what = msgspec.convert(as_stored(what), type(what))
        except (ValueError, TypeError) as error:
            raise Rejected(f"Task {task.id} cannot be ended so: {error}.") from None
        if task.delegated:
            raise Rejected(f"Task {task.id} is delegated, and so cannot be ended.")
        if isinstance(what, Jump) and not (task.step and task.execution_id):
            raise Rejected(f"Task {task.id} is no step of the model, so there is no jumping from it.")
        if self.finish is None:
            self.finish = what
            if isinstance(what, Jump):
                self._record("jump", task.step, what.to, why)
            else:
                self._record("complete", task.assignee, _encode(what.variables).decode(), why)

    def note(self, action: str, why: Reason) -> None:
        self._record(action, None, None, why)

    def _record(self, action: str, was: str | None, became: str | None, why: Reason) -> None:
        task, reason = self.task, _encode(why).decode()
        self.audit.append(
            AuditEntry(task.id, task.case_id, self.handler, self._ordered_by, action, was, became, reason)
        )

    def leave_waiting(self) -> None:
        self.waiting = True

    def wait_for_room(self, pools: Sequence[Pool], capacity: int) -> None:
        self.waiting, self.room = True, (tuple(dict.fromkeys(map(str, pools))), capacity)

    def watch_deadline(self, when: datetime, *, held: bool = False) -> None:
        self.deadline, self.held = _in_utc(when), held

    def live_since(self, rule: str) -> datetime:
        return self._snapshot.live_since.get(f"{self.handler}:{rule}", self.now)

    def wake_at(self, when: datetime) -> None:
        when = _in_utc(when)
        if self.wake is None or when < self.wake:
            self.wake = when

    def tell(self, notice: Notice) -> None:
        self.notices.append(notice)

    def tell_administrators(self, notice: Notice) -> None:
        administrators: tuple[str | None, ...] = self._site.settings.administrators or (None,)
        self.notices += (replace(notice, recipient=person) for person in administrators)

    def send(self, delivery: Delivery) -> None:
        self.deliveries.append(delivery)


def as_stored(value: Json) -> Json:
    """The value as it would come back from the database, so that a batch's edges make no difference."""
    return msgspec.json.decode(_encode(value))


def _in_utc(moment: datetime) -> datetime:
    if moment.tzinfo is UTC:
        return moment
    if moment.tzinfo is None:
        raise ValueError(f"{moment} has no time zone")
    return moment.astimezone(UTC)
