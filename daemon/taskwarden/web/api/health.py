"""How the site is doing: the overview, this replica's latency, and the doctor."""

from datetime import datetime, timedelta
from itertools import pairwise
from math import isinf
from typing import Annotated

from fastapi import APIRouter, Query, Response
from msgspec import Struct

from taskwarden.inspection.doctor import Finding, wording
from taskwarden.inspection.overview import Overview, Window, overview
from taskwarden.inspection.phrases import say
from taskwarden.web.api.answers import answer, gives
from taskwarden.web.desk import AtDesk, Spoken

router = APIRouter(tags=["health"])


class Band(Struct, frozen=True):
    up_to_seconds: float | None  # None for the last
    count: int


class WordedFinding(Struct, frozen=True):
    finding: Finding
    title: str
    cause: str
    remedy: str


class Examination(Struct, frozen=True):
    at: datetime
    findings: list[WordedFinding]
    notes: list[str]


@router.get("/overview", openapi_extra=gives(Overview))
async def site_overview(desk: AtDesk, span: Window | None = None) -> Response:
    """Counts, timeouts and deadlines met in each period, and those who hold most."""
    return answer(await overview(desk.inspector, span))


@router.get("/latency", openapi_extra=gives(list[Band]))
async def latency(desk: AtDesk) -> Response:
    """From an event or a timer to its commit, on this replica since it started."""
    name = "taskwarden_handling_seconds_bucket"
    [histogram] = desk.daemon.metrics.registry.restricted_registry([name]).collect()
    running = [(0.0, 0.0), *((float(sample.labels["le"]), sample.value) for sample in histogram.samples)]
    return answer([Band(None if isinf(top) else top, int(n - below)) for (_, below), (top, n) in pairwise(running)])


@router.get("/doctor", openapi_extra=gives(Examination))
async def doctor(desk: AtDesk, language: Spoken, max_age: Annotated[int, Query(ge=0, lt=2**31)] = 60) -> Response:
    """Everything that is stuck or wrong. An examination that began within `max_age` seconds is used again."""
    report, zone = await desk.doctor.report(timedelta(seconds=max_age)), desk.site.zone
    findings = [WordedFinding(finding, *wording(finding, language, zone)) for finding in report.findings]
    return answer(Examination(report.at, findings, [say(note, language, zone) for note in report.notes]))
