"""What plugins are, and what they are given. Authors import these from `taskwarden.plugin`."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Protocol
from zoneinfo import ZoneInfo

from taskwarden.model.calendars import Calendar
from taskwarden.model.causes import Cause
from taskwarden.model.clock import Clock
from taskwarden.model.events import Message
from taskwarden.model.failures import Failure, Verdict
from taskwarden.model.in_case import InCase
from taskwarden.model.intents import Complete, Intent, Json, Jump, Reason
from taskwarden.model.inventory import Inventory
from taskwarden.model.notices import Delivery, Notice
from taskwarden.model.people import Directory, Person, Pool
from taskwarden.model.sections import Section
from taskwarden.model.tasks import Task
from taskwarden.model.workloads import Workload

if TYPE_CHECKING:
    from taskwarden.model.channels import Channel


class Context(Protocol):
    """One look at one task: the snapshot, with the intents recorded so far."""

    now: datetime
    cause: Cause
    task: Task
    directory: Directory
    may_fire: bool
    """False while the time cannot be trusted. Ask to be woken as usual, but act on no deadline."""

    @property
    def state(self) -> dict[str, Json]:
        """This handler's own, for this task. Change it in place; it is kept if the chain succeeds."""

    @property
    def case_state(self) -> dict[str, Json]:
        """The same, shared by all tasks of the case."""

    @property
    def notices(self) -> Sequence[Notice]:
        """What the chain has told so far."""

    @property
    def in_case(self) -> InCase:
        """What its case and its model say about the task."""

    @property
    def as_created(self) -> bool:
        """Whether it is sure that the task has been neither claimed nor passed on. It needs `needs_groups`."""

    @property
    def must_leave_applicant(self) -> bool:
        """Whether the applicant holds this approval, and `four_eyes.on_breach` asks for it to be reassigned."""

    def barred(self, person: str) -> Reason | None:
        """Why the person may not have this task, whether or not they are at work."""

    def unfit(self, person: str) -> Reason | None:
        """Why the person cannot take this task now: unknown, inactive, barred or absent."""

    def bar(self, person: str, why: Reason, *, while_waiting: bool = False) -> None:
        """Apply a recusal rule for the rest of this chain, or for as long as the task then waits for a pool."""

    def load(self, person: str) -> int:
        """How many open tasks they hold. It needs `needs_workloads`, as do `workload` and `ranked`."""

    def workload(self, person: str) -> Workload: ...

    def ranked(self, pool: Pool, key: Callable[[Workload], Any]) -> Iterator[Person]:
        """The pool's members by this key, then by id. Pass the same function each time: the order is kept."""

    @property
    def chose_holder(self) -> bool:
        """Whether it was this handler that gave the task to its present holder."""

    def earlier_holder(self) -> str | None:
        """Who had this step before the instance was sent back to it."""

    def join(self, pool: Pool) -> None:
        """Make this the task's pool, though its assignee does not name it."""

    def turn(self, pool: Pool) -> Json:
        """What was last stored by `set_turn`, or None."""

    def set_turn(self, pool: Pool, turn: Json) -> None: ...

    def change(self, what: Intent, why: Reason) -> None:
        """Record an intent; `task` shows it at once. Raises Rejected if the task may not be changed so."""

    def keep_holder(self, why: Reason) -> None:
        """Count the present holder as this handler's choice."""

    def note(self, action: str, why: Reason) -> None:
        """Put a decision that changes nothing in the engine on record."""

    def leave_waiting(self) -> None:
        """Nobody can take the task: count it so, and look again when its case or the directory changes."""

    def wait_for_room(self, pools: Sequence[Pool], capacity: int) -> None:
        """Look again, the most urgent task first, when someone there holds fewer than `capacity` tasks."""

    def watch_deadline(self, when: datetime, *, held: bool = False) -> None:
        """Have the task counted as a timeout or as met. Say it at every look for which it holds."""

    def live_since(self, rule: str) -> datetime:
        """When one of this handler's `rules` went live."""

    def wake_at(self, when: datetime) -> None:
        """Look again then. The earliest wish wins, and each look starts with none."""

    def tell(self, notice: Notice) -> None: ...

    def tell_administrators(self, notice: Notice) -> None:
        """Tell each administrator; the notice's own recipient is ignored."""

    def send(self, delivery: Delivery) -> None:
        """Put an entry in the outbox."""


class Site(Protocol):
    """What a plugin is built from."""

    clock: Clock
    zone: ZoneInfo

    @property
    def calendars(self) -> Mapping[str, Calendar]: ...

    @property
    def channels(self) -> Mapping[str, "Channel"]: ...

    def section(self, name: str) -> Any:
        """The checked value of a top-level setting."""

    def strategy(self, name: str) -> "Strategy": ...

    def require(self, intent: type[Complete | Jump]) -> None:
        """Raise ValueError if the settings do not allow this kind of intent. The engine is checked at start-up."""


class Plugin:
    sections: ClassVar[Mapping[str, tuple[Any, Any]]] = {}
    """The top-level settings that it owns: name to type and default."""

    needs_workloads: bool = False
    """Whether it calls `load` or `ranked`."""

    def __init__(self, site: Site) -> None:
        """Raise SettingsError for what the sections' own types cannot check."""
        self.site = site


class Handler(Plugin, ABC):
    needs_variables: bool = False
    """Whether it reads `task.variables`. A `when` in any rule has them loaded anyway."""

    can_pause: bool = False
    """Whether the rest of a chain is safe without it, so that `pause` may name it. A recusal rule is not."""

    needs_groups: bool = False
    """Whether it reads `task.groups` or `task.candidates` of a task that has an assignee."""

    needs_queues: bool = False
    """Whether it calls `wait_for_room`."""

    @abstractmethod
    async def handle(self, ctx: Context) -> None:
        """Time-limited, and may be run again for the same cause: act only through `ctx`."""

    def rules(self) -> Iterable[str]:
        """Keys of the rules for which it will ask `live_since`. A rule that goes and returns starts anew."""
        return ()

    def check(self, there: Inventory) -> None:
        """For `taskwarden check`: say what its settings name, beyond their `match`, so that a slip is found."""


class FailureHandler(Plugin, ABC):
    @abstractmethod
    def judge(self, failure: Failure, now: datetime) -> Verdict: ...


class Strategy(Plugin, ABC):
    @abstractmethod
    def order(self, pool: Pool, ctx: Context) -> Iterator[Person]:
        """The pool's members, lazily and best first. `allocate` passes over those who are unfit."""

    def chosen(self, pool: Pool, person: Person, ctx: Context) -> None:
        ctx.set_turn(pool, person.id)


class Intake(Protocol):
    """Where a listener hands in its messages."""

    shadow: bool
    """A daemon in shadow mode must not take messages away from a live one."""

    async def submit(self, messages: Sequence[Message]) -> "asyncio.Future[Any]":
        """Wait for room, then return a future that is done once they are committed. Acknowledge only then."""

    def report(self, *, connected: bool, lag: int | None = None) -> None: ...


class Listener(ABC):
    """Its entry point's name is its table's name: `[listeners.NAME]`."""

    Settings: ClassVar[type[Section]]

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    async def check(self) -> None:  # noqa: B027
        """Raise Unavailable or Rejected, saying how to mend it, if the source cannot be used."""

    @abstractmethod
    async def listen(self, intake: Intake, stop: asyncio.Event) -> None:
        """Hand in messages until `stop` is set, through any outage; then acknowledge the rest and return."""
