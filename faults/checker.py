"""Holds a run to the six guarantees. It imports nothing of the daemon, and works out the right answers by itself."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from faults import office
from faults.evidence import Entry, Evidence, Version

DEADLINE = timedelta(seconds=office.DEADLINE_SECONDS)
LONGEST_HOLD_UP = 3.0  # seconds, of a user by us
LONGEST_WAIT = 1.0  # ours for a user: lock_timeout is 10 ms, but a busy machine may be slow to act on it
LONGEST_TRANSACTION = 10.0

Breaches = Iterator[str]


def nothing_is_lost(run: Evidence) -> Breaches:
    """The run has had time to settle, so all that was due must have happened."""
    for task, versions in run.versions.items():
        last, steps = versions[-1], _steps(run.entries[task])
        if not last.ended and last.assignee.startswith("#"):
            yield f"{task} still waits for {last.assignee}"
        elif not last.ended and last.created + DEADLINE < run.now and not steps["due"]:
            yield f"{task} is overdue, and was never escalated"
        if steps["due"] and not steps["50%"]:
            yield f"{task} was escalated with no reminder"
        if last.ended and last.due and task not in run.outcomes:
            yield f"the deadline of {task} has no outcome"
    for (task, kind, person), count in (_notices_owed(run) - _notices_received(run)).items():
        if not (kind == "reminder" and task in run.dropped):
            yield f"{person} lacks {count} notice {kind!r} of {task}"
    if run.unsent:
        yield f"{run.unsent} notices are still in the outbox"
    for cause in run.dead_letters:  # on show, but nothing in these runs deserves one
        yield f"a dead letter: {cause}"


def nothing_happens_twice(run: Evidence) -> Breaches:
    for task, entries in run.entries.items():
        acts = _steps(entries) + Counter(e.action for e in entries if e.action == "set_due" or _allocates(e))
        acts["outcome"] = run.outcomes.get(task, 0)
        yield from (f"{task} has had {act!r} {count} times" for act, count in acts.items() if count > 1)
    yield from _turns_out_of_order(run)
    for notice_id, count in Counter(notice.id for notice in set(run.notices)).items():
        if count > 1:
            yield f"{count} different notices have the id {notice_id}"
    owed = _notices_owed(run)
    for task, kind, person in _notices_received(run) - owed:
        if (task, kind, person) in owed:
            yield f"{person} got the notice {kind!r} of {task} under a second id"


def four_eyes(run: Evidence) -> Breaches:
    for before, ours in _our_changes(run):
        if ours.assignee == before.assignee:
            continue
        if ours.assignee == run.starters[ours.case]:
            yield f"{ours.task} went to {ours.assignee}, who started its case"
        for other in run.cases[ours.case]:
            known = [v for v in run.versions[other] if v.committed <= ours.committed]
            if other != ours.task and known and ours.assignee in (known[-1].assignee, known[-1].owner):
                yield f"{ours.task} went to {ours.assignee}, who had {other} of the same case"


def a_persons_act_wins(run: Evidence) -> Breaches:
    for before, ours in _our_changes(run):
        moves = _entries_of(run, ours, "assign")
        if moves and moves[0].was != before.assignee:
            yield f"{ours.task} was taken from {before.assignee}, as if {moves[0].was} had it"
        elif moves and before.delegated:
            yield f"{ours.task} was taken from its delegate"
        elif moves and not before.assignee.startswith("#") and ours.committed < before.created + DEADLINE:
            yield f"{ours.task} was taken from {before.assignee} before it was due"
        if ours.rev != before.rev + 1:
            yield f"{ours.task} went from revision {before.rev} to {ours.rev}, so an act in flight would not fail"
        if (ours.owner, ours.delegated, ours.ended) != (before.owner, before.delegated, False):
            yield f"the delegation or the end of {ours.task} was ours"
        if (ours.assignee, ours.due) == (before.assignee, before.due):
            yield f"{ours.task} was written without need"


def the_engine_comes_first(run: Evidence) -> Breaches:
    waits = run.waits
    if waits.user_for_us > LONGEST_HOLD_UP:
        yield f"a user of the engine waited {waits.user_for_us:.1f} s for us"
    if waits.us_for_user > LONGEST_WAIT:
        yield f"we waited {waits.us_for_user:.1f} s for a user of the engine"
    if waits.transaction > LONGEST_TRANSACTION:
        yield f"a transaction of ours was open for {waits.transaction:.1f} s, at: {waits.transaction_sql}"
    if run.deadlocks:
        yield f"PostgreSQL broke {run.deadlocks} deadlocks"
    yield from (f"the engine's schema has changed: {part}" for part in run.schema_changes)


def every_change_has_a_reason(run: Evidence) -> Breaches:
    written = set()
    for before, ours in _our_changes(run):
        written.add((ours.task, ours.transaction))
        moves, dates = _entries_of(run, ours, "assign"), _entries_of(run, ours, "set_due")
        if ours.assignee != (moves[-1].became if moves else before.assignee):
            yield f"{ours.task} went to {ours.assignee} with no reason in that commit"
        if ours.due != (datetime.fromisoformat(str(dates[-1].became)) if dates else before.due):
            yield f"{ours.task} got a due date with no reason in that commit"
        if dates and ours.due != ours.created + DEADLINE:
            yield f"{ours.task} is due at {ours.due}, which is not what the policy says"
    for entry in run.audit:
        if entry.action in ("assign", "set_due") and (entry.task, entry.transaction) not in written:
            yield f"the audit has {entry.action!r} for {entry.task}, which that commit did not do"
        if _allocates(entry):
            case = run.versions[entry.task][0].case
            others = (v for task in run.cases[case] if task != entry.task for v in run.versions[task])
            involved = {run.starters[case], *(version.assignee for version in others)}
            involved |= {e.became or "" for task in run.cases[case] if task != entry.task for e in run.entries[task]}
            for person in _passed_over(entry) - involved:
                yield f"{person} was passed over for {entry.task}, and has no part in its case"
    for task, kind, recipient in _notices_received(run).keys() - _notices_owed(run).keys():
        if kind not in ("overdue", "unassignable") or not any(e.action == "stay" for e in run.entries[task]):
            yield f"{recipient} got a notice {kind!r} of {task}, for which the audit has no reason"


GUARANTEES: dict[str, Callable[[Evidence], Breaches]] = {
    "Nothing is lost": nothing_is_lost,
    "Nothing happens twice": nothing_happens_twice,
    "Four eyes, on every path": four_eyes,
    "A person's act wins": a_persons_act_wins,
    "The engine comes first": the_engine_comes_first,
    "Every change has a reason": every_change_has_a_reason,
}


def check(run: Evidence) -> dict[str, list[str]]:
    return {name: list(breaches(run)) for name, breaches in GUARANTEES.items()}


def _turns_out_of_order(run: Evidence) -> Breaches:
    """Replays each pool's round robin: a turn that was spent twice, or lost, breaks the ring."""
    rings = {office.pool_of(department): sorted(clerks) for department, clerks in office.CLERKS.items()}
    next_up: dict[str, int] = defaultdict(int)
    for entry in filter(_allocates, run.audit):
        pool = str(entry.was)
        ring, start = rings[pool], next_up[pool]
        expected = next((p for p in ring[start:] + ring[:start] if p not in _passed_over(entry)), None)
        if entry.became != expected:
            yield f"{entry.task} went to {entry.became}, but it was the turn of {expected}"
        if entry.became in ring:
            next_up[pool] = ring.index(entry.became) + 1


def _notices_owed(run: Evidence) -> Counter[tuple[str, str, str | None]]:
    owed: Counter[tuple[str, str, str | None]] = Counter()
    for entry in run.audit:
        if _allocates(entry):
            moves = [e for e in run.entries[entry.task] if (e.transaction, e.action) == (entry.transaction, "assign")]
            if entry == moves[-1]:  # else it was overdue already, and they hear only of its escalation
                owed[entry.task, "assigned", entry.became] += 1
        elif entry.action == "assign":
            owed.update((entry.task, "escalated", p) for p in (entry.was, entry.became) if p and p[0] != "#")
        elif entry.action == "remind":
            owed.update((entry.task, "reminder", person) for person in entry.reason["facts"]["told"])
        elif entry.action == "breach" and entry.reason["facts"]["administrators"] and entry.task not in run.gathering:
            owed[entry.task, "breach", None] += 1
    return owed


def _notices_received(run: Evidence) -> Counter[tuple[str, str, str | None]]:
    return Counter((notice.task, notice.kind, notice.recipient) for notice in set(run.notices))


def _our_changes(run: Evidence) -> Iterator[tuple[Version, Version]]:
    return (pair for versions in run.versions.values() for pair in pairwise(versions) if pair[1].ours)


def _entries_of(run: Evidence, version: Version, action: str) -> list[Entry]:
    return [e for e in run.entries[version.task] if (e.transaction, e.action) == (version.transaction, action)]


def _allocates(entry: Entry) -> bool:
    return (entry.handler, entry.action) == ("allocate", "assign")


def _passed_over(entry: Entry) -> set[str]:
    return {person for person, *_ in entry.reason["facts"].get("passed_over", ())}


def _steps(entries: list[Entry]) -> Counter[str]:
    """How often each step of the ladder has fired, by its `at`."""
    return Counter(at for entry in entries if (at := entry.reason.get("facts", {}).get("at")))
