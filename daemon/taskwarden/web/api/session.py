"""Signing a browser in and out."""

from fastapi import APIRouter, Request, Response
from msgspec import Struct

from taskwarden.model.access import Right
from taskwarden.model.errors import TaskwardenError
from taskwarden.store import brake
from taskwarden.web import passes
from taskwarden.web.access import COOKIE
from taskwarden.web.api.answers import answer, gives
from taskwarden.web.desk import AtDesk, Who

router = APIRouter(tags=["session"])


class Session(Struct, frozen=True):
    name: str
    may: Right
    signed_in_by: str
    shadow: bool
    timezone: str
    can_retry_jobs: bool
    paused: list[str]


@router.get("/session", openapi_extra=gives(Session))
async def session(desk: AtDesk, who: Who) -> Response:
    """Who is asking, what they may do here, and what `taskwarden pause` has stopped."""
    settings = desk.site.settings
    jobs = settings.engine.rest is not None and not settings.shadow
    paused = await brake.names(desk.database.pool, settings.shadow)
    return answer(
        Session(who.name, who.may, who.signed_in_by, settings.shadow, desk.site.zone.key, jobs, sorted(paused))
    )


@router.post("/session", status_code=204)
async def sign_in(desk: AtDesk, who: Who, request: Request) -> Response:
    """Trade a token for a cookie that lasts 12 hours."""
    if who.signed_in_by not in ("token", "link"):
        raise TaskwardenError("A session begins with a token, and cannot be prolonged.")
    session = passes.issue("session", who.name, desk.site.settings.http.by_name[who.name], desk.site.clock.now())
    # We speak plain HTTP, so only the browser knows whether a proxy speaks TLS to it.
    secure = request.headers.get("origin", "").startswith("https:")
    response = Response(status_code=204)
    response.set_cookie(COOKIE, session, httponly=True, samesite="lax", secure=secure)
    return response


@router.delete("/session", status_code=204)
async def sign_out() -> Response:
    response = Response(status_code=204)
    response.delete_cookie(COOKIE)
    return response
