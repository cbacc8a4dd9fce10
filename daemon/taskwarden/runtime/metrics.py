"""Prometheus metrics. Counters are this replica's own; gauges come from the database, so all replicas agree."""

import asyncio
import time
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from taskwarden.database import DATABASE_ERRORS
from taskwarden.model.brake import ALL, NOTIFY, TAKING
from taskwarden.runtime.intake import MessageIntake
from taskwarden.runtime.pipeline import Step
from taskwarden.runtime.worker import Worker
from taskwarden.store import audit, brake, dead_letters, watches

FRESH_SECONDS = 5
REFRESH_LIMIT_SECONDS = 2
LATENCIES = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)


class Metrics:
    def __init__(self, worker: Worker, intakes: Mapping[str, MessageIntake]) -> None:
        self.registry = registry = CollectorRegistry()
        self._worker = worker
        self._refreshed_at = -float("inf")
        self._refreshing = asyncio.Lock()
        ProcessCollector(registry=registry)
        registry.register(_InMemory(worker, intakes))

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"taskwarden_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"taskwarden_{name}", meaning, labels, registry=registry)

        self._assignments = {
            "allocate": counter("allocations", "Tasks given to a person from a pool."),
            "escalate": counter("escalations", "Tasks handed on by a ladder."),
        }
        self._outcomes = {
            "timeout": counter("timeouts", "Tasks that were still open at their deadline."),
            "met": counter("deadlines_met", "Tasks completed by their deadline."),
        }
        self._failures = counter("failures", "Looks at a task that failed.")
        self._batches = counter("batches", "Batches handled.")
        self._handler_seconds = counter("handler_seconds", "Time spent in each handler.", "handler")
        for name in worker.site.handlers:
            self._handler_seconds.labels(name)
        self._handling = Histogram(
            "taskwarden_handling_seconds",
            "From an event's arrival or a timer's due time to the commit.",
            buckets=LATENCIES,
            registry=registry,
        )
        self._database_up = gauge("database_up", "Whether the gauges below could be read.")
        self._ratio = gauge("timeout_ratio", "Timeouts over timeouts plus deadlines met, in the window.")
        self._in_window = gauge("deadlines_in_window", "Timeouts plus deadlines met, in the window.")
        self._waiting = gauge("waiting_tasks", "Tasks that nobody can take.")
        self._overdue = gauge("overdue_tasks", "Open tasks past their deadline, the held ones included.")
        self._held = gauge("held_tasks", "Overdue tasks that wait for an operator.")
        self.reload_failed = gauge("reload_failed", "Whether the last reload was refused.")
        self._paused = gauge("paused", "Whether this work is paused.", "handler")
        self._letters = gauge("dead_letters", "Work that we gave up on.", "kind")

    def observe(self, step: Step) -> None:
        decision, now = step.decision, time.monotonic()
        self._batches.inc()
        self._failures.inc(len(decision.failures))
        for item in step.batch.items:
            if item.since is not None:
                self._handling.observe(now - item.since)
        assigned_by = decision.assignments()
        for handler, counter in self._assignments.items():
            counter.inc(assigned_by[handler])
        outcomes: list[str] = [end.outcome for end in decision.outcomes]
        for outcome, counter in self._outcomes.items():
            counter.inc(outcomes.count(outcome))
        for handler, seconds in decision.seconds.items():
            self._handler_seconds.labels(handler).inc(seconds)
        if not decision.is_empty:
            self._refreshed_at = -float("inf")

    async def exposition(self) -> bytes:
        async with self._refreshing:
            if time.monotonic() - self._refreshed_at > FRESH_SECONDS:
                self._refreshed_at = time.monotonic()
                try:
                    await asyncio.wait_for(self._refresh(), REFRESH_LIMIT_SECONDS)
                    self._database_up.set(1)
                except (OSError, *DATABASE_ERRORS):
                    self._database_up.set(0)
        return generate_latest(self.registry)

    async def _refresh(self) -> None:
        site, pool = self._worker.site, self._worker.database.pool
        shadow, now = site.settings.shadow, site.clock.now()
        outcomes = await audit.outcomes_since(pool, shadow, now - site.settings.metrics.ratio_window)
        settled = outcomes["timeout"] + outcomes["met"]
        self._in_window.set(settled)
        self._ratio.set(outcomes["timeout"] / settled if settled else 0)
        counts = await watches.count_troubled(pool, shadow, now)
        for gauge, count in zip((self._waiting, self._overdue, self._held), counts, strict=True):
            gauge.set(count)
        paused = await brake.names(pool, shadow)
        for name in (ALL, TAKING, NOTIFY, *site.handlers):
            self._paused.labels(name).set(name in paused)
        letters = await dead_letters.count_by_kind(pool, shadow)
        for kind in ("message", "task", "delivery"):
            self._letters.labels(kind).set(letters.get(kind, 0))


class _InMemory(Collector):
    """What the running parts already know of themselves."""

    def __init__(self, worker: Worker, intakes: Mapping[str, MessageIntake]) -> None:
        self._worker = worker
        self._intakes = intakes

    def collect(self) -> Iterator[Metric]:
        worker = self._worker
        yield GaugeMetricFamily("taskwarden_shadow", "Whether this is shadow mode.", worker.site.settings.shadow)
        yield GaugeMetricFamily("taskwarden_backlog", "Work taken in and not yet begun.", len(worker.pipeline.backlog))
        yield GaugeMetricFamily("taskwarden_timers_held", "Whether the time is in doubt.", not worker.timers.may_fire)
        yield CounterMetricFamily("taskwarden_swept_tasks", "Changes that the sweep found.", worker.sweep.found)
        for family, name, meaning, attribute in (
            (CounterMetricFamily, "messages", "Messages taken in.", "messages"),
            (GaugeMetricFamily, "listener_connected", "Whether the listener reaches its source.", "connected"),
            (GaugeMetricFamily, "consumer_lag", "Messages that wait at the source.", "lag"),
        ):
            metric = family(f"taskwarden_{name}", meaning, labels=["listener"])
            for listener, intake in self._intakes.items():
                if (value := getattr(intake, attribute)) is not None:
                    metric.add_metric([listener], value)
            yield metric
