"""Takes a task back from someone who has left, or who is away for long."""

from collections.abc import Iterable
from datetime import timedelta
from operator import attrgetter

from msgspec.structs import replace

from taskwarden.plugin import Absence, Assign, Context, Reason


def return_if_stranded(ctx: Context, holder: str, long_absence: timedelta | None) -> None:
    if ctx.task.pool and (why := _stranded(ctx, holder, long_absence)):
        ctx.change(Assign(str(ctx.task.pool)), why)


def _stranded(ctx: Context, holder: str, long_absence: timedelta | None) -> Reason | None:
    person = ctx.directory.people.get(holder)
    if person is None or not person.active:
        return Reason("holder_left", {"holder": holder})
    if long_absence is None:
        return None
    for absence in _joined(ctx.directory.absences(holder)):
        if absence.ends and (absence.ends <= ctx.now or absence.ends - absence.starts < long_absence):
            continue
        # An absence with no end proves long only as it lasts.
        counts_from = absence.starts if absence.ends else absence.starts + long_absence
        if counts_from <= ctx.now:
            return Reason("holder_away", {"holder": holder})
        ctx.wake_at(counts_from)
    return None


def _joined(absences: Iterable[Absence]) -> list[Absence]:
    """Personnel systems often give one leave as a row for each day or week."""
    joined: list[Absence] = []
    for absence in sorted(absences, key=attrgetter("starts")):
        if not joined or (joined[-1].ends and joined[-1].ends < absence.starts):
            joined.append(absence)
        elif last_end := joined[-1].ends:
            joined[-1] = replace(joined[-1], ends=absence.ends and max(last_end, absence.ends))
    return joined
