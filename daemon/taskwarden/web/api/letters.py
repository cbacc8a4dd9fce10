"""Our own dead letters, and the engine's jobs. A letter's bytes and a stack trace may quote a variable's value."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Response
from msgspec import Struct

from taskwarden.inspection.inspector import LARGEST_PAGE, PAGE, NotFound, Page
from taskwarden.inspection.job_actions import act_on_jobs, dead_jobs, rest_settings
from taskwarden.inspection.jobs import Job, JobDetail, Jobs, JobState, job_detail
from taskwarden.model.errors import TaskwardenError
from taskwarden.runtime import revival
from taskwarden.store.dead_letters import Letter, LetterRow, page
from taskwarden.web.api.answers import Id, Problem, answer, gives
from taskwarden.web.api.orders import ORDER_SECONDS
from taskwarden.web.desk import AtDesk, Desk, Who

router = APIRouter(tags=["dead letters and jobs"])

SHOWN_BYTES = 16 * 1024


class Content(Struct, frozen=True):
    size: int
    text: str | None  # its beginning; None for those who only read


class Retried(Struct, frozen=True):
    error: str | None  # why it failed again


@router.get("/dead-letters", openapi_extra=gives(Page[LetterRow]))
async def dead_letters(
    desk: AtDesk, after: Id | None = None, limit: Annotated[int, Query(ge=1, le=LARGEST_PAGE)] = PAGE
) -> Response:
    """Work that Taskwarden gave up on."""
    async with desk.inspector.view() as view:
        rows = await page(view.connection, view.shadow, after, limit + 1)
    return answer(Page(rows[:limit], rows[limit - 1].id if len(rows) > limit else None))


@router.get("/dead-letters/{letter_id:path}/content", openapi_extra=gives(Content))
async def content(desk: AtDesk, who: Who, letter_id: Id) -> Response:
    body = (await _letter(desk, letter_id))["body"]
    return answer(Content(len(body), body[:SHOWN_BYTES].decode(errors="replace") if who.may == "act" else None))


@router.post("/dead-letters/{letter_id:path}/retry", openapi_extra=gives(Retried))
async def retry_letter(desk: AtDesk, who: Who, letter_id: Id) -> Response:
    """A notice or call is put back into the outbox; anything else is tried at once."""
    letter = await _letter(desk, letter_id)
    async with desk.audited(who, "retry_letter", letter_id) as ending:
        try:
            async with asyncio.timeout(ORDER_SECONDS):
                error = await revival.retry(desk.daemon.worker, letter)
        except TimeoutError:
            ending.outcome = "unconfirmed"
            return answer(Problem("The retry is not yet committed, and may still succeed."), 504)
        ending.outcome = "failed" if error else "done"
    desk.daemon.outbox.wake()
    return answer(Retried(error))


@router.get("/jobs", openapi_extra=gives(Page[Job]))
async def jobs(
    desk: AtDesk,
    state: JobState | None = None,
    process: Id | None = None,
    case: Id | None = None,
    after: str | None = None,
    limit: int = PAGE,
) -> Response:
    """The engine's jobs and timers, by due date. Its dead letters have the state `dead`."""
    return answer(await desk.inspector.page(Jobs(state=state, process=process, case=case), after, limit))


@router.get("/jobs/{job_id}", openapi_extra=gives(JobDetail))
async def job(desk: AtDesk, who: Who, job_id: Id) -> Response:
    """Those who only read get no stack trace."""
    detail = await job_detail(desk.inspector, job_id)
    return answer(detail if who.may == "act" else JobDetail(detail.job, None))


@router.post("/jobs/{job_id}/retry", openapi_extra=gives(Retried))
async def retry_job(desk: AtDesk, who: Who, job_id: Id) -> Response:
    """Have the engine run a dead-letter job again, through its REST API."""
    async with desk.audited(who, "retry_job", job_id) as ending:
        rest_settings(desk.site)
        found = await dead_jobs(desk.inspector, [job_id])
        [result] = [result async for result in act_on_jobs(desk.inspector, "retry", found, who.name)]
        ending.outcome = "failed" if result.error else "done"
    return answer(Retried(result.error))


async def _letter(desk: Desk, letter_id: str) -> Letter:
    try:
        return await revival.find(desk.database.pool, letter_id, desk.site.settings.shadow)
    except TaskwardenError as error:
        raise NotFound(str(error)) from None
