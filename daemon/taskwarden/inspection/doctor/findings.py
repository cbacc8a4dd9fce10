"""What the doctor gives back, and the limits that it judges by."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from taskwarden.inspection.inspector import Inspector, View
from taskwarden.inspection.phrases import Phrase, fill
from taskwarden.inspection.waits import LATE_TIMER_SECONDS
from taskwarden.inspection.words import FINDINGS
from taskwarden.model.notices import Language
from taskwarden.model.tallies import SAMPLE, Tally

Subject: TypeAlias = Literal["task", "job", "variable", "letter", "table", "site"]
Level: TypeAlias = Literal["fault", "warning"]

# Nothing stands still because of these, or only because an operator wants it to.
_WARNINGS = (
    "paused",
    "overdue",
    "deadline_held",
    "deadline_provisional",
    "jobs_growing",
    "variables_large",
    "indexes_wanted",
)


class Limits(Struct, frozen=True):
    patience: timedelta = timedelta(seconds=LATE_TIMER_SECONDS)  # with anything that should happen by itself
    seconds: float = 20  # for each statement
    examined: int = 2000  # tasks or cases that are put to the real rules, by each check that does so
    case_tasks: int = 50_000  # in a case that is judged for four eyes, which takes it whole into memory
    backlog: int = 100  # jobs, from which their number is watched for a moment
    backlog_watch: timedelta = timedelta(seconds=2)
    variable_bytes: int = 100 * 1024
    table_rows: int = 100_000  # from which an index is worth having


class Finding(Struct, frozen=True):
    code: str  # a key of words.FINDINGS
    level: Level
    count: int
    subject: Subject  # what the ids are of
    ids: list[str]  # at most 20
    facts: dict[str, object]
    statements: list[str] = []  # SQL that mends it


class Report(Struct, frozen=True):
    at: datetime
    findings: list[Finding]  # faults first
    notes: list[Phrase]  # what was not examined, or only in part


class Wording(NamedTuple):
    title: str
    cause: str
    remedy: str


def wording(finding: Finding, language: Language, zone: tzinfo) -> Wording:
    facts = finding.facts | {"count": finding.count}
    return Wording(*(fill(part, facts, language, zone) for part in FINDINGS[finding.code]))


def found(code: str, subject: Subject, tally: Tally, statements: list[str] | None = None, **facts: object) -> Finding:
    level: Level = "warning" if code in _WARNINGS else "fault"
    since = {"since": tally.since} if tally.since else {}
    return Finding(code, level, tally.total, subject, tally.ids, since | facts, statements or [])


def tally_of(ids: list[str], since: datetime | None = None) -> Tally:
    return Tally("", len(ids), ids[:SAMPLE], since, None)


@dataclass(frozen=True)
class Visit:
    inspector: Inspector
    limits: Limits

    def view(self) -> AbstractAsyncContextManager[View]:
        return self.inspector.view(self.limits.seconds)


Check: TypeAlias = Callable[[Visit], AsyncIterator[Finding | Phrase]]
