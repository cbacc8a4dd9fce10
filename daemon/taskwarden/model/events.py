"""Reads messages, ours and Activiti Cloud's, into causes."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct

from taskwarden.model.causes import Cause, Farewell, Look, TimerFired
from taskwarden.model.errors import TaskwardenError

LARGEST_MESSAGE = 16 * 1024 * 1024
LONGEST_ID = 255  # the engine's assignee column

_CHANGES = {"TASK_CREATED", "TASK_ASSIGNED", "TASK_UPDATED", "TASK_SUSPENDED", "TASK_ACTIVATED"}
_ENDINGS = {"TASK_COMPLETED", "TASK_CANCELLED"}
_YEARS = range(1971, 9000)  # beyond these, a time is a slip, and reckoning with it may overflow
_LEADING = b" \t\r\n\xef\xbb\xbf"  # Windows editors begin a file with a byte-order mark


class Message(Struct, gc=False):
    body: bytes
    origin: str  # where to find it again: a topic and offset, or a file and line
    size: int = 0  # set by a listener that has cut an oversized body short


class Unreadable(TaskwardenError):
    """Some or all of a message cannot be read."""


class _Event(Struct, rename="camel", gc=False):
    """Optional fields take anything: an odd one must not cost us the event."""

    type: Any = None
    event_type: Any = None
    task_id: Any = None
    entity_id: Any = None
    execution_id: Any = None
    activity_id: Any = None
    root_process_instance_id: Any = None
    assignee: Any = None
    timestamp: Any = None
    entity: Raw = Raw(b"{}")  # left unread for the many kinds of event that we skip


class _Entity(Struct, gc=False):
    """Activiti Cloud's task."""

    id: Any = None
    assignee: Any = None


_decode_event = msgspec.json.Decoder(_Event).decode
_decode_entity = msgspec.json.Decoder(_Entity).decode
_decode_array = msgspec.json.Decoder(list[Raw]).decode


def could_be_id(text: str) -> bool:
    return 0 < len(text) <= LONGEST_ID and text.isprintable()


def read_causes(message: Message) -> Iterator[tuple[Cause, bytes]]:
    """Each cause with its event's bytes. Unreadable is raised last, after the events that could be read."""
    if (size := message.size or len(message.body)) > LARGEST_MESSAGE:
        raise Unreadable(f"The message has {size:,} bytes, and the limit is 16 MiB.")
    body = message.body.lstrip(_LEADING)
    if not body:
        return
    fault = None
    try:
        parts = _decode_array(body) if body.startswith(b"[") else [body]
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"The message cannot be read: {error}.") from None
    for number, part in enumerate(parts, start=1):
        try:
            if cause := _cause(_decode_event(part)):
                yield cause, bytes(part)
        except (ValueError, RecursionError) as error:
            fault = fault or f"{f'Event {number}' if len(parts) > 1 else 'The event'} cannot be read: {error}."
    if fault:
        raise Unreadable(fault)


def _cause(event: _Event) -> Cause | None:
    kind = event.type or event.event_type
    if not isinstance(kind, str):
        raise ValueError("it has no type")
    if kind == "TIMER_FIRED":
        return _timer(event)
    if kind not in _CHANGES and kind not in _ENDINGS:
        return None
    task_id = _id(event.task_id) or _id(event.entity_id) or _id(_entity(event).id)
    if task_id is None:
        raise ValueError("it has no usable taskId")
    if kind in _CHANGES:
        return Look(task_id)
    assignee = _id(event.assignee) or _id(_entity(event).assignee)
    case_id = _id(event.root_process_instance_id)
    return Look(task_id, Farewell(kind == "TASK_COMPLETED", _instant(event.timestamp), assignee, case_id))


def _timer(event: _Event) -> TimerFired | None:
    task_id, execution_id, activity_id = _id(event.task_id), _id(event.execution_id), _id(event.activity_id)
    if task_id or execution_id:
        return TimerFired(task_id or "", activity_id, execution_id, _instant(event.timestamp))
    if event.task_id is None and event.execution_id is None and (activity_id or event.event_type):
        return None  # a start timer, or one of Activiti Cloud's, which do not say what task they are about
    raise ValueError("it has no usable taskId or executionId")


def _entity(event: _Event) -> _Entity:
    try:
        return _decode_entity(event.entity)
    except ValueError:
        return _Entity()


def _id(value: Any) -> str | None:
    if type(value) is int:  # older engines number their tasks
        value = str(value)
    return value if type(value) is str and 0 < len(value) <= LONGEST_ID and "\0" not in value else None


def _instant(value: Any) -> datetime | None:
    try:
        moment = datetime.fromisoformat(value) if type(value) is str else datetime.fromtimestamp(value / 1000, UTC)
        return moment.astimezone(UTC) if moment.tzinfo and moment.year in _YEARS else None
    except (TypeError, ValueError, OverflowError, OSError):
        return None
