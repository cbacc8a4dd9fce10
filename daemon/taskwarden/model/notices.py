"""What people are told, and the outbox entries that carry it."""

from datetime import datetime
from typing import Literal, NamedTuple, Protocol, TypeAlias
from zoneinfo import ZoneInfo

from msgspec import Struct

from taskwarden.model.failures import Failure
from taskwarden.model.intents import Json
from taskwarden.model.people import Person
from taskwarden.model.tasks import Task

TaskNoticeKind: TypeAlias = Literal["assigned", "reminder", "overdue", "escalated", "unassignable", "breach"]
NoticeKind: TypeAlias = Literal[TaskNoticeKind, "digest"]
Language: TypeAlias = Literal["en", "zh"]
Receipt: TypeAlias = Literal["sent", "dropped", "no_address", "inactive", "discarded"]


class Notice(Struct, frozen=True):
    """Something to tell one person about the task in hand.

    Facts that the built-in handlers give: `pool` (assigned, unassignable), `from` and `to` (escalated),
    `holder` (overdue, breach), `merged` (a reminder that stands for several) and `problem` (to administrators).
    One with the fact `in_digest` waits for others like it, on every channel.
    """

    kind: NoticeKind
    recipient: str | None  # None: meant for the administrators, and the site has named none
    facts: dict[str, Json] = {}


class Delivery(Struct, frozen=True):
    """One entry of the outbox. It goes out at least once, always under this id."""

    id: str
    channel: str
    kind: str  # a notice's kind, or "call"
    task_id: str | None
    recipient: str | None
    payload: dict[str, Json]
    created: datetime

    @property
    def in_digest(self) -> bool:
        facts = self.payload.get("facts")
        return self.kind != "call" and isinstance(facts, dict) and facts.get("in_digest") is True


class Entry(Delivery, frozen=True):
    """A delivery as the outbox keeps it."""

    seq: int
    failure: Failure | None
    superseded: bool  # a reminder with a newer one behind it


class Words(NamedTuple):
    subject: str
    text: str
    link: str | None
    link_label: str


class Wording(Protocol):
    """The `[notices]` section, whose owner puts notices into words when they are sent."""

    def word(
        self, kind: str, details: dict[str, Json], reader: Person | None, language: Language | None, zone: ZoneInfo
    ) -> Words: ...


def task_details(task: Task) -> dict[str, Json]:
    """The task as notices and calls describe it. Variables stay out: they hold personal data."""
    return {
        "id": task.id,
        "name": task.name,
        "process": task.process,
        "step": task.step,
        "processInstanceId": task.instance_id,
        "caseId": task.case_id,
        "businessKey": task.business_key,
        "tenant": task.tenant,
        "assignee": task.assignee,
        "owner": task.owner,
        "priority": task.priority,
        "created": task.created.isoformat(),
        "due": task.due and task.due.isoformat(),
    }
