"""A task as the engine has it."""

from collections.abc import Mapping
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Any, Self, TypeAlias
from zoneinfo import ZoneInfo

from msgspec import Struct, field

from taskwarden.model.people import Person, Pool, person_named, pool_named

FIRST_REVISION = 1
NO_VARIABLES: Mapping[str, Any] = MappingProxyType({})


class Task(Struct, frozen=True, gc=False):
    """Times are in UTC."""

    id: str
    rev: int
    name: str
    process: str  # the key of its process definition
    step: str | None  # its element's id in the model; a task added by hand has none
    definition_id: str
    instance_id: str
    execution_id: str | None
    case_id: str  # the root process instance
    business_key: str | None
    tenant: str
    assignee: str | None
    owner: str | None
    delegated: bool
    suspended: bool
    priority: int
    created: datetime
    due: datetime | None
    pool: Pool | None = None  # the pool that it waits for, or last waited for
    variables: Mapping[str, Any] = field(default_factory=lambda: NO_VARIABLES)
    groups: tuple[str, ...] = ()  # its candidate groups; of an assigned task, read only if a handler `needs_groups`
    candidates: tuple[str, ...] = ()  # its candidate users, likewise
    parent_id: str | None = None  # the task to which it was added
    claimed: bool = False
    starter: Person | None = None  # of its case; set only where a rule has a `when`
    handed_to_pool: bool = False  # it waits for `pool` and keeps its assignee, as it came with no placeholder

    @classmethod
    def blank(cls, created: datetime) -> Self:
        """From which to make an imagined one."""
        return cls("", 1, "", "", None, "", "", None, "", None, "", None, None, False, False, 50, created, None)

    @property
    def waits_for(self) -> Pool | None:
        return self.pool if self.handed_to_pool else pool_named(self.assignee)

    @property
    def whereabouts(self) -> str | None:
        """The pool that it waits for, or else its assignee."""
        return str(self.pool) if self.handed_to_pool else self.assignee

    @property
    def holder(self) -> str | None:
        """The assignee, if that is a person."""
        return person_named(self.assignee)


Trail: TypeAlias = list[tuple[str, datetime | None]]
"""Each assignee of a task in order, and since when if that is known."""


class Ending(Struct, frozen=True):
    """What history says of a task that has gone."""

    at: datetime
    completed: bool
    due: datetime | None
    assignee: str | None
    completer: str | None = None


# The engine's time columns have no zone. Sites write year 9999 for "never", which no zone can be added to.
EARLIEST, LATEST = datetime(1900, 1, 1), datetime(9000, 1, 1)  # noqa: DTZ001


def from_wall_time(stored: datetime, zone: ZoneInfo) -> datetime:
    """The instant that the engine's stored time means. An hour that comes twice is read as the later."""
    if not EARLIEST < stored < LATEST:
        stored = max(EARLIEST, min(stored, LATEST))
    return stored.replace(tzinfo=zone, fold=1).astimezone(UTC)


def to_wall_time(moment: datetime, zone: ZoneInfo) -> datetime:
    """The instant as the engine stores it: on its own wall clock, to the millisecond."""
    if moment.tzinfo is None:
        raise ValueError(f"{moment} has no time zone")
    return moment.astimezone(zone).replace(tzinfo=None, microsecond=moment.microsecond // 1000 * 1000)
