"""Gathers what is known of a task. It only reads."""

from taskwarden.database import Database
from taskwarden.engine.history import HistoryReader, PastTask
from taskwarden.engine.layout import Layout
from taskwarden.inspection.explain import events, standing
from taskwarden.inspection.explain.explanation import Event, Explanation
from taskwarden.inspection.explain.sendings import sending
from taskwarden.model.causes import Look
from taskwarden.model.decisions import Arrival, Snapshot
from taskwarden.model.events import could_be_id
from taskwarden.model.notices import Language
from taskwarden.model.wording.voices import OfficeVoice
from taskwarden.runtime.foresight import foresee
from taskwarden.runtime.reader import Reader
from taskwarden.runtime.zone_guard import ZoneGuard
from taskwarden.site import Site
from taskwarden.store import brake, outbox, recollection
from taskwarden.store import site as site_row

RIVALS_FORESEEN = 200  # of the tasks ahead of it in a queue
_PARTICULARS = ("name", "process", "step", "case_id", "business_key", "assignee", "created", "due")


async def explain(
    site: Site, database: Database, layout: Layout, task_id: str, language: Language | None = None
) -> Explanation | None:
    """None if neither the engine nor our records know the task. The default language is that of notices."""
    if not could_be_id(task_id):
        return None
    pool, shadow = database.pool, site.settings.shadow
    ahead = await recollection.ahead_in_queue(pool, shadow, task_id)
    snapshot = await _read(site, database, layout, task_id, ahead[:RIVALS_FORESEEN])
    recorded = await recollection.of_task(pool, task_id)
    if task := snapshot.tasks.get(task_id):
        known: PastTask | None = PastTask(task)
    else:
        async with database.snapshot() as connection:
            known = (await HistoryReader(layout).read(connection, [task_id])).get(task_id)
    outside = task_id in snapshot.outside
    if not (known or recorded or outside):
        return None

    spoken: Language = language or site.section("notices").language
    voice, now, directory = OfficeVoice(snapshot.directory, site.zone, spoken), snapshot.now, snapshot.directory
    remarks = standing.of_task(known, now, voice) if known else [standing.of_stranger(outside, voice)]
    past = [events.decided(entry, at, in_shadow, directory, voice) for at, in_shadow, entry in recorded]
    future: list[Event] = []
    if task:
        remarks += standing.of_watch(site, snapshot, task, len(ahead), voice)
        remarks += standing.of_brake(await brake.names(pool, shadow), voice)
        future = await _future(site, snapshot, task_id, voice)
    elif known and known.ended:
        past.append(events.ending(known.ended, known.completed, voice))
    return Explanation(
        task_id=task_id,
        status="open" if task or outside else standing.how_it_ended(known),
        language=spoken,
        now=now,
        title=standing.title(task_id, known.task if known else None, voice),
        standing=remarks,
        past=[events.creation(known.task.created, voice), *past] if known else past,
        future=future,
        notices=[sending(row, voice) for row in await outbox.of_task(pool, task_id)],
        ended=known.ended if known else None,
        **{name: getattr(known.task, name) for name in _PARTICULARS if known},
    )


async def _read(site: Site, database: Database, layout: Layout, task_id: str, rivals: list[str]) -> Snapshot:
    live_since = await site_row.live_since(database.pool, site.settings.shadow)
    reader = Reader(site, database, layout, live_since, ZoneGuard(site, database), measuring=False)
    _, snapshot = await reader.read([Arrival(Look(id_), "explain") for id_ in (task_id, *rivals)], {})
    snapshot.queue_heads = [*rivals, *snapshot.queue_heads]
    return snapshot


async def _future(site: Site, snapshot: Snapshot, task_id: str, voice: OfficeVoice) -> list[Event]:
    decisions, goes_on = await foresee(site, snapshot, task_id)
    future: list[Event] = []
    for decision in decisions:
        entries = (entry for entry in decision.audit if entry.task_id == task_id)
        future += (events.decided(e, decision.now, site.settings.shadow, snapshot.directory, voice) for e in entries)
        if cause := decision.failures.get(task_id):
            future.append(events.failure(decision.now, cause, voice))
    return [*future, events.horizon(decisions[-1].now, voice)] if goes_on else future
