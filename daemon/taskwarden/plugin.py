"""The plugin API: all that a listener, handler, strategy or channel may import."""

from taskwarden.model.calendars import Calendar
from taskwarden.model.causes import Cause, Look, Order, TimerFired
from taskwarden.model.channels import (
    Channel,
    ChannelSettings,
    GroupSettings,
    Kinds,
    NoAddress,
    Outgoing,
    Rates,
    rates,
)
from taskwarden.model.clock import Clock
from taskwarden.model.contracts import Context, FailureHandler, Handler, Intake, Listener, Site, Strategy
from taskwarden.model.durations import Duration, parse_duration
from taskwarden.model.errors import Rejected, SettingsError, Unavailable
from taskwarden.model.events import LARGEST_MESSAGE, Message
from taskwarden.model.failures import Failure, Verdict
from taskwarden.model.in_case import InCase
from taskwarden.model.intents import Assign, Call, Complete, Json, Jump, Reason, SetDue, SetPriority, Sql
from taskwarden.model.inventory import Deployed, Inventory
from taskwarden.model.kafka import KafkaConnection
from taskwarden.model.matching import Match, Rule, first_match
from taskwarden.model.notices import Delivery, Language, Notice, NoticeKind, Words, task_details
from taskwarden.model.people import ANY, Absence, Department, Directory, Person, Pool, pool_named
from taskwarden.model.processes import Process, Step, resolved
from taskwarden.model.sections import Groups, Identifiers, Names, Period, Section, WorkingDuration, unknown_name
from taskwarden.model.tasks import Task
from taskwarden.model.text import plain
from taskwarden.model.workloads import Workload

__all__ = [
    "ANY",
    "LARGEST_MESSAGE",
    "Absence",
    "Assign",
    "Calendar",
    "Call",
    "Cause",
    "Channel",
    "ChannelSettings",
    "Clock",
    "Complete",
    "Context",
    "Delivery",
    "Department",
    "Deployed",
    "Directory",
    "Duration",
    "Failure",
    "FailureHandler",
    "GroupSettings",
    "Groups",
    "Handler",
    "Identifiers",
    "InCase",
    "Intake",
    "Inventory",
    "Json",
    "Jump",
    "KafkaConnection",
    "Kinds",
    "Language",
    "Listener",
    "Look",
    "Match",
    "Message",
    "Names",
    "NoAddress",
    "Notice",
    "NoticeKind",
    "Order",
    "Outgoing",
    "Period",
    "Person",
    "Pool",
    "Process",
    "Rates",
    "Reason",
    "Rejected",
    "Rule",
    "Section",
    "SetDue",
    "SetPriority",
    "SettingsError",
    "Site",
    "Sql",
    "Step",
    "Strategy",
    "Task",
    "TimerFired",
    "Unavailable",
    "Verdict",
    "Words",
    "WorkingDuration",
    "Workload",
    "first_match",
    "parse_duration",
    "plain",
    "pool_named",
    "rates",
    "resolved",
    "task_details",
    "unknown_name",
]
