"""The random approvals of tests/approvals, with real multi-instance steps, calls and migrations."""

import pytest

from stack.bpmn import process
from tests.approvals.histories import History
from tests.engines.support import WITH_HISTORY, only, warden_of

ACTS = [*["complete"] * 12, "claim", "claim", "clean", "clean", "be_late"]


class Real:
    def __init__(self, engine):
        self.engine = engine
        self.set_clock, self.set_assignee = engine.set_clock, engine.set_assignee
        self.models, self.keys, self.versions = {}, {}, {}

    async def deploy_steps(self, key, steps):
        self.models[key], self.versions[key] = steps, self.versions.get(key, 0) + 1
        await self.engine.deploy(process(key, *steps, initiator="initiator"))

    async def start_case(self, key, starter):
        case = await self.engine.start(key, starter=starter)
        self.keys[case] = key
        return case

    async def sign(self, task, instance, user, *, named, back):
        if instance not in self.keys:  # the way back is in the caller
            query = ["createProcessInstanceQuery"], ["subProcessInstanceId", instance], ["singleResult"]
            caller = await self.engine.chain("runtime", *query)
            await self.engine.call("runtime", "setVariable", caller["id"], "back", back)
        await self.engine.complete(task, {"back": back}, user=user)

    async def migrate(self, case):
        key = self.keys[case]
        await self.deploy_steps(key, self.models[key])
        target = ["migrateToProcessDefinition", key, self.versions[key]]
        await self.engine.chain(
            "ProcessMigration", ["createProcessInstanceMigrationBuilder"], target, ["migrate", case]
        )


@only(*WITH_HISTORY)
@pytest.mark.parametrize("seed", range(3))
async def test_four_eyes_hold_in_random_approvals(real, seed):
    acts = ACTS + ["migrate"] * 2 if real.name.startswith("flowable") else ACTS
    # Activiti 6 ends the other copies of an any-one-signs round with no delete reason, as if all had signed.
    history = History(seed, Real(real), acts, marks_losers=real.name != "activiti-6")
    async with warden_of(real, history.settings, **history.directory) as warden:
        await history.run([warden], length=35, cases=3)
    assert history.account.tally["allocated"] + history.account.tally["routed"]
