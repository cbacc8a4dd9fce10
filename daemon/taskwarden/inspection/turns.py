"""Pools, and whose turn is next: the daemon's own `decide` is given tasks that do not exist, and nothing is written."""

import asyncio
from collections.abc import Mapping
from datetime import datetime
from itertools import islice

from msgspec import Struct, convert
from msgspec.structs import replace

from taskwarden.directory.listing import memberships
from taskwarden.inspection.inspector import Inspector
from taskwarden.inspection.preview import look_at_all
from taskwarden.model.cases import Case
from taskwarden.model.decisions import Snapshot
from taskwarden.model.notices import Language
from taskwarden.model.people import Directory, Pool
from taskwarden.model.tasks import Task
from taskwarden.model.wording import reason_of, words
from taskwarden.model.wording.voices import OfficeVoice
from taskwarden.model.workloads import IDLE, Workload, Workloads
from taskwarden.site import Site
from taskwarden.store import surveys, workloads

TURNS_AHEAD = 3
POOLS_A_PAGE = 24
MEMBERS_LISTED = 100


class Member(Struct, frozen=True):
    person: str
    name: str
    state: str  # available, away or inactive
    away_until: datetime | None
    substitute: str | None
    open: int


class Turn(Struct, frozen=True):
    person: str | None  # None if the task would wait
    name: str | None
    why: str


class PoolRow(Struct, frozen=True):
    pool: str
    role: str
    department: str
    department_name: str
    tenant: str
    process: str  # of the real task whose rules were applied; empty if the pool has none open
    step: str | None
    turns: list[Turn]  # for new cases, from which nobody is barred; none if no handler would allocate
    size: int
    members: list[Member]


class Pools(Struct, frozen=True):
    rows: list[PoolRow]
    total: int


async def pools(inspector: Inspector, search: str, skip: int, language: Language) -> Pools:
    async with inspector.view() as view:
        found = [pool for pool in view.directory.pools if search.casefold() in _about(pool, view.directory)]
        shown = found[skip : skip + POOLS_A_PAGE]
        samples = await surveys.a_task_of_each(view.connection, view.shadow, list(map(str, shown)))
        loads = await workloads.read(view.connection, view.shadow)
        present = await inspector.snapshot(view, list(samples.values()))
    directory, rows = present.directory, []
    voice = OfficeVoice(directory, view.site.zone, language)
    for pool in shown:
        like = present.tasks.get(samples.get(str(pool), "")) or Task.blank(present.now)
        everyone = directory.members(pool)
        members = [
            convert(row | {"open": loads.get(row["person"], IDLE).open}, Member)
            for row in islice(memberships(directory, present.now, *pool), MEMBERS_LISTED)
        ]
        for tenant in sorted({person.tenant for person in everyone if person.tenant}) or [like.tenant]:
            turns = await _turns(view.site, present, loads, replace(like, tenant=tenant), pool, voice)
            rows.append(
                PoolRow(
                    str(pool), *pool, voice.department(pool.department), tenant, like.process, like.step,
                    turns, len(everyone), members,
                )
            )  # fmt: skip
            await asyncio.sleep(0)  # allocation shares this event loop
    return Pools(rows, len(found))


def _about(pool: Pool, directory: Directory) -> str:
    department = directory.departments.get(pool.department)
    people = (f"{person.id} {person.name}" for person in directory.members(pool))
    return " ".join((str(pool), department.name if department else "", *people)).casefold()


async def _turns(
    site: Site, present: Snapshot, loads: Mapping[str, Workload], like: Task, pool: Pool, voice: OfficeVoice
) -> list[Turn]:
    """Each pool gets a snapshot of its own, so that one's imagined tasks weigh on no other's."""
    snapshot = Snapshot(present.now, present.directory, present.live_since, turns=present.turns.copy(), imagined=True)
    snapshot.workloads = Workloads(loads, present.workloads.given_so_far)
    for id_ in (f"next {number}" for number in range(TURNS_AHEAD)):
        snapshot.tasks[id_] = replace(
            like, id=id_, case_id=id_, instance_id=id_, assignee=str(pool), pool=pool, owner=None, parent_id=None,
            delegated=False, suspended=False, created=present.now, due=None,
        )  # fmt: skip
        snapshot.cases[id_] = Case.of_one(snapshot.tasks[id_])
    decision = await look_at_all(site, snapshot)
    turns: list[Turn] = []
    for entry in decision.audit:
        if entry.action == "wait":
            return [*turns, Turn(None, None, words(reason_of(entry), voice))]
        if entry.action == "assign" and entry.became:
            turns.append(Turn(entry.became, present.directory.name_of(entry.became), words(reason_of(entry), voice)))
    return turns or [Turn(None, None, cause) for cause in islice(decision.failures.values(), 1)]
