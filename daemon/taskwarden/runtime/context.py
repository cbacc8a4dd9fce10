"""One run of a chain over one task. It collects intents, and refuses those that would break a guarantee."""

import copy
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace

from taskwarden.model.cases import Case
from taskwarden.model.causes import Cause, Order
from taskwarden.model.decisions import Snapshot, TurnKey
from taskwarden.model.errors import Rejected
from taskwarden.model.events import could_be_id
from taskwarden.model.hands import Hands
from taskwarden.model.in_case import InCase
from taskwarden.model.intents import Assign, Call, Complete, Intent, Json, Jump, Reason, SetDue, SetPriority, Sql
from taskwarden.model.notices import Delivery, Notice, task_details
from taskwarden.model.people import Person, Pool, pool_named
from taskwarden.model.rest import TWO_WAYS_OUT
from taskwarden.model.tasks import FIRST_REVISION, Task, from_wall_time, to_wall_time
from taskwarden.model.watches import AuditEntry, Watch
from taskwarden.model.workloads import RankKey, Workload, Workloads
from taskwarden.site import Site

_encode = msgspec.json.Encoder().encode
_ONE_COMMAND = timedelta(seconds=1)  # of the engine's, which creates a task and names its first assignee
_OTHER_TENANT = Reason("other_tenant")
_UNKNOWN = Reason("unknown")
_INACTIVE = Reason("inactive")


def hands_of(site: Site, snapshot: Snapshot, case_id: str) -> Hands:
    case, tasks = snapshot.cases[case_id], snapshot.tasks
    in_hand = [tasks[task_id] for task_id in case.holdings if task_id in tasks]
    return Hands(case, site.four_eyes, snapshot.models, snapshot.directory, in_hand)


def given_by(watch: Watch | None, task: Task) -> tuple[str | None, str | None]:
    """The handler that chose the task's holder; and, while another acts for its owner, the one that chose the owner."""
    if watch is None:
        return None, None
    if task.owner and (task.delegated or not task.assignee):
        return None, watch.memo.owner_given_by or (watch.given_by if watch.holder == task.owner else None)
    if task.owner and task.owner == task.assignee and watch.memo.owner_given_by:
        return watch.memo.owner_given_by, None
    return watch.given_by if watch.holder == task.assignee else None, None


class ChainContext:
    """Implements `Context`. The members without a counterpart there are the chain's result."""

    def __init__(
        self, site: Site, snapshot: Snapshot, task: Task, watch: Watch | None, cause: Cause, hands: Hands | None = None
    ) -> None:
        self.now = snapshot.now
        self.cause = cause
        self.task = self.at_first = task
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
        self.needs_allocation = False
        self.given_by, self.owner_given_by = given_by(watch, task)
        self.had_placeholder = bool(watch and watch.had_placeholder) or pool_named(task.assignee) is not None
        self.waiting = False
        self.room: tuple[tuple[str, ...], int] | None = None
        self.wake: datetime | None = None
        self.deadline: datetime | None = None
        self.held = False
        self._hands = hands or hands_of(site, snapshot, task.case_id)
        self._site = site
        self._snapshot = snapshot
        self._states: dict[str, dict[str, Json]] = msgspec.json.decode(watch.state) if watch and watch.state else {}
        self._ordered_by = cause.actor if type(cause) is Order else None
        self._tenant = task.tenant if snapshot.directory.has_tenants else ""
        self.lasting_bars: dict[str, Reason] = dict(watch.memo.bars) if watch and task.waits_for else {}
        self._own_bars = self.lasting_bars.copy()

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

    @property
    def in_case(self) -> InCase:
        return InCase(self._hands, self.task, self.directory)

    @property
    def as_created(self) -> bool:
        task = self.at_first
        if task.claimed or task.owner or self.case.unrecorded.get(task.id) not in (None, task.assignee):
            return False
        match self._snapshot.trails.get(task.id):
            case [(person, datetime() as since)]:
                return person == task.assignee and since - task.created < _ONE_COMMAND
        return task.rev <= FIRST_REVISION

    @property
    def must_leave_applicant(self) -> bool:
        if self._site.four_eyes.on_breach != "reassign" or (holder := self.task.holder) is None:
            return False
        breach = self._snapshot.breach(self.task.id, holder)
        return breach is not None and breach.told and self._hands.bar(holder, self.task) is not None

    def barred(self, person: str) -> Reason | None:
        if self._own_bars and (why := self._own_bars.get(person)):
            return why
        if self._tenant and (known := self.directory.people.get(person)) and known.tenant not in (None, self._tenant):
            return _OTHER_TENANT
        return self._hands.bar(person, self.task)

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
        person = self._hands.earlier_holder(self.task)
        return person and self.directory.id_of(person)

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
        was = task.whereabouts
        if to == was:
            return
        if task.delegated:
            raise Rejected(f"Task {task.id} is delegated, and so cannot be given to anyone else.")
        self._refuse_if_parked()
        pool = pool_named(to) if to[:1] == "#" else None
        # An application reads every assignee as a user's id, unless its own model wrote a placeholder.
        keeps_assignee = pool is not None and not self.had_placeholder
        if not (keeps_assignee or could_be_id(to)):
            raise Rejected(f"{to!r} is not an assignee that the engine can store.")
        listened = self._snapshot.listened.get(task.definition_id)
        if listened and not (self._site.sends_errands or self._site.settings.shadow):
            raise Rejected(f"{listened}, which SQL would skip. {TWO_WAYS_OUT}")
        if pool is None:
            self.refuse_if_barred(to)
        self.needs_allocation = pool is not None
        self.given_by = None if pool else self.handler
        self.waiting, self.room = False, None
        assignee = task.assignee if keeps_assignee else to
        self.task = replace(task, assignee=assignee, pool=pool or task.pool, handed_to_pool=keeps_assignee)
        self._record("assign", was, to, why)

    def keep_holder(self, why: Reason) -> None:
        """Count the present holder as this handler's choice."""
        self.given_by = self.handler
        self._record("assign", self.task.assignee, self.task.assignee, why)

    def _refuse_if_parked(self) -> None:
        if (self.task.parent_id or self._hands.subtasks(self.task.id)) and self.in_case.is_parked:
            raise Rejected(f"Task {self.task.id} waits for an added signer's task, and so stays as it is.")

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
        self._refuse_if_parked()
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
        parts = (str(part) for pool in pools for part in self.directory.parts_of(pool))
        self.waiting, self.room = True, (tuple(dict.fromkeys(parts)), capacity)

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
