"""What we keep about each open task, and the records that a look at one leaves."""

import hashlib
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias

import msgspec
from msgspec import Struct

from taskwarden.model.causes import Order, TimerFired
from taskwarden.model.errands import Request, Withheld
from taskwarden.model.failures import Failure, Verdict
from taskwarden.model.intents import Json, Reason
from taskwarden.model.notices import Delivery
from taskwarden.model.people import Pool

UNSEEN = -1  # the revision of a task that we have not been able to read yet


class Place(Struct, frozen=True, array_like=True):
    """Where a task waits for room, and how urgent it is."""

    pools: tuple[str, ...]
    capacity: int
    priority: int
    due: datetime | None
    created: datetime


class Errand(Struct, frozen=True, omit_defaults=True):
    """A request to the engine that is not settled, with all that it takes to let its look stand or take it back."""

    id: str
    request: Request
    before: "Watch"
    deliveries: tuple[Delivery, ...] = ()  # they go once the engine has done it
    causes: tuple[TimerFired | Order, ...] = ()
    turns: tuple[tuple[str, Pool, Json, Json], ...] = ()  # tenant, pool, before, after
    case_state: tuple[Json, Json] | None = None  # before, after


class Memo(Struct, frozen=True, omit_defaults=True):
    """What few tasks have."""

    withheld: Withheld | None = None
    errand: Errand | None = None
    errand_failed: bool = False
    place: Place | None = None
    bars: dict[str, Reason] = {}  # by person, until it has a holder
    kept_with: str | None = None  # it was handed to its pool, and waits while this is its assignee ("" for none)
    owner_given_by: str | None = None  # the handler that chose its owner, while another person acts for them
    conditions: dict[str, str] = {}  # each `when` that fails on its data, with the cause
    unreachable_since: datetime | None = None  # it was busy, or not there yet
    deferred: tuple[TimerFired | Order, ...] = ()  # causes that came while the task was busy or failing
    orders: tuple[str, ...] = ()  # the ids of the last ones carried out
    failure: Failure | None = None
    verdict: Verdict | None = None
    origin: str | None = None  # of the event that first failed
    event: bytes | None = None


NO_MEMO = Memo()


class Watch(Struct, frozen=True, gc=False):
    task_id: str
    rev: int = UNSEEN
    rules: int = 0  # the fingerprint of the settings that it was last looked at under
    case_id: str | None = None
    pool: str | None = None
    holder: str | None = None
    waiting: bool = False
    wake_at: datetime | None = None
    deadline: datetime | None = None
    held: bool = False
    counted: bool = False
    state: str | None = None  # JSON, by handler
    given_by: str | None = None  # the handler that chose the holder
    assignee: str | None = None  # as the engine has it: a site's own SQL may change that and leave the revision
    had_placeholder: bool = False
    memo: Memo = NO_MEMO


class AuditEntry(Struct, gc=False):
    task_id: str
    case_id: str | None
    handler: str
    ordered_by: str | None
    action: str
    was: str | None
    became: str | None
    reason: str  # JSON

    @property
    def code(self) -> str:
        return msgspec.json.decode(self.reason, type=Reason).code


Outcome: TypeAlias = Literal["timeout", "met", "cancelled", "unknown"]


class DeadlineEnd(NamedTuple):
    at: datetime
    task_id: str
    outcome: Outcome
    holder: str | None  # then, wherever the task went next


class DeadLetter(Struct, frozen=True):
    id: str
    kind: Literal["message", "task", "delivery"]
    task_id: str | None
    origin: str
    body: bytes
    cause: str
    attempts: int = 1
    retry_at: datetime | None = None
    shadow: bool = False


def letter_id(*parts: object) -> str:
    """The same trouble gets the same id, so that a replay adds no second letter."""
    return hashlib.blake2b(repr(parts).encode(errors="replace"), digest_size=8).hexdigest()
