"""Sets a simulation up, and says what it assumes."""

import copy
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime

from taskwarden.database import Database
from taskwarden.engine.layout import Layout
from taskwarden.inspection.simulation import results
from taskwarden.inspection.simulation.replay import Replay
from taskwarden.inspection.simulation.results import Both, Simulation
from taskwarden.inspection.simulation.scripts import Progress, Scripts
from taskwarden.model.errors import TaskwardenError
from taskwarden.site import Site
from taskwarden.store import directory

ASSUMPTIONS = (
    "Each task arrives when it really did, even if an earlier step of its case would have ended at another time.",
    "A completed task takes as long, from when a person first has it, as it really did: whoever has it, however busy"
    " they are, and whatever reminders and escalations it gets. Any other task ends when it really did."
    " Only a step that completes it or jumps ends it sooner.",
    "The directory is today's, with the absences that it still holds. Someone who has left since gets nothing.",
    "The period begins with empty desks and fresh turns. What is open at its end is judged as it stands then.",
    "Due dates and priorities are the last that the engine recorded, less Taskwarden's own changes."
    " Reassignments by hand, delegations, suspensions and the model's timers are not replayed.",
)


async def simulate(
    site: Site,
    database: Database,
    layout: Layout,
    since: datetime | None = None,
    until: datetime | None = None,
    *,
    infer_pools: bool = False,
    progress: Progress = lambda done, total: None,
) -> Simulation:
    """`site` has the settings on trial."""
    if not layout.has_history:
        raise TaskwardenError("The engine keeps no history of tasks, so there is nothing to simulate.")
    site, now = _as_live(site), site.clock.now()
    until = min(until or now, now)
    async with database.snapshot() as connection:
        people = await directory.read(connection)
    if not people.people:
        raise TaskwardenError("The directory is empty: run `taskwarden directory import` or `directory sync` first.")
    scripts = Scripts(site, database, layout, people, infer_pools)
    replay, first = Replay(site, people, scripts.models, until), None
    async with aclosing(scripts.pages(since, until, progress)) as pages:
        async for page in pages:
            for script in page:
                first = first or script.arrival.created
                await replay.arrive(script)
    if first is None:
        raise TaskwardenError("The engine's history has no task that was created in this period.")
    await replay.finish()

    happened, simulated = replay.happened, replay.simulated
    tasks, pool_tasks = happened.tasks.total(), happened.totals.given_out + happened.totals.never_given_out
    untimed = pool_tasks - happened.totals.waiting.tasks
    return Simulation(
        since=since or first,
        until=until,
        tasks=tasks,
        pool_tasks=pool_tasks,
        failed_tasks=replay.failed_tasks,
        first_failure=replay.first_failure,
        totals=Both(happened.totals, simulated.totals),
        pools=results.shares(happened, simulated, people),
        steps=results.timeouts(happened, simulated),
        assumptions=[
            *ASSUMPTIONS,
            *_particular_assumptions(site, layout, tasks - pool_tasks, untimed, infer_pools),
            *(
                f"The condition {source} failed on {count:,} tasks, for which its rule was passed over."
                for source, count in replay.skipped_rules.items()
            ),
        ],
    )


def _as_live(site: Site) -> Site:
    """Nothing is sent, so no notice is put together. A handler that is slow holds nobody up, so it has no limit."""
    live = copy.copy(site)
    live.chains = [
        replace(chain, handlers=tuple(named for named in chain.handlers if named[0] != "notify"), seconds=None)
        for chain in site.chains
    ]
    live.settings = site.settings.model_copy(update={"shadow": False})
    return live


def _particular_assumptions(site: Site, layout: Layout, unpooled: int, untimed: int, infer_pools: bool) -> list[str]:
    said = []
    if infer_pools:
        said.append("A task with no pool on record asked for that of its first holder, if they are in exactly one.")
    if unpooled:
        hint = "" if infer_pools else " --infer-pools takes the pool from the holder."
        said.append(f"Tasks with no pool on record ({unpooled:,}) go to whoever really had them first.{hint}")
    if untimed:
        said.append(
            f"Tasks with no record of when they were given out ({untimed:,}) are left out of the waiting that"
            " happened, and their work is counted from their creation."
        )
    if site.needs_variables or site.settings.four_eyes.applicant:
        said.append(
            "Variables have the last values that history holds for the task's process instance."
            if layout.has("act_hi_varinst")
            else "The engine keeps no history of variables, so no task has any."
        )
    return said
