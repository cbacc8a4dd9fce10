"""Of two identical cases, one is changed through the engine's API and one by us. No table tells them apart."""

import json
import re
from collections import Counter, defaultdict
from datetime import timedelta

import pytest

from stack.bpmn import Call, Parallel, UserTask, process
from taskwarden.plugin import Assign, SetDue, SetPriority
from tests.engines.support import (
    HOUR,
    MONDAY,
    OBEDIENT,
    POOL,
    WITH_HISTORY,
    history_at,
    left_behind,
    only,
    order,
    tables,
    warden_of,
)

DUE = MONDAY + timedelta(days=3, milliseconds=123)
REVIEW = UserTask("review", POOL)
MODELS = {
    "plain": [REVIEW, UserTask("approve", "u4")],
    "branch": [Parallel("both", [[REVIEW], [UserTask("other", "u3")]])],
    "countersign": [UserTask("review", POOL, copies=2, sequential=True)],
    "called": [Call("call", "inner")],
    "unassigned": [UserTask("review", candidate_groups="clerks")],
}
ONE_BY_ONE = [
    [Assign("u1")],
    [Assign("用户一")],
    [Assign("u1")],  # a participant already
    [Assign("#chief#north")],
    [Assign("applicant")],  # has a link, but of another kind
    [SetDue(DUE)],
    [SetDue(DUE + HOUR)],
    [SetPriority(80)],
]
TO_PEOPLE = [write for write in ONE_BY_ONE if write != [Assign("#chief#north")]]  # no placeholder is written there
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TELLING = ("act_id_", "task_def_key_", "type_", "user_id_", "name_")


async def dump(connection):
    sql = " union all ".join(f"select '{table}', to_json(t) from {table} t" for table in await tables(connection))
    return [(table, json.loads(row)) for table, row in await connection.fetch(sql)]


def comparable(rows, aside):
    """Each id becomes a description of the rows that have it, so that what refers to what still counts."""
    owners = defaultdict(list)
    for table, row in rows:
        owners[row.get("id_")].append("/".join([table, *(row[name] for name in _TELLING if row.get(name))]))

    def plain(value):
        return _UUID.sub(lambda found: f"<{'+'.join(owners[found[0]])}>", str(value))

    return Counter(
        (table, *(f"{name}={plain(value)}" for name, value in row.items() if value is not None and name not in aside))
        for table, row in rows
    )


def difference(theirs, ours):
    sides = ("the engine", theirs - ours, ours - theirs), ("we", ours - theirs, theirs - ours)
    return "\n".join(
        f"{who} wrote {row[0]}: {sorted(set(row).difference(*(other for other in others if other[0] == row[0])))}"
        for who, rows, others in sides
        for row in rows
    )


class Twins:
    """Both clocks are ours, so even the times must agree."""

    def __init__(self, engine, database, warden):
        self._engine = engine
        self._database = database
        self._warden = warden

    async def compare(self, steps, writes, aside=(), prepare=None):
        """`writes` are groups of intents; we write each group at once. `prepare` may choose another task."""
        await self._engine.deploy(process("inner", REVIEW))
        await self._engine.deploy(process("claim", *steps))
        theirs = await self._live(self._by_api, writes, aside, prepare)
        ours = await self._live(self._by_us, writes, aside, prepare)
        for moment, (expected, found) in enumerate(zip(theirs, ours, strict=True)):
            if found != expected:
                pytest.fail(f"After {moment} writes:\n{difference(expected, found)}")

    async def _live(self, change, writes, aside, prepare):
        """The tables at the start, after each write and at the end."""
        engine, moments = self._engine, []
        await self._set_clocks(MONDAY)
        before = comparable(await dump(self._database), aside)

        async def record():
            now = comparable(await dump(self._database), aside)
            moments.append(now - before + Counter({("gone", row): count for row, count in (before - now).items()}))

        await engine.start("claim", starter="applicant")
        [task] = [task for task in await engine.tasks() if task.key == "review"]
        task_id = (prepare and await prepare(task.id)) or task.id
        await record()
        for hours, intents in enumerate(writes, 1):
            await self._set_clocks(MONDAY + hours * HOUR)
            await change(task_id, intents)
            await record()
            assert moments[-1] != moments[-2]
        while tasks := await engine.tasks():
            await engine.complete(min(tasks, key=lambda task: task.key or "").id)
        await record()
        assert await left_behind(self._database) == []
        return moments

    async def _set_clocks(self, now):
        self._warden.clock.move_to(now)
        await self._engine.set_clock(now)

    async def _by_api(self, task_id, intents):
        for intent in intents:
            match intent:
                case Assign():
                    await self._engine.set_assignee(task_id, intent.to)
                case SetDue():
                    await self._engine.set_due(task_id, intent.when)
                case SetPriority():
                    await self._engine.call("task", "setPriority", task_id, intent.priority)

    async def _by_us(self, task_id, intents):
        await order(self._warden, task_id, *intents)


@pytest.fixture
async def twins(real, database):
    settings = OBEDIENT["settings"] + '\n[four_eyes]\nlifted = [{ process = ["claim", "inner"] }]'
    async with warden_of(real, **OBEDIENT | {"settings": settings}) as warden:
        yield Twins(real, database, warden)


@pytest.mark.parametrize("model", MODELS)
async def test_each_change_leaves_the_tables_as_the_engine_would(twins, model):
    await twins.compare(MODELS[model], TO_PEOPLE if model == "unassigned" else ONE_BY_ONE)


async def test_a_task_that_someone_has_claimed(real, twins):
    await twins.compare(MODELS["unassigned"], TO_PEOPLE, prepare=lambda task_id: real.claim(task_id, "u2"))


async def test_a_task_with_no_execution(real, twins):
    await twins.compare(MODELS["plain"], ONE_BY_ONE, prepare=lambda task_id: real.added_task(task_id, POOL))


async def test_changes_written_together_differ_only_in_revisions(twins):
    await twins.compare(MODELS["plain"], [[Assign("u1"), SetDue(DUE), SetPriority(80)]], aside={"rev_"})


@only(*WITH_HISTORY)
async def test_history_gets_only_what_its_level_asks_for(real, twins):
    own_levels = ["instance", "task"] if real.name.startswith("flowable") else []
    for level in ["none", *own_levels, "activity", "full"]:
        async with history_at(real, level):
            await twins.compare(MODELS["plain"], [[Assign("u1")], [SetDue(DUE)], [Assign("u2")], [SetPriority(80)]])


@only("activiti-6", "activiti-7")
async def test_activiti_with_entity_counts_on(real, twins):
    async def count(enabled):
        await real.chain("configuration", ["getPerformanceSettings"], ["setEnableExecutionRelationshipCounts", enabled])

    await count(True)
    try:
        await twins.compare(MODELS["branch"], ONE_BY_ONE)
    finally:
        await count(False)
