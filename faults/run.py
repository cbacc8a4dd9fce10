"""One run: people work while the faults strike, all is left to settle, and the checker judges."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from faults import checker, evidence, office
from faults.engines import FAILURES
from faults.people import People
from faults.stage import Setup, Stage, open_stage
from faults.troubles import FAULTS, Troubles
from faults.watch import Sample, Watch

PATIENCE = 90.0  # seconds with no progress; a sweep, or a notice's next attempt, may be a minute away


@dataclass(frozen=True)
class Report:
    seconds: float
    evidence: evidence.Evidence
    breaches: dict[str, list[str]]  # by guarantee
    crashes: list[str]  # last words, and tracebacks that were survived
    struck: Counter[str]
    missed: Counter[str]
    acts: Counter[str]
    events: Counter[str]
    samples: list[Sample]

    @property
    def passed(self) -> bool:
        return not self.crashes and not any(self.breaches.values())


async def run(
    setup: Setup,
    folder: Path,
    *,
    tasks: int,
    faults: int,
    rate: float,
    seconds: float = math.inf,
    kinds: Sequence[str] = tuple(FAULTS),
    patience: float = PATIENCE,
) -> Report:
    """Tasks come at `rate` a second at most, until there are `tasks` or `seconds` are up, and the faults are over."""
    async with open_stage(setup, folder) as stage:
        began, cases = time.monotonic(), -(-tasks // office.TASKS_A_CASE)
        people, watch = People(stage.workflow, stage.pool, setup.seed), Watch(stage.pool, stage.replicas)
        troubles = Troubles(stage, people, setup.seed)

        def progress() -> float:
            return max(people.filed / cases, (time.monotonic() - began) / seconds)

        for work in (people.work(), watch.locks(), watch.resources()):
            stage.in_background(work)
        async with asyncio.TaskGroup() as group:
            group.create_task(people.file(rate / office.TASKS_A_CASE, lambda: progress() < 1 or troubles.over < faults))
            for number, (name, share) in enumerate(troubles.plan(kinds, faults), 1):
                while progress() < number / (faults + 2):  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
                group.create_task(troubles.cause(name, share))
        await _settle(stage, patience)
        took = time.monotonic() - began
        found = await evidence.gather(
            stage.postgres.url(), stage.postgres.folder / "server.log", stage.inbox.notices, watch.waits
        )
        crashes = [words for replica in stage.replicas for words in (*replica.crashes, *replica.tracebacks())]
    breaches = checker.check(found)
    return Report(
        took,
        found,
        breaches,
        crashes,
        troubles.struck,
        troubles.missed,
        people.acts,
        stage.relay.counts,
        watch.samples,
    )


async def _settle(stage: Stage, patience: float) -> None:
    """Until nothing is open, watched or unsent, or that has stopped changing."""
    left, changed_at = None, time.monotonic()
    while time.monotonic() - changed_at < patience:
        with suppress(*FAILURES):
            [now] = await stage.pool.fetch(
                """select (select count(*) from act_ru_task), (select count(*) from taskwarden.watch),
                          (select count(*) from taskwarden.outbox where not in_digest)"""
            )
            if not any(now):
                return
            if now != left:
                left, changed_at = now, time.monotonic()
        await asyncio.sleep(0.2)
