"""Lists of tasks, the overdue list's export, and one task's explanation."""

import asyncio
from collections.abc import AsyncIterator
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse
from msgspec.structs import replace

from taskwarden.inspection.explain import Explanation, explain
from taskwarden.inspection.inspector import LARGEST_PAGE, PAGE, SECONDS, NotFound, Page
from taskwarden.inspection.supervision_list import supervision_csv
from taskwarden.inspection.tasks import Group, Grouping, TaskRow, Tasks, task_groups
from taskwarden.model.text import plain
from taskwarden.web.api.answers import Id, answer, gives
from taskwarden.web.desk import AtDesk, Spoken

router = APIRouter(tags=["tasks"])

MOST_HOURS = 1_000_000


async def _question(
    person: Id | None = None,
    pool: Id | None = None,
    department: Id | None = None,
    process: Id | None = None,
    step: Id | None = None,
    tenant: Id | None = None,
    case: Id | None = None,
    overdue: bool = False,
    late_hours: Annotated[int | None, Query(ge=0, le=MOST_HOURS)] = None,
) -> Tasks:
    return Tasks(
        person=person, pool=pool, department=department, process=process, step=step, tenant=tenant, case=case,
        overdue=overdue, late_by=None if late_hours is None else timedelta(hours=late_hours),
    )  # fmt: skip


Asked = Annotated[Tasks, Depends(_question)]


@router.get("/tasks", openapi_extra=gives(Page[TaskRow]))
async def tasks(desk: AtDesk, asked: Asked, after: str | None = None, limit: int = PAGE) -> Response:
    """Open tasks, the oldest first; with `overdue`, the most overdue. `after` comes from the page before."""
    return answer(await desk.inspector.page(asked, after, limit))


@router.get("/tasks/groups", openapi_extra=gives(list[Group]))
async def groups(desk: AtDesk, asked: Asked, by: Grouping) -> Response:
    """The same tasks, counted: the 1,000 largest groups."""
    return answer((await task_groups(desk.inspector, asked, by))[:LARGEST_PAGE])


@router.get("/overdue.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
async def export(desk: AtDesk, asked: Asked, language: Spoken) -> Response:
    """Every overdue task that fits the filters, for a spreadsheet."""
    chunks = supervision_csv(desk.inspector, replace(asked, overdue=True), language)
    first = await anext(chunks)  # until here, a failure can still be told by the status

    async def whole() -> AsyncIterator[bytes]:
        yield first
        async for chunk in chunks:
            yield chunk

    name = f"overdue-{desk.site.clock.now().astimezone(desk.site.zone):%Y-%m-%d}.csv"
    return StreamingResponse(whole(), 200, {"Content-Disposition": f'attachment; filename="{name}"'}, "text/csv")


@router.get("/tasks/{task_id:path}/explanation", openapi_extra=gives(Explanation))
async def explanation(desk: AtDesk, task_id: str, language: Spoken) -> Response:
    """What was decided and why, candidate by candidate, and what will happen next."""
    async with asyncio.timeout(SECONDS), desk.explaining:
        found = await explain(desk.site, desk.database, desk.layout, task_id, language)
    if found is None:
        raise NotFound(f"There is no task {plain(task_id)} in the engine, its history or Taskwarden's records.")
    return answer(found)
