"""Kills the replica that has the leases, for good, and times how soon the others have each kind of its work."""

import asyncio
import tempfile
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from pathlib import Path

import click

from faults import checker, evidence, office
from faults.people import People
from faults.stage import Setup, Stage, open_stage

WARM_UP, WATCHED = 20, 25  # seconds
NO_WAIT = timedelta(seconds=1)
CASES_A_SECOND = 5
GIVE_UP = 120


async def measure(stage: Stage, seed: int) -> dict[str, float]:
    people = People(stage.workflow, stage.pool, seed)
    stage.in_background(people.work())
    ends = time.monotonic() + WARM_UP + WATCHED
    filing = asyncio.create_task(people.file(CASES_A_SECOND, lambda: time.monotonic() < ends))
    await asyncio.sleep(WARM_UP)
    async with stage.replicas[0].killed():
        killed_at = await stage.pool.fetchval("select now()")

        def has(query: str) -> Callable[[], Awaitable[bool]]:
            return lambda: stage.pool.fetchval(f"select exists (select from {query} > $1)", killed_at)

        notices, sweep, _ = await asyncio.gather(
            _seconds_until(has("taskwarden.receipt where outcome = 'sent' and created")),
            _seconds_until(has("taskwarden.swept where began")),
            filing,
        )
        run = await evidence.gather(stage.postgres.url(), stage.postgres.folder / "server.log", [], evidence.Waits())
    # One that nobody has written yet has waited until now.
    waits = [
        ((versions[1].committed if versions[1:] else run.now), versions[0].committed)
        for versions in run.versions.values()
    ]
    caught_up = max((end for end, start in waits if end - start > NO_WAIT), default=killed_at)
    escalations = [
        (run.versions[entry.task][0].created + checker.DEADLINE, entry.at)
        for entry in run.audit
        # One whose event waited had no timer to be late.
        if entry.became in office.HEADS and run.entries[entry.task][0].at < killed_at
    ]
    return {
        "Last task that had to wait, written": (caught_up - killed_at).total_seconds(),
        "Latest of the timers that were armed": max((at - due).total_seconds() for due, at in escalations),
        "First new notice sent": notices,
        "First sweep": sweep,
    }


async def _seconds_until(probe: Callable[[], Awaitable[bool]]) -> float:
    began = time.monotonic()
    async with asyncio.timeout(GIVE_UP):
        while not await probe():  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    return time.monotonic() - began


async def _report(seed: int) -> None:
    with tempfile.TemporaryDirectory(prefix="taskwarden-faults-") as folder:
        async with open_stage(Setup(seed=seed), Path(folder)) as stage:
            for work, seconds in (await measure(stage, seed)).items():
                click.echo(f"{work}: {seconds:.1f} s")


@click.command(help=__doc__)
@click.option("--seed", type=int, default=1)
def main(seed: int) -> None:
    asyncio.run(_report(seed))


if __name__ == "__main__":
    main(prog_name="python -m faults.takeover")
