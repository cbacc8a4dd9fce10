"""What a channel is. It only sends: the outbox keeps the order, the pace, the hours and the retries."""

import re
from abc import ABC, abstractmethod
from datetime import datetime, time, timedelta
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, get_args

from msgspec import Struct
from pydantic import BeforeValidator, Field, PlainValidator

from taskwarden.model.contracts import Site
from taskwarden.model.durations import parse_duration
from taskwarden.model.errors import Rejected, SettingsError
from taskwarden.model.intents import Json
from taskwarden.model.notices import Language, TaskNoticeKind
from taskwarden.model.people import Person
from taskwarden.model.sections import Period, Section, several, unknown_name

_RATE = re.compile(r"\s*([1-9][0-9]{0,8})\s*/\s*(\S+)\s*")
_HOURS = re.compile(r"\s*([01]?[0-9]|2[0-4]):([0-5][0-9])\s*-\s*([01]?[0-9]|2[0-4]):([0-5][0-9])\s*")


class Rate(NamedTuple):
    """At most so many messages in any span of this length."""

    most: int
    span: timedelta


def rates(*limits: object) -> tuple[Rate, ...]:
    """Reads limits such as "20/PT1M"."""
    found = []
    for limit in limits:
        if not (match := _RATE.fullmatch(str(limit))) or not (span := parse_duration(match[2]).elapsed):
            raise ValueError(f'{limit!r} is not a number of messages and a duration, such as "20/PT1M"')
        found.append(Rate(int(match[1]), span))
    return tuple(found)


class QuietHours(NamedTuple):
    starts: time
    ends: time

    def cover(self, moment: time) -> bool:
        if self.starts < self.ends:
            return self.starts <= moment < self.ends
        return moment >= self.starts or moment < self.ends


def _quiet_hours(value: object) -> QuietHours:
    if match := _HOURS.fullmatch(str(value)):
        hours = QuietHours(time(int(match[1]) % 24, int(match[2])), time(int(match[3]) % 24, int(match[4])))
        if hours.starts != hours.ends:
            return hours
    raise ValueError(f'{value!r} is not a part of the day, such as "22:00-08:00"')


Rates = Annotated[tuple[Rate, ...], PlainValidator(lambda value: rates(*several(value)))]
Kinds = Annotated[tuple[TaskNoticeKind, ...], BeforeValidator(several)]


class ChannelSettings(Section):
    """A channel declares other defaults by repeating a field: `rate: Rates = rates("20/PT1M")`."""

    type: str
    notices: Kinds = get_args(TaskNoticeKind)
    language: Language | None = None  # else that of [notices]
    quiet_hours: Annotated[QuietHours, PlainValidator(_quiet_hours)] | None = None
    calendar: str | None = None  # notices wait until this office opens
    digest: Period | None = None
    rate: Rates = ()
    rate_per_person: Rates = ()
    timeout: Period = timedelta(seconds=10)  # for one whole `send`
    concurrency: int = Field(default=4, ge=1, le=100)

    @property
    def gathers_for(self) -> timedelta | None:
        """How long a notice waits for others to join it in a digest."""
        return self.digest


class GroupSettings(ChannelSettings):
    """The settings of a channel whose audience is a group. Its members may not all see every task."""

    notices: Kinds = ("overdue", "escalated", "unassignable", "breach")
    concurrency: int = Field(default=1, ge=1, le=100)
    totals_only: bool = True

    @property
    def gathers_for(self) -> timedelta | None:
        return self.digest or (timedelta(hours=1) if self.totals_only else None)


class Outgoing(Struct, frozen=True, kw_only=True):
    """One message, ready to send. Its words are plain text: escape them for whatever carries them."""

    id: str  # the same at every attempt
    kind: str  # a notice's kind, or "call"
    created: datetime
    task_id: str | None = None
    recipient: Person | None = None
    address: str | None = None  # what `Channel.address` gave; always there if the audience is a person
    subject: str = ""  # one line
    text: str = ""  # whole without the subject; the link is not in it
    link: str | None = None
    link_label: str = ""  # "Open the task", in the message's language
    details: dict[str, Json] = {}  # `task` and `facts`; a digest's `totals` and `notices`; a call's `action`, `data`

    @property
    def text_with_link(self) -> str:
        return f"{self.text}\n{self.link}" if self.link else self.text

    def as_json(self) -> dict[str, Json]:
        """The message as another program gets it."""
        head = {"id": self.id, "kind": self.kind, "taskId": self.task_id, "created": self.created.isoformat()}
        if self.kind == "call":
            return head | self.details
        person = self.recipient
        words = {"subject": self.subject, "text": self.text, "link": self.link}
        return (
            head | {"recipient": person and person.id, "recipientName": person and person.name} | words | self.details
        )


class NoAddress(Rejected):
    """The service does not know this person. That is put on record, and makes no dead letter."""


class Channel(ABC):
    """Its entry point's name is the `type` of its `[channels.NAME]` table. Building one does no I/O."""

    Settings: ClassVar[type[ChannelSettings]] = ChannelSettings

    audience: Literal["person", "group", "program"] = "person"
    """A person is reached at their `address`. A group, whose Settings extend GroupSettings, gets totals."""

    takes_calls: bool = False

    def __init__(self, name: str, settings: Any, site: Site) -> None:
        self.name = name
        self.settings = settings
        self.site = site
        if settings.calendar is not None and settings.calendar not in site.calendars:
            complaint = unknown_name("calendar", settings.calendar, site.calendars)
            raise SettingsError(f"Wrong setting in channels.{name}.calendar: {complaint}.")

    def address(self, person: Person) -> str | None:
        """Where this channel reaches the person, or None. Someone not in the directory has only an id."""
        return person.id

    @abstractmethod
    async def send(self, message: Outgoing) -> None:
        """Return once the service has taken it; else raise Unavailable, Rejected or NoAddress.

        Up to `concurrency` run at once, and each is cancelled after `timeout`. An Unavailable's
        `retry_after` rests the whole channel. No error may repeat a secret.
        """

    async def check(self) -> None:  # noqa: B027
        """Send nothing, but raise Unavailable or Rejected, saying how to mend it, if sending would fail."""

    async def close(self) -> None:  # noqa: B027
        """Let go of connections. The channel may be used again afterwards."""
