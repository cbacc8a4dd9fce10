"""Whether the directory has people, and has them in the pools that open tasks wait for."""

from collections.abc import AsyncIterator

from taskwarden.engine import survey
from taskwarden.inspection.setup.findings import Examination, Finding
from taskwarden.store import directory as stored_directory

POOLS_NAMED = 10

_IMPORT = "Run `taskwarden directory import --people FILE --departments FILE`, or set up [directory]."


async def directory(seen: Examination) -> AsyncIterator[Finding]:
    async with seen.database.pool.acquire() as connection:
        known = seen.directory = await stored_directory.read(connection)
        status = await stored_directory.status(connection)
    if status.failure and seen.site.settings.directory.has_source:
        remedy = "Mend its source, and run `taskwarden directory sync`."
        yield Finding("fault", f"The last sync failed. {status.failure}", remedy)
    if not known.people:
        yield Finding("warning", "The directory is empty, so no task can be given to anyone.", _IMPORT)
        return
    counts = {"people": len(known.people), "departments": len(known.departments), "pools": len(known.pools)}
    yield Finding("ok", "; ".join(f"{name}: {count:,}" for name, count in counts.items()).capitalize() + ".")
    if strangers := [person for person in seen.site.settings.administrators if person not in known.people]:
        text = f"These administrators are not in the directory, and so have no address: {', '.join(strangers)}."
        yield Finding("warning", text, "Add them to the people, or mend `administrators`.")


async def pools(seen: Examination) -> AsyncIterator[Finding]:
    awaited = await survey.awaited_pools(seen.database.pool, seen.layout)
    members = seen.directory.members
    lacking = {str(pool): count for pool, count in awaited.most_common() if not any(p.active for p in members(pool))}
    if lacking:
        named = [f"{pool} ({count:,})" for pool, count in list(lacking.items())[:POOLS_NAMED]]
        more = f", and {len(lacking) - POOLS_NAMED:,} more" if len(lacking) > POOLS_NAMED else ""
        text = f"Open tasks wait for pools in which the directory has nobody: {', '.join(named)}{more}."
        remedy = "Import people with those roles and departments. Until then such a task climbs, or stays waiting."
        yield Finding("warning", text, remedy, {"lacking": lacking})
    elif awaited:
        yield Finding("ok", f"Tasks that wait for a pool: {awaited.total():,}. Each of those pools has people.")
    else:
        yield Finding(
            "ok", "No open task waits for a pool. A route gives a task one, and so does the assignee #role#department."
        )
