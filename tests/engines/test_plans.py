"""Each statement of a batch reaches its rows by key, whatever the planner knows of the tables."""

import json
import re
from contextlib import asynccontextmanager

import pytest

from stack.bpmn import Call, UserTask, process
from tests.engines.support import HOUR, POOL, warden_of
from tests.fixtures.daemon import event

SETTINGS = """
[[pools]]
capacity = 1
[[policies]]
when = "variables.amount > 1"
deadline = "PT1H"
steps = [{ at = "due", do = "escalate", to = "manager" }]
"""
GROWING = re.compile(r"act_(ru|hi)_.*|watch|audit|case_record|outcome|queue")
# Each of these leads to the rows of one task or case, or to those that are next in line.
KEYS = {
    *("id_", "task_id_", "proc_inst_id_", "execution_id_", "parent_id_", "super_exec_", "super_process_instance_id_"),
    *("task_id", "case_id", "pool", "wake_at"),
}


class Recorder:
    def __init__(self, connection, statements):
        self._connection = connection
        self._statements = statements

    def __getattr__(self, method):
        async def call(sql, *arguments):
            self._statements[sql] = len(arguments)
            return await getattr(self._connection, method)(sql, *arguments)

        return call


def scans(node):
    if node["Node Type"].endswith("Scan") and GROWING.fullmatch(node.get("Relation Name", "")):
        yield node
    for child in node.get("Plans", ()):
        yield from scans(child)


async def by_key(connection, scan):
    if "Index Cond" not in scan:
        return "TID Cond" in scan
    first = await connection.fetchval(
        "select pg_get_indexdef(oid, 1, true) from pg_class where relname = $1", scan["Index Name"]
    )
    return first in KEYS and re.search(rf"(?<![\w.]){first}\b", scan["Index Cond"])


@pytest.mark.parametrize("analysed", ["when empty", "when filled"])
async def test_no_statement_of_a_batch_walks_a_table(real, database, monkeypatch, analysed):
    statements = {}
    await real.deploy(process("check", UserTask("verify", POOL)))
    await real.deploy(process("claim", UserTask("review", POOL), Call("call", "check", ["amount"])))
    async with warden_of(real, SETTINGS) as warden:
        await database.execute("vacuum analyze")
        session = warden.worker.database._session

        @asynccontextmanager
        async def recorded(begin):
            async with session(begin) as connection:
                yield Recorder(connection, statements)

        monkeypatch.setattr(warden.worker.database, "_session", recorded)
        for _ in range(8):
            await real.start("claim", starter="u1", variables={"amount": 2})
        await warden.look(*(task.id for task in await real.tasks()))
        await warden.advance(2 * HOUR)
        done = next(task for task in await real.tasks() if task.assignee != POOL)
        await real.complete(done.id)
        await warden.look(done.id, *(task.id for task in await real.tasks()))
        await warden.send(event(None, "TIMER_FIRED", executionId="gone", activityId="late"))
        if analysed == "when filled":
            await database.execute("analyze")

        walks, reached = [], set()
        async with session(None) as connection:
            for sql, parameters in statements.items():
                await connection.execute(f"prepare hot as {sql}")
                arguments = f"({', '.join(['null'] * parameters)})" if parameters else ""
                [plan] = json.loads(await connection.fetchval(f"explain (format json) execute hot {arguments}"))
                await connection.execute("deallocate hot")
                for scan in scans(plan["Plan"]):
                    reached.add(scan["Relation Name"])
                    if not await by_key(connection, scan):
                        walks.append((scan["Relation Name"], scan.get("Index Name"), scan.get("Index Cond"), sql[:80]))
    assert {"act_ru_task", "act_ru_execution", "act_ru_identitylink", "act_ru_variable", "watch", "queue"} <= reached
    assert not walks, "\n".join(map(str, walks))
