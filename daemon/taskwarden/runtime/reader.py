"""Reads a batch's snapshot in a few set-based statements, locking nothing."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import structlog
from msgspec.structs import replace

from taskwarden.database import Connection, Database
from taskwarden.engine.definitions import Definitions, with_listeners
from taskwarden.engine.layout import Layout, checksum, missing_grants, probe_again
from taskwarden.engine.links import add_candidates
from taskwarden.engine.tasks import TaskReader
from taskwarden.engine.trails import TrailReader
from taskwarden.engine.variables import read_variables
from taskwarden.model.brake import PAUSED
from taskwarden.model.causes import Look, TimerFired
from taskwarden.model.decisions import Arrival, Snapshot, TurnKey
from taskwarden.model.errors import TaskwardenError
from taskwarden.model.intents import Json
from taskwarden.model.people import Directory
from taskwarden.model.queues import heads_wanted
from taskwarden.model.rest import TWO_WAYS_OUT
from taskwarden.model.tasks import FIRST_REVISION, Task
from taskwarden.model.watches import Watch
from taskwarden.model.workloads import Workload, Workloads
from taskwarden.runtime.placeholders import recover_placeholders
from taskwarden.runtime.snapshot_cases import SnapshotCases
from taskwarden.runtime.zone_guard import ZoneGuard
from taskwarden.site import Site
from taskwarden.store import brake, directory, outbox_errands, turns, watches, workloads
from taskwarden.store import site as site_row
from taskwarden.store.site import SiteRow

GIVEN_PER_SERIAL = 2**20  # more than a batch can give out

log = structlog.get_logger()


class Reader:
    """Keeps the directory and the turns between batches. One read at a time."""

    def __init__(
        self,
        site: Site,
        database: Database,
        layout: Layout,
        live_since: Mapping[str, datetime],
        guard: ZoneGuard,
        *,
        measuring: bool,
    ) -> None:
        """Only a measuring reader shows new tasks to the guard, which may write what it learns."""
        self._guard = guard
        self._measuring = measuring
        self._site = site
        self._database = database
        self._layout = layout
        self._live_since = live_since
        self._shadow = site.settings.shadow
        self._tasks = TaskReader(layout)
        self._cases = SnapshotCases(site, layout, Definitions(layout))
        self._trails: TrailReader | None = None
        self._listened: set[str] = set()
        self._layout_checksum: int | None = None
        self.forget()

    def forget(self) -> None:
        """After an outage the database may be another one, which is behind the first."""
        self._directory, self._directory_version = Directory(), -1
        self._turns: dict[TurnKey, Json] = {}
        self._most_turns = 2 * turns.OF_CANDIDATES_KEPT
        self._workloads: dict[str, Workload] = {}
        self._serial = -1

    def doubt_layout(self) -> None:
        """A column that was dropped shows only as an error."""
        self._layout_checksum = None

    async def read(
        self, arrivals: Sequence[Arrival], troubles: Mapping[str, Exception | None]
    ) -> tuple[SiteRow, Snapshot]:
        row, snapshot = await self._read(arrivals, troubles)
        if self._measuring and await self._guard.examine(row, snapshot, arrivals):
            row, snapshot = await self._read(arrivals, troubles)
        if not self._guard.trusts(row):
            _hold_deadlines(snapshot)
        return row, snapshot

    async def _read(
        self, arrivals: Sequence[Arrival], troubles: Mapping[str, Exception | None]
    ) -> tuple[SiteRow, Snapshot]:
        clock = self._site.clock
        async with self._database.snapshot() as connection:
            row = await site_row.read(connection, checksum(self._layout))
            if self._measuring and (self._layout_checksum is None or row.engine_checksum != self._layout_checksum):
                await self._follow_layout(connection)
                self._layout_checksum = row.engine_checksum
            on_time = clock.agrees_with(row.now)
            now = clock.now() if on_time else row.now
            await self._catch_up(connection, row)
            snapshot = Snapshot(
                now, self._directory, self._live_since, on_time, turns=self._turns.copy(), troubles=troubles
            )
            snapshot.workloads = Workloads(self._workloads, (row.serial + 1) * GIVEN_PER_SERIAL)
            if self._measuring and not self._shadow:
                snapshot.paused, taken = await brake.read(connection, now)
                snapshot.may_take = self._site.settings.brake.takings_per_hour - taken
            await self._fill(connection, snapshot, arrivals)
        return row, snapshot

    async def _follow_layout(self, connection: Connection) -> None:
        engine = self._site.settings.engine
        try:
            changed = await probe_again(connection, self._layout, engine.schema_name)
        except TaskwardenError as error:  # as in the middle of a restore, which is no task's fault
            raise ConnectionError(str(error)) from None
        if changed:
            self._trails = None
            lacking = await missing_grants(connection, self._layout, writing=engine.by_sql and not self._shadow)
            (log.error if lacking else log.info)("engine_tables_changed", grants_needed=lacking)

    async def _catch_up(self, connection: Connection, row: SiteRow) -> None:
        if row.directory_version != self._directory_version:
            self._directory, self._directory_version = await directory.read(connection), row.directory_version
        if len(self._turns) > self._most_turns:  # the sweep has forgotten many of them by now
            self._turns = await turns.read(connection, self._shadow, -1)
            self._most_turns = len(self._turns) + turns.OF_CANDIDATES_KEPT
        if row.serial != self._serial:
            self._turns |= await turns.read(connection, self._shadow, self._serial)
            if self._site.needs_workloads:
                self._workloads |= await workloads.read(connection, self._shadow, self._serial)
            self._serial = row.serial

    async def _fill(self, connection: Connection, snapshot: Snapshot, arrivals: Sequence[Arrival]) -> None:
        ids = {arrival.cause.task_id for arrival in arrivals}
        if "" in ids:
            ids.remove("")
            timers = [arrival.cause for arrival in arrivals if isinstance(arrival.cause, TimerFired)]
            executions = {timer.execution_id for timer in timers if timer.execution_id and not timer.task_id}
            snapshot.under = await self._tasks.under(connection, executions)
            ids.update(*snapshot.under.values())
        await self._read_tasks(connection, snapshot, ids)
        if self._site.needs_queues and (wanted := heads_wanted(snapshot, ids)):
            if heads := set(await workloads.queue_heads(connection, self._shadow, wanted)) - ids:
                snapshot.queue_heads = sorted(heads)
                await self._read_tasks(connection, snapshot, heads)
            ids |= heads
        if self._shadow:
            trails = await self._trail_reader(connection)
            snapshot.placeholders = await recover_placeholders(connection, trails, snapshot, arrivals)
        if asking := [watch.task_id for watch in snapshot.watches.values() if watch.memo.errand]:
            snapshot.answers = await outbox_errands.answers(connection, asking)
        announced = set()
        if gone := ids - snapshot.tasks.keys() - snapshot.outside - snapshot.troubles.keys():
            snapshot.endings = await self._tasks.endings(connection, gone)
            announced = {a.cause.task_id for a in arrivals if isinstance(a.cause, Look) and a.cause.farewell}
        await self._cases.fill(connection, snapshot, announced)
        if self._site.settings.engine.write == "auto":
            self._find_listeners(snapshot)
        if with_variables := self._needing_variables(snapshot, arrivals):
            for task_id, variables in (await read_variables(connection, self._layout, with_variables)).items():
                snapshot.tasks[task_id] = replace(snapshot.tasks[task_id], variables=variables)
        if in_doubt := self._needing_trails(snapshot):
            snapshot.trails = dict(await (await self._trail_reader(connection)).read(connection, in_doubt))

    async def _trail_reader(self, connection: Connection) -> TrailReader:
        self._trails = self._trails or await TrailReader.of(connection, self._layout)
        return self._trails

    def _find_listeners(self, snapshot: Snapshot) -> None:
        used = {task.definition_id for task in snapshot.tasks.values()}
        snapshot.listened = with_listeners({definition: snapshot.models[definition] for definition in used})
        if self._measuring and self._site.settings.engine.rest is None:
            for definition in snapshot.listened.keys() - self._listened:
                log.error("listener_needs_rest", cause=f"{snapshot.listened[definition]}. {TWO_WAYS_OUT}")
                self._listened.add(definition)

    def _needing_variables(self, snapshot: Snapshot, arrivals: Sequence[Arrival]) -> list[Task]:
        """Also those that may be escalated now, if variables say who gets the later steps."""
        if self._site.needs_variables:
            return list(snapshot.tasks.values())
        naming = {definition for definition, model in snapshot.models.items() if model.names_people_by_variable}
        if not (naming and (dated := [t for t in snapshot.tasks.values() if t.definition_id in naming])):
            return []
        asked = {arrival.cause.task_id for arrival in arrivals if not isinstance(arrival.cause, Look)}
        asked.update(*snapshot.under.values())
        asked.update(id_ for id_, watch in snapshot.watches.items() if watch.wake_at and watch.wake_at <= snapshot.now)
        return [task for task in dated if task.id in asked or (task.due and task.due <= snapshot.now)]

    def _needing_trails(self, snapshot: Snapshot) -> list[str]:
        """The tasks that may have changed hands unseen: before our first look, or around their deadline."""
        tasks, seen = snapshot.tasks, snapshot.watches
        ids: list[str] = []
        if self._site.needs_groups:
            revised = (id_ for id_, task in tasks.items() if task.rev > FIRST_REVISION and task.holder)
            ids += (id_ for id_ in revised if _may_be_undecided(seen.get(id_)))
        for task_id, watch in seen.items():
            is_late = watch.deadline and watch.deadline <= snapshot.now and not (watch.counted or watch.held)
            if (
                is_late
                and (last := tasks.get(task_id) or snapshot.endings.get(task_id))
                and last.assignee != watch.assignee
            ):
                ids.append(task_id)
        return ids

    async def _read_tasks(self, connection: Connection, snapshot: Snapshot, ids: set[str]) -> None:
        snapshot.watches |= await watches.read(connection, self._shadow, ids)
        tasks, outside = await self._tasks.read(connection, ids - snapshot.troubles.keys())
        of_held = self._site.needs_groups
        if offered := [task.id for task in tasks.values() if not task.assignee or (of_held and task.holder)]:
            await add_candidates(connection, self._layout, tasks, offered)
        snapshot.tasks |= tasks
        snapshot.outside |= outside


def _may_be_undecided(watch: Watch | None) -> bool:
    """Whether the first look may have been put off, or may yet be taken back."""
    return watch is None or watch.state is None or watch.rules == PAUSED or watch.memo.errand is not None


def _hold_deadlines(snapshot: Snapshot) -> None:
    """Under a wrong zone nothing fires, and a task that has ended is counted neither as late nor as in time."""
    snapshot.may_fire = False
    for task_id in snapshot.watches.keys() - snapshot.tasks.keys() - snapshot.troubles.keys():
        snapshot.watches[task_id] = replace(snapshot.watches[task_id], deadline=None)
