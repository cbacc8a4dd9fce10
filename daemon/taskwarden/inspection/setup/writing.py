"""How changes reach the engine: listeners that SQL would skip, and the REST API."""

from collections.abc import AsyncIterator

from taskwarden.engine import definitions, survey
from taskwarden.inspection.setup.findings import Examination, Finding
from taskwarden.model.errors import TaskwardenError
from taskwarden.model.rest import TWO_WAYS_OUT
from taskwarden.runtime.startup import require_flowable_for_jumps

NAMED_AT_MOST = 5


async def assignments(seen: Examination) -> AsyncIterator[Finding]:
    pool, settings = seen.database.pool, seen.site.settings
    if not settings.engine.by_sql:
        yield Finding("ok", "Every change goes by REST, so all the engine's listeners run.")
        return
    models = {id_: found.model for id_, found in (await seen.definitions.in_use(pool)).items()}
    found = sorted(listened := definitions.with_listeners(models))
    if not found:
        yield Finding("ok", "No process model in use has an assignment listener, so changes go by SQL.")
        return
    more = [f"So do {len(found) - NAMED_AT_MOST:,} more."] if len(found) > NAMED_AT_MOST else []
    text = " ".join([*(f"{listened[definition]}." for definition in found[:NAMED_AT_MOST]), *more])
    facts = {"definitions": found}
    if settings.engine.write == "sql":
        yield Finding("warning", f'{text} With engine.write = "sql", our assignments skip it.', facts=facts)
    elif settings.engine.rest:
        yield Finding("ok", f"{text} Assignments there go by REST.", facts=facts)
    else:
        text += " SQL would skip it, so a live daemon assigns nothing there."
        yield Finding("warning" if settings.shadow else "fault", text, TWO_WAYS_OUT, facts)


async def rest(seen: Examination) -> AsyncIterator[Finding]:
    if (settings := seen.site.settings.engine.rest) is None:
        return
    from taskwarden.engine.rest import engine_api  # it brings an HTTP client

    api, task_id = engine_api(settings), None
    if "tasks" in seen.known:
        async with seen.database.pool.acquire() as connection:
            task_id = next(iter((await survey.open_tasks(connection, seen.layout, 1))[1]), None)
    try:
        await api.check(task_id)
    except TaskwardenError as error:
        remedy = "Make the engine reachable, or mend [engine.rest]. Its url must lead to the engine of this database."
        yield Finding("fault", f"engine.rest: {error}", remedy)
    else:
        knows = ", and knows a task of this database" if task_id else ""
        yield Finding("ok", f"engine.rest: the API answers{knows}.", facts={"task": task_id})
    finally:
        await api.close()
    if "layout" in seen.known:
        require_flowable_for_jumps(seen.site, seen.layout)
