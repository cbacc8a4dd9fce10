"""Writes a decision, all or nothing, if it is still valid and none of its tasks is busy or changed."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from taskwarden.database import Connection, Database, LockNotAvailable, Statement
from taskwarden.engine.changes import EngineWrite
from taskwarden.engine.layout import Layout
from taskwarden.model.decisions import Decision
from taskwarden.store import (
    audit,
    brake,
    breaches,
    dead_letters,
    outbox,
    outbox_errands,
    site,
    turns,
    watches,
    workloads,
)

WORTH_OVERLAPPING = 100  # changed tasks
_GO = "exists (select from go)"


class Stale(Exception):
    """Someone else has written since the snapshot, or is writing."""


class Conflict(Exception):
    def __init__(self, task_ids: Collection[str]) -> None:
        self.task_ids = task_ids


class Stamps(NamedTuple):
    base: int  # the site's stamp that a batch was decided on
    new: int  # the one that it leaves, which is `base` if it writes nothing
    before: int | None = None  # set if the write that leaves `base` is still under way: the stamp before that


class Writer:
    def __init__(self, database: Database, layout: Layout, shadow: bool) -> None:
        self._database = database
        self._layout = layout
        self._shadow = shadow

    def can_overlap(self, earlier: Decision, later: Decision) -> bool:
        """Neither may wait for a round trip, and `later` will not see the rows of `earlier`."""
        if self._database.behind_pooler or earlier.sql or later.sql:
            return False
        return min(len(earlier.changes), len(later.changes)) >= WORTH_OVERLAPPING and _are_apart(earlier, later)

    async def write(self, decision: Decision, watched: Collection[str], stamps: Stamps) -> bool:
        """Returns whether other tasks were woken."""
        statement, result = self._compose(decision, watched, stamps)
        text, arguments = statement.text(result), statement.arguments
        async with self._database.keyed(transaction=bool(decision.sql)) as connection:
            if decision.sql:
                rows = await self._after_site_sql(connection, decision, stamps.base, text, arguments)
            else:
                try:
                    rows = await connection.fetch(text, *arguments)
                except LockNotAvailable:
                    if stamps.before is None:
                        raise
                    raise Stale from None
            [(valid, conflicts, woke)] = rows
            if conflicts:
                raise Conflict(conflicts)
            if not valid:
                raise Stale
        return bool(woke)

    def _begin(self, statement: Statement, decision: Decision, stamps: Stamps) -> str:
        """Add the site's lock and the engine's part. Returns the condition that the snapshot is still valid."""
        if not decision.changes:
            statement.step("conflict", "select null::text as id where false")
            return site.lock(statement, stamps.base)
        engine = EngineWrite(statement, self._layout, decision.changes, decision.now)
        if stamps.before is None:
            valid = site.lock(statement, stamps.base)
            gate = f"{valid} and {site.announce(statement, stamps.new, [stamps.base])}"
        else:
            gate = site.announce(statement, stamps.new, [stamps.before, stamps.base])
        statement.step("conflict", engine.lock(gate))
        clear = f"{gate} and not exists (select from conflict)"
        written = engine.write(clear)
        return valid if stamps.before is None else site.follow(statement, f"{clear} and {written}", stamps.base)

    def _compose(self, decision: Decision, watched: Collection[str], stamps: Stamps) -> tuple[Statement, str]:
        statement = Statement()
        valid = self._begin(statement, decision, stamps)
        # `go` selects both, because PostgreSQL refuses a parameter that no step uses.
        shadow, now = statement.value(self._shadow, "bool"), statement.value(decision.now, "timestamptz")
        statement.step("go", f"select {shadow}, {now} where {valid} and not exists (select from conflict)")
        site.restamp(statement, _GO, stamps.new)
        watches.write(statement, _GO, shadow, decision.watches, watched)
        if decision.turns:
            turns.write(statement, _GO, shadow, site.NEXT_SERIAL, decision.turns)
        if decision.workloads:
            workloads.add(statement, _GO, shadow, site.NEXT_SERIAL, decision.workloads)
        if decision.places:
            workloads.requeue(statement, _GO, shadow, decision.places)
        if decision.taken and not self._shadow:
            brake.count_taken(statement, _GO, now, decision.taken)
        if decision.tripped:
            brake.trip(statement, _GO, now)
        if decision.records:
            watches.write_records(statement, _GO, shadow, decision.records)
        if decision.audit:
            audit.write(statement, _GO, shadow, site.NEXT_SERIAL, now, decision.audit)
        if decision.breaches:
            breaches.write(statement, _GO, shadow, now, decision.breaches)
        if decision.outcomes:
            audit.write_outcomes(statement, _GO, shadow, decision.outcomes)
        if decision.deliveries:
            outbox.write(statement, _GO, decision.deliveries)
        if decision.settled:
            outbox_errands.settle(statement, _GO, now, decision.settled)
        if decision.letters:
            dead_letters.write(statement, _GO, now, decision.letters.values())
        if decision.cleared_letters:
            dead_letters.clear(statement, _GO, decision.cleared_letters)
        to_wake = [watches.waiting_in(statement, shadow, decision.stirred_cases)] if decision.stirred_cases else []
        if decision.spare_room:
            to_wake.append(workloads.queued_with_room(statement, shadow, decision.spare_room))
        woke = watches.wake(statement, _GO, shadow, to_wake, decision.watches, now) if to_wake else "false"
        return statement, f"select {valid}, array(select id from conflict), {woke}"

    async def _after_site_sql(
        self, connection: Connection, decision: Decision, base: int, write: str, arguments: Sequence[Any]
    ) -> list[Any]:
        """The site's SQL runs after our own lock and before the engine's, so that no engine row is held meanwhile."""
        # Between preparing a statement and running it PostgreSQL does not count a transaction as idle, and would
        # never end that of a frozen replica. So all are prepared before anything is locked.
        name = "" if self._database.behind_pooler else None
        texts = {write, *(sql.text for sql in decision.sql)}
        prepared = {text: await connection.prepare(text, name=name) for text in texts}
        lock = Statement()
        valid = site.lock(lock, base)
        if not await connection.fetchval(lock.text(f"select {valid}"), *lock.arguments):
            raise Stale
        for sql in decision.sql:
            await prepared[sql.text].fetch(*sql.arguments)
        return await prepared[write].fetch(*arguments)


def _are_apart(earlier: Decision, later: Decision) -> bool:
    changed_cases = {change.after.case_id for change in earlier.changes}
    waiting_cases = (watch.case_id for watch in earlier.watches.values() if watch and watch.waiting)
    return (
        earlier.watches.keys().isdisjoint(later.watches)
        and changed_cases.isdisjoint(change.after.case_id for change in later.changes)
        and later.stirred_cases.isdisjoint(waiting_cases)
        and not (earlier.places and later.spare_room)
    )
