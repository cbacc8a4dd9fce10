"""Whom a task was assigned to, by the engine's links."""

import pytest

from taskwarden.engine.layout import probe
from taskwarden.engine.trails import TrailReader
from tests.fixtures.postgres import ZONE
from tests.runtime.support import new_task

POOL = "#clerk#north"


@pytest.mark.parametrize(("dated", "assignees"), [(True, [POOL, "a"]), (False, [POOL])])
async def test_links_without_a_time_tell_the_pool_and_not_who_was_first(engine, dated, assignees):
    await engine.assign(task := await new_task(engine, POOL), "a")
    if not dated:
        await engine.pool.execute("alter table act_hi_identitylink drop create_time_")
    async with engine.pool.acquire() as connection:
        reader = await TrailReader.of(connection, await probe(connection, "public", ZONE))
        assert [assignee for assignee, _ in (await reader.read(connection, [task]))[task]] == assignees
