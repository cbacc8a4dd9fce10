"""Taskwarden's own work that is stuck."""

from collections.abc import AsyncIterator

from taskwarden.inspection.doctor.findings import Finding, Visit, found, tally_of
from taskwarden.model.brake import ALL, NOTIFY
from taskwarden.runtime.zone_guard import measured
from taskwarden.store import brake, directory, troubles
from taskwarden.store import site as site_row


async def work(visit: Visit) -> AsyncIterator[Finding]:
    async with visit.view() as view:
        if not view.migrated:
            return
        connection, long_ago = view.connection, view.now - visit.limits.patience
        for tally in await troubles.dead_letters(connection, view.shadow):
            yield found("dead_letters", "letter", tally, kind=tally.key, error=tally.detail)
        paused = await brake.names(connection, view.shadow)
        if paused:
            yield found("paused", "site", tally_of(sorted(paused)), names=sorted(paused))
        sending = paused.isdisjoint((ALL, NOTIFY)) and not view.shadow
        for tally in await troubles.stuck_deliveries(connection, long_ago) if sending else ():
            yield found("outbox_stuck", "task", tally, channel=tally.key, error=tally.detail)
        for tally in await troubles.held_deadlines(connection, view.shadow):
            yield found("deadline_held", "task", tally)
        for tally in await troubles.provisional_deadlines(connection, view.shadow):
            yield found("deadline_provisional", "task", tally)
        for tally in await troubles.failing_conditions(connection, view.shadow):
            yield found("condition_failed", "task", tally, when=tally.key, error=tally.detail)
        for tally in await troubles.locked_tasks(connection, view.shadow, long_ago, view.now):
            yield found("task_locked", "task", tally)
        offsets = measured(await site_row.read(connection))
        if offsets and not offsets.fit(view.site.zone):
            yield found("timezone_wrong", "task", tally_of(list(offsets.task_ids)), zone=view.site.zone.key)
        else:
            for tally in await troubles.late_timers(connection, view.shadow, long_ago):
                yield found("daemon_behind", "task", tally)
        if view.site.settings.directory.has_source and (failure := (await directory.status(connection)).failure):
            yield found("directory_failing", "site", tally_of(["directory"]), error=failure)
