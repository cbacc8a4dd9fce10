"""Nobody waits for a replica that is frozen or dead. The commands in faults/ measure how long it takes."""

import pytest

from faults.freezes import each_round_trip, two_replicas
from faults.stage import SIMULATED, Setup, open_stage
from tests.fixtures.daemon import eventually
from tests.fixtures.machine import needs


@pytest.mark.parametrize("pooler", [False, pytest.param(True, marks=needs("pgbouncer"))])
async def test_a_replica_frozen_at_any_round_trip_of_a_write_is_not_waited_for(tmp_path, pooler):
    async with two_replicas(tmp_path, pooler=pooler, sql=True) as stage:
        freezes = [freeze async for freeze in each_round_trip(stage, explicit=True)]
    assert [freeze.trap.caught for freeze in freezes if None in freeze] == []
    assert len(freezes) > 4


async def test_another_replica_sweeps_without_waiting_for_the_dead_ones_next_sweep(tmp_path):
    setup = Setup(SIMULATED, "none", replicas=2, settings='[sweep]\nevery = "PT1H"')
    async with open_stage(setup, tmp_path) as stage, stage.replicas[0].killed():
        await stage.workflow.file("u100", "south")
        await eventually(lambda: stage.pool.fetchval("select true from act_ru_task where assignee_ like 'u2%'"))
