"""What the checker judges by: the tables at the end of a run, the notices received, and the waits that were seen."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import asyncpg

from faults import office


class Notice(NamedTuple):
    id: str
    task: str
    kind: str
    recipient: str | None


class Version(NamedTuple):
    """A task as one transaction left it. See witness.sql."""

    n: int
    task: str
    case: str
    ended: bool
    ours: bool
    transaction: int
    committed: datetime
    rev: int
    assignee: str
    owner: str | None
    delegated: bool
    due: datetime | None
    created: datetime


class Entry(NamedTuple):
    """A row of the audit."""

    task: str
    transaction: int
    at: datetime
    handler: str
    action: str
    was: str | None
    became: str | None
    reason: dict[str, Any]


@dataclass
class Waits:
    """The longest that were seen, in seconds."""

    user_for_us: float = 0
    us_for_user: float = 0
    transaction: float = 0
    transaction_sql: str = ""


@dataclass
class Evidence:
    now: datetime
    versions: dict[str, list[Version]]  # by task, in order
    audit: list[Entry]  # in the order of the commits
    starters: dict[str, str]  # by case
    outcomes: dict[str, int]  # how many each task has
    dropped: set[str]  # the tasks whose reminder had lost its point
    unsent: int
    gathering: set[str]  # the tasks whose breach waits for a digest
    dead_letters: list[str]
    schema_changes: list[str]
    deadlocks: int
    notices: list[Notice]
    waits: Waits
    entries: dict[str, list[Entry]] = field(init=False)  # by task
    cases: dict[str, list[str]] = field(init=False)  # the tasks of each

    def __post_init__(self) -> None:
        self.entries, self.cases = defaultdict(list), defaultdict(list)
        for entry in self.audit:
            self.entries[entry.task].append(entry)
        for task, versions in self.versions.items():
            self.cases[versions[0].case].append(task)


def _deadlocks(server_log: Path) -> int:
    """The server's own count is lost in each crash."""
    return server_log.read_text(errors="replace").count("deadlock detected")


async def gather(url: str, server_log: Path, notices: list[Notice], waits: Waits) -> Evidence:
    connection = await asyncpg.connect(url)

    async def column(query: str) -> list[Any]:
        return [row[0] for row in await connection.fetch(query)]

    async def pairs(query: str) -> dict[str, Any]:
        return dict(map(tuple, await connection.fetch(query)))

    try:
        await connection.execute("begin isolation level repeatable read")
        versions = defaultdict(list)
        for row in await connection.fetch(
            """select n, task_id, case_id, operation = 'DELETE', writer = $1, transaction, committed, rev,
                      assignee, owner, delegation is not distinct from 'PENDING', timezone($2, due),
                      timezone($2, created)
               from witness.committed order by n""",
            office.ROLE,
            office.ZONE,
        ):
            versions[row["task_id"]].append(Version(*row))
        audit = await connection.fetch(
            """select task_id, xmin::text::bigint, at, handler, action, was, became, reason
               from taskwarden.audit order by pg_xact_commit_timestamp(xmin), serial, position"""
        )
        return Evidence(
            now=await connection.fetchval("select now()"),
            versions=dict(versions),
            audit=[Entry._make([*row[:-1], json.loads(row["reason"])]) for row in audit],
            starters=await pairs("select proc_inst_id_, start_user_id_ from act_hi_procinst"),
            outcomes=await pairs("select task_id, count(*) from taskwarden.outcome group by 1"),
            dropped=set(await column("select task_id from taskwarden.receipt where outcome = 'dropped'")),
            unsent=await connection.fetchval("select count(*) from taskwarden.outbox where not in_digest"),
            gathering=set(await column("select task_id from taskwarden.outbox where in_digest or digest is not null")),
            dead_letters=await column("select cause from taskwarden.dead_letter"),
            schema_changes=await column(
                """select part from (table witness.engine_schema union all table witness.engine_schema_before) parts
                   group by 1 having count(*) % 2 = 1"""
            ),
            deadlocks=_deadlocks(server_log),
            notices=list(notices),
            waits=waits,
        )
    finally:
        await connection.close()
