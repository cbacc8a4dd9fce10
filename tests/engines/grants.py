"""A role with the least rights, and a case that needs all of them."""

import asyncpg

from stack.bpmn import Call, UserTask, process
from taskwarden.engine.layout import missing_grants, probe
from tests.engines.support import HOUR, POOL
from tests.fixtures.network import changed_url

POLICY = """
[[policies]]
when = "variables.amount > 0"
deadline = "PT4H"
steps = [{ at = "due", do = "escalate", to = "manager" }, { at = "due", do = "raise_priority", to = 80 }]
"""


async def run_a_case(engine, warden):
    """Through each kind of statement that we have."""
    await engine.deploy(process("inner", UserTask("sign", POOL, copies=2, sequential=True)))
    await engine.deploy(process("claim", Call("call", "inner", ["amount"])))
    await engine.start("claim", starter="u1", variables={"amount": 1})
    await warden.worker.sweep.once()
    [first] = await engine.tasks()
    await engine.complete(first.id)
    await warden.worker.sweep.once()
    [second] = await engine.tasks()
    await warden.send(b'{"type": "TIMER_FIRED", "activityId": "x", "executionId": "%b"}' % second.execution_id.encode())
    await warden.advance(4 * HOUR)
    [escalated] = await engine.tasks()
    assert [first.assignee, second.assignee, escalated.assignee] == ["u2", "u3", "head"]
    await engine.complete(second.id)


async def grant_what_is_asked(engine, database, role, *, writing):
    """Returns the role's URL."""
    url = changed_url(engine.database_url, login=f"{role}:{role}")
    connection = await asyncpg.connect(url)
    layout = await probe(connection, engine.schema, engine.zone)
    await database.execute(" ".join(await missing_grants(connection, layout, writing=writing)))
    assert await missing_grants(connection, layout, writing=writing) == []
    await connection.close()
    return url
