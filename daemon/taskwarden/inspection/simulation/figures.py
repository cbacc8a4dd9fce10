"""The figures of a simulation as people read them, for the table and the page alike."""

from collections.abc import Callable
from datetime import tzinfo

from taskwarden.inspection.simulation.results import Simulation, StepTimeouts, Totals


def _span(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.0f} s"


def _timeouts(side: Totals) -> str:
    return f"{side.timeouts:,} ({side.timeouts / side.with_deadline:.1%})" if side.with_deadline else "0"


_MEASURES: dict[str, Callable[[Totals], str]] = {
    "given to a person": lambda side: f"{side.given_out:,}",
    "never given out": lambda side: f"{side.never_given_out:,}",
    "mean wait": lambda side: _span(side.waiting.total_seconds / side.waiting.tasks) if side.waiting.tasks else "-",
    "longest wait": lambda side: _span(side.waiting.longest_seconds) if side.waiting.tasks else "-",
    "with a deadline": lambda side: f"{side.with_deadline:,}",
    "timeouts": _timeouts,
    "escalations": lambda side: f"{side.escalations:,}",
}


def summary(simulation: Simulation, zone: tzinfo) -> str:
    since, until = (f"{moment.astimezone(zone):%Y-%m-%d %H:%M}" for moment in (simulation.since, simulation.until))
    return f"Tasks created from {since} to {until}: {simulation.tasks:,}. For a pool: {simulation.pool_tasks:,}."


def failures(simulation: Simulation) -> str | None:
    if not simulation.failed_tasks:
        return None
    return f"Tasks whose chain fails under these settings: {simulation.failed_tasks:,}. For {simulation.first_failure}"


def measures(simulation: Simulation) -> list[dict[str, str]]:
    totals = simulation.totals
    return [
        {"measure": name, "happened": of(totals.happened), "simulated": of(totals.simulated)}
        for name, of in _MEASURES.items()
    ]


def late_steps(simulation: Simulation) -> list[StepTimeouts]:
    return [step for step in simulation.steps if step.happened or step.simulated]


def spreads(simulation: Simulation) -> list[dict[str, str]]:
    """For each pool, the fewest and the most tasks that one person got."""
    return [
        {"pool": pool.pool, "tasks": f"{pool.tasks:,}", "people": f"{len(pool.people):,}"}
        | {side: _range([getattr(share, side) for share in pool.people]) for side in ("happened", "simulated")}
        for pool in simulation.pools
    ]


def _range(counts: list[int]) -> str:
    return f"{min(counts):,} to {max(counts):,}" if counts else "-"
