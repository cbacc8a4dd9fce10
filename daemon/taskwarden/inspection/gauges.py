"""The doctor's counts and the engine's jobs as gauges, refreshed in the background."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import structlog
from prometheus_client import CollectorRegistry, Gauge

from taskwarden.engine.layout import Layout
from taskwarden.inspection.doctor import Report
from taskwarden.inspection.doctor.apart import examine_apart
from taskwarden.inspection.words import FINDINGS
from taskwarden.model.errors import Unavailable
from taskwarden.runtime.supervision import until_set
from taskwarden.site import Site

FIRST_PAUSE = timedelta(seconds=15)  # a daemon that starts has its sweep to do
SHORTEST_PAUSE = timedelta(minutes=1)
LONGEST_PAUSE_AFTER_FAILURE = timedelta(minutes=10)
REST = 300  # times as long as a refresh took, so that it takes about half a percent of a core

log = structlog.get_logger()


class DoctorGauges:
    def __init__(self, site: Site, layout: Layout, registry: CollectorRegistry) -> None:
        self._site, self._layout, self._clock = site, layout, site.clock
        self._latest: Report | None = None
        self._examining = asyncio.Lock()
        self._due = self._clock.now() + FIRST_PAUSE

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"taskwarden_{name}", meaning, labels, registry=registry)

        self._findings = gauge("doctor_findings", "Tasks, jobs or other things that the doctor found.", "code")
        self._jobs = gauge("engine_jobs", "The engine's jobs.", "state")
        self._refreshed = gauge("doctor_timestamp_seconds", "When the doctor's gauges were last refreshed.")

    async def run(self, stop: asyncio.Event) -> None:
        await until_set(stop, self._loop(stop))

    async def _loop(self, stop: asyncio.Event) -> None:
        while not stop.is_set():
            if self._clock.now() < self._due:  # which the console's own question puts off
                await self._clock.wait(self._due, stop)
                continue
            try:
                with suppress(Unavailable):  # its cause is in the log
                    await self.report(SHORTEST_PAUSE, connections=1)
            except Exception:  # a report is not worth the daemon
                log.exception("doctor_failed")
            self._due = max(self._due, self._clock.now() + SHORTEST_PAUSE)

    async def report(self, max_age: timedelta, connections: int = 2) -> Report:
        """The latest, if its examination began within that time, or else a new one."""
        asked = self._clock.now()
        if self._latest and asked - self._latest.at < max_age:
            return self._latest
        async with self._examining:
            if not (self._latest and asked - self._latest.at < max_age):
                self._latest = await self._examine(connections)
            return self._latest

    async def _examine(self, connections: int) -> Report:
        began = time.monotonic()
        try:
            report, jobs = await examine_apart(self._site, self._layout, connections)
        except Exception:
            self._rest(began, LONGEST_PAUSE_AFTER_FAILURE)
            raise
        self._rest(began)
        self._show(report, jobs)
        return report

    def _rest(self, began: float, at_most: timedelta = timedelta.max) -> None:
        earned = timedelta(seconds=REST * (time.monotonic() - began))
        self._due = self._clock.now() + min(max(SHORTEST_PAUSE, earned), at_most)

    def _show(self, report: Report, jobs: dict[str, int]) -> None:
        counts: Counter[str] = Counter()
        for finding in report.findings:
            counts[finding.code] += finding.count
        for code in FINDINGS:
            self._findings.labels(code).set(counts[code])
        self._jobs.clear()
        for state, count in jobs.items():
            self._jobs.labels(state).set(count)
        self._refreshed.set(report.at.timestamp())
