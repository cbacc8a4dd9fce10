"""Follows the page's commands on a real engine, as a role that has only what the page grants."""

import asyncio
import os
import re
import subprocess

import asyncpg
import pytest

from stack.bpmn import UserTask, process
from taskwarden.engine.layout import probe
from taskwarden.engine.survey import product
from tests.engines.support import POOL, emptied
from tests.fixtures import daemon, manual
from tests.fixtures.java import VARIANTS
from tests.fixtures.network import changed_url

PAGE = "getting-started.md"
PRODUCTS = {
    "flowable-6": "Flowable 6 or 7.0.0",
    "flowable-7": "Flowable 7.0.1 or later",
    "flowable-8": "Flowable 7.0.1 or later",
    "activiti-5": "Activiti 5",
    "activiti-6": "Activiti 6",
    "activiti-7": "Activiti 7 or later",
    "activiti-7-no-history": "Activiti 7 or later",
}


@pytest.fixture
async def real(variant, engines):
    name, options = VARIANTS[variant]
    async with emptied(engines.get(name, forward=True, **options)) as engine:  # the one that other tests have started
        yield engine


@pytest.fixture
async def administrator(real):
    connection = await asyncpg.connect(real.database_url)
    yield connection
    if await connection.fetchval("select to_regrole('taskwarden')"):
        await connection.execute("drop owned by taskwarden cascade; drop role taskwarden")
    await connection.close()


@pytest.mark.parametrize("variant", VARIANTS)
async def test_an_engine_is_told_by_its_columns(variant, real, administrator):
    assert product(await probe(administrator, real.schema, real.zone)) == PRODUCTS[variant]


@pytest.mark.parametrize("variant", ["flowable-7", "activiti-7-no-history"])
@pytest.mark.usefixtures("administrator")
async def test_from_nothing_to_a_first_allocation(real, postgres, tmp_path):
    environment = daemon.clean_environment(
        PATH=os.pathsep.join([str(daemon.TASKWARDEN.parent), str(postgres.binaries), os.defpath]),
        PASSWORD="s3cret",
        ADMIN_URL=real.database_url,
        URL=changed_url(real.database_url, login="taskwarden:s3cret"),
    )
    manual.write_files(PAGE, tmp_path)
    await real.set_clock(None)
    await real.deploy(process("claim", UserTask("review", POOL)))
    await real.start("claim", starter="u1001")

    *preparing, last = manual.examples(PAGE, "sh")
    options = {"cwd": tmp_path, "env": environment, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = await asyncio.to_thread(subprocess.run, ["bash", "-ec", "".join(preparing)], **options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ERROR" not in done.stderr
    assert re.search(rf"assign +\| {POOL} +\| u1002", done.stdout)
    assert [task.assignee for task in await real.tasks()] == [POOL]

    async def allocated():
        return [task.assignee for task in await real.tasks() if task.assignee != POOL]

    async with daemon.process(tmp_path, *last.split()[1:], TASKWARDEN_HTTP__LISTEN="127.0.0.1:0"):
        assert await daemon.eventually(allocated) == ["u1002"]
