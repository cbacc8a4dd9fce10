"""Everything that is stuck or wrong. To add a check, write an async generator, list it here, and word its findings."""

import asyncio

from taskwarden.database import DATABASE_ERRORS, is_outage
from taskwarden.inspection.doctor import four_eyes, jobs, own, tables, tasks
from taskwarden.inspection.doctor.findings import Check, Finding, Limits, Report, Visit, found, tally_of, wording
from taskwarden.inspection.inspector import Inspector
from taskwarden.inspection.phrases import Phrase
from taskwarden.inspection.words import FINDINGS
from taskwarden.runtime.supervision import first_error
from taskwarden.store.reading import TooSlow

__all__ = ["Finding", "Limits", "Report", "examine", "wording"]

CHECKS: dict[str, Check] = {
    "four eyes": four_eyes.breaches,  # the slowest begins first
    "holders": tasks.holders,
    "pools": tasks.pools,
    "offers": tasks.offered_to_nobody,
    "candidates": tasks.candidates_left,
    "deadlines": tasks.overdue,
    "jobs": jobs.stuck,
    "backlog": jobs.growing,
    "tables": tables.presence,
    "indexes": tables.indexes,
    "variables": tables.variables,
    "Taskwarden's work": own.work,
}


async def examine(inspector: Inspector, limits: Limits | None = None) -> Report:
    """Each check has transactions of its own. One that fails is a finding, and the others go on."""
    visit, began = Visit(inspector, limits or Limits()), inspector.site.clock.now()
    with first_error():
        async with asyncio.TaskGroup() as group:
            running = [group.create_task(_run(name, check, visit)) for name, check in CHECKS.items()]
    results = [result for task in running for result in task.result()]
    findings = [result for result in results if isinstance(result, Finding)]
    findings.sort(key=lambda finding: (finding.level, list(FINDINGS).index(finding.code)))
    return Report(began, findings, [result for result in results if isinstance(result, Phrase)])


async def _run(name: str, check: Check, visit: Visit) -> list[Finding | Phrase]:
    try:
        return [result async for result in check(visit)]
    except (TooSlow, *DATABASE_ERRORS) as error:
        if is_outage(error):
            raise
        return [found("check_failed", "site", tally_of([name]), check=name, error=str(error).partition("\n")[0])]
