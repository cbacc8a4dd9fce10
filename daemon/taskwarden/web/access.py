"""The gate. It stands before every route, so that a new one cannot be left open by oversight.

Only GET and HEAD count as reading, so a new action cannot be left open to readers either.
"""

import hmac
from typing import Literal, NamedTuple

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from taskwarden.model.access import AccessSettings, Right
from taskwarden.model.clock import Clock
from taskwarden.web import passes
from taskwarden.web.pages import sign_in_page
from taskwarden.web.refusal import Refusal

OPEN_PATHS = {"/metrics", "/healthz", "/readyz"}
SESSION_PATH = "/api/session"
COOKIE = "taskwarden"
OWN_PAGE_HEADER = "X-Requested-With"  # another site's page can send it only with our leave, which we never give
LARGEST_API_BODY = 16 * 1024
LONGEST_USER = 255


class Visitor(NamedTuple):
    name: str
    may: Right
    signed_in_by: Literal["token", "link", "session", "proxy"]
    address: str


class Gate:
    def __init__(self, app: ASGIApp, settings: AccessSettings, clock: Clock) -> None:
        self._app = app
        self._tokens = settings.by_name
        self._proxy = settings.proxy
        self._clock = clock

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        respond = self._app
        if scope["path"] not in OPEN_PATHS:
            request = Request(scope)
            try:
                request.state.visitor = visitor = self._identify(request)
                _admit(visitor, request)
            except Refusal as refusal:
                respond = _turn_away(refusal, request)
        await respond(scope, receive, send)

    def _identify(self, request: Request) -> Visitor:
        if not (self._tokens or self._proxy):
            raise Refusal(403, "This path is served only when http.token, http.tokens or http.proxy is set.")
        address = request.client.host if request.client else ""
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (name := self._name_of(given.encode("latin-1").strip())):
            return Visitor(name, self._tokens[name].may, "token", address)
        if self._proxy and address and self._proxy.is_at(address) and (user := self._proxys_user(request)):
            if (right := self._proxy.right_of(user)) is None:
                raise Refusal(403, f"{user} is in neither http.proxy.may_read nor http.proxy.may_act.")
            return Visitor(user, right, "proxy", address)
        purpose: passes.Purpose = "session"
        if scheme.lower() == "link" and (request.method, request.scope["path"]) == ("POST", SESSION_PATH):
            purpose = "link"
        elif scheme.lower() != "bearer":  # a wrong token must not pass for the session beside it
            given = request.cookies.get(COOKIE, "")
        else:
            given = ""
        if name := passes.name_on(given, purpose, self._tokens, self._clock.now()):
            return Visitor(name, self._tokens[name].may, purpose, address)
        raise Refusal(401, "Send the header `Authorization: Bearer TOKEN`, with a token from the settings.")

    def _name_of(self, given: bytes) -> str | None:
        for name, entry in self._tokens.items():
            if hmac.compare_digest(given, entry.token.get_secret_value().encode()):
                return name
        return None

    def _proxys_user(self, request: Request) -> str | None:
        assert self._proxy
        users = request.headers.getlist(self._proxy.header)
        user = users[0].encode("latin-1").decode(errors="replace") if users else ""
        if len(users) > 1 or len(user) > LONGEST_USER or not user.isprintable():
            raise Refusal(403, f"The proxy must replace the header {self._proxy.header} with one user's name.")
        return user or None


def _admit(visitor: Visitor, request: Request) -> None:
    path, headers, reads = request.scope["path"], request.headers, request.method in ("GET", "HEAD")
    if visitor.signed_in_by in ("session", "proxy"):  # which a browser adds to a request from any site
        from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if (from_elsewhere and path != "/") or not (reads or OWN_PAGE_HEADER in headers):
            raise Refusal(403, f"Only the console may ask this; a program sends a token, or {OWN_PAGE_HEADER}.")
    if reads:
        return
    if visitor.may != "act" and path != SESSION_PATH:
        raise Refusal(403, f"{visitor.name} may only read.")
    too_long = "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LARGEST_API_BODY
    if too_long and path.startswith("/api/"):
        raise Refusal(413, "The body must have a Content-Length of 16 KiB at most.")


def _turn_away(refusal: Refusal, request: Request) -> Response:
    response: Response = JSONResponse({"detail": str(refusal)}, refusal.status)
    if refusal.status == 401:
        if request.scope["path"] == "/" and "text/html" in request.headers.get("accept", ""):
            response = sign_in_page()
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
