"""How the site is doing: its counts, its timeout ratio over time, and who holds most."""

from datetime import UTC, datetime, timedelta
from typing import Literal, TypeAlias

from msgspec import Struct

from taskwarden.engine.jobs import JobSearch
from taskwarden.inspection.inspector import Inspector, View
from taskwarden.inspection.tasks import Group, Tasks, task_groups
from taskwarden.model.people import pool_named
from taskwarden.store import dead_letters, surveys

Window: TypeAlias = Literal["minutes", "day", "month"]

_PERIODS: dict[Window, tuple[int, timedelta]] = {
    "minutes": (15, timedelta(minutes=1)),
    "day": (24, timedelta(hours=1)),
    "month": (30, timedelta(days=1)),
}
BUSIEST = 12


class Period(Struct, frozen=True):
    starts: datetime
    timeouts: int
    met: int


class Overview(Struct, frozen=True):
    at: datetime
    open: int
    overdue: int
    waiting: int  # for a pool
    dead_letters: int  # our own
    dead_jobs: int
    busiest: list[Group]
    holders: int
    span: Window
    periods: list[Period]


async def overview(inspector: Inspector, span: Window | None = None) -> Overview:
    """Without a span: the shortest that covers every deadline so far."""
    groups = await task_groups(inspector, Tasks(), "holder")
    holders = [group for group in groups if group.key and not pool_named(group.key)]
    async with inspector.view() as view:
        span = span or _covering(await surveys.first_outcome(view.connection, view.shadow), view)
        starts = _starts(span, view)
        counts = await surveys.outcomes_by_period(view.connection, view.shadow, starts, _PERIODS[span][1])
        letters = await dead_letters.count_by_kind(view.connection, view.shadow)
        dead_jobs = await JobSearch(view.layout, "dead").count(view.connection)
    return Overview(
        at=view.now,
        open=sum(group.tasks for group in groups),
        overdue=sum(group.overdue for group in groups),
        waiting=sum(group.tasks for group in groups if pool_named(group.key)),
        dead_letters=sum(letters.values()),
        dead_jobs=dead_jobs,
        busiest=holders[:BUSIEST],
        holders=len(holders),
        span=span,
        periods=[Period(start, *counts.get(start, (0, 0))) for start in starts],
    )


def _covering(first: datetime | None, view: View) -> Window:
    return next((span for span in _PERIODS if first is None or _starts(span, view)[0] <= first), "month")


def _starts(span: Window, view: View) -> list[datetime]:
    """On the office's own clock, where a day may have 23 hours."""
    count, length = _PERIODS[span]
    now = view.now.astimezone(view.site.zone)
    last = now - (now - now.replace(hour=0, minute=0, second=0, microsecond=0)) % length
    if span != "month":
        last = last.replace(fold=now.fold).astimezone(UTC)
    return [(last - length * back).astimezone(UTC) for back in reversed(range(count))]
