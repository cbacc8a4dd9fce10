"""The daemon's HTTP routes."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import ClientDisconnect

from taskwarden.runtime.daemon import Daemon
from taskwarden.web.access import Gate
from taskwarden.web.api import add_api
from taskwarden.web.api.answers import gives
from taskwarden.web.api.orders import OrderResult, escalate
from taskwarden.web.desk import Desk
from taskwarden.web.events import Receiver
from taskwarden.web.pages import BrowserRules, add_console
from taskwarden.web.refusal import Refusal

_OPEN: dict[str, list[object]] = {"security": []}


def build_app(desk: Desk) -> FastAPI:
    daemon = desk.daemon
    # FastAPI's two pages of documentation load from a CDN.
    app = FastAPI(title="Taskwarden", version=version("taskwarden"), docs_url=None, redoc_url=None)
    app.state.desk = desk
    app.add_middleware(Gate, settings=desk.site.settings.http, clock=desk.site.clock)
    app.add_middleware(BrowserRules)

    @app.get("/metrics", openapi_extra=_OPEN)
    async def metrics() -> Response:
        return Response(await daemon.metrics.exposition(), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz", openapi_extra=_OPEN)
    async def healthz() -> Response:
        trouble = daemon.vitals.trouble
        return PlainTextResponse(f"{trouble or 'ok'}\n", 503 if trouble else 200)

    @app.get("/readyz", openapi_extra=_OPEN)
    async def readyz() -> Response:
        trouble = await daemon.not_ready_because()
        return PlainTextResponse(f"{trouble or 'ok'}\n", 503 if trouble else 200)

    app.post("/timeout/trigger/{task_id}", openapi_extra=gives(OrderResult))(escalate)
    _add_events(app, daemon)
    add_api(app)
    add_console(app)
    return app


def _add_events(app: FastAPI, daemon: Daemon) -> None:
    receiver = Receiver(daemon) if "http" in daemon.intakes else None

    @app.post("/events")
    async def events(request: Request) -> Response:
        """Take one event, or an array of them. The answer comes after their commit."""
        if receiver is None:
            return JSONResponse({"detail": "Events are taken here only when the settings have [listeners.http]."}, 404)
        length = None if "transfer-encoding" in request.headers else int(request.headers.get("content-length", 0))
        origin = f"http:{request.client.host if request.client else ''}"
        try:
            return JSONResponse(await receiver.receive(request.stream(), length, origin))
        except Refusal as refusal:
            headers = {"Retry-After": "1"} if refusal.status == 503 else None
            return JSONResponse({"detail": str(refusal)}, refusal.status, headers)
        except ClientDisconnect:
            return Response(status_code=400)  # which nobody is there to read
