"""The export of the audit, page by page."""

from datetime import timedelta

import pytest

from taskwarden.store import audit_export
from taskwarden.testing import ManualClock
from tests.fixtures.daemon import driven
from tests.runtime.support import clerks, new_task

HOUR = timedelta(hours=1)


@pytest.mark.parametrize("at_once", [1, 2, 5000])
async def test_a_period_has_each_of_its_rows_once_and_none_of_the_other_mode(
    engine, database_url, monkeypatch, at_once
):
    monkeypatch.setattr(audit_export, "ROWS_AT_ONCE", at_once)
    async with driven(database_url, clock=ManualClock(), people=clerks("a")) as warden:
        began, tasks = warden.clock.now(), []
        for _ in range(5):
            tasks.append(await new_task(engine))
            await warden.look(tasks[-1])
            warden.clock.advance(HOUR)
        await warden.pool.execute("update taskwarden.audit set shadow = true where task_id = $1", tasks[2])

        async def exported(*asked):
            return [row["task_id"] async for rows in audit_export.pages(warden.pool, *asked) for row in rows]

        assert await exported(False, None, None) == sorted(tasks[:2] + tasks[3:])
        assert await exported(False, began + HOUR, began + 4 * HOUR) == sorted([tasks[1], tasks[3]])
        assert await exported(True, None, None) == [tasks[2]]
