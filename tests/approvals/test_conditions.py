"""A `when` on the data that forms really store."""

import json

import pytest

from taskwarden.testing import Office
from tests.approvals.support import DIRECTORY, POOL
from tests.fixtures.daemon import driven
from tests.inspection.support import beside, finding, findings


@pytest.mark.parametrize(
    ("when", "value", "holds", "fails"),
    [
        ("variables.v > 10000", "20000", True, False),
        ("variables.v > 10000", " 9000.50 ", False, False),
        ("variables.v > 10000", "２００００", True, False),
        ("variables.v > 10000", "", False, False),
        ("variables.v <= 10000", "", False, False),
        ("10000 < variables.v", "20000", True, False),
        ("variables['v'] >= 3 && variables.v != 4", "3", True, False),
        ("variables.v * 2 > 5", "3", True, False),
        ("variables.v in [1, 2]", "2", True, False),
        ("variables.v > variables.limit", "100", True, False),
        ("variables.v == '007'", "007", True, False),
        ("variables.v == '007'", "7", False, False),
        ("variables.v == '007' && variables.v < 10", "007", True, False),
        ("variables.v == 'variables.v > 1'", "variables.v > 1", True, False),
        ("variables.v == ''", "", True, False),
        ("variables.v > '2026-01-01'", "2026-03-02", True, False),
        ("variables.v > 10000", "20,000", False, True),
        ("variables.v > 10000", [1], False, True),
        ("variables.v", "yes", False, True),
    ],
)
async def test_a_condition_never_stops_the_allocation(when, value, holds, fails):
    office = Office(f'[[policies]]\nwhen = {json.dumps(when)}\ndeadline = "PT1H"', **DIRECTORY)
    office.add_task("t", POOL, variables={"v": value, "limit": "20"})
    for _ in range(2):
        await office.look("t")
    assert (office.task("t").assignee, office.task("t").due is not None, office.failures) == ("p1", holds, {})
    assert [entry.code for entry in office.audit].count("condition_failed") == fails


@pytest.mark.parametrize("section", ["chains", "pools", "policies", "routes"])
async def test_a_failing_condition_is_one_finding_that_quotes_no_value(engine, database_url, section):
    settings = f'[[{section}]]\nwhen = "variables.amount > 1"\n' + 'role = "chief"\n' * (section == "routes")
    cases = [await engine.start(variables={"amount": "a secret"}) for _ in range(2)]
    tasks = [await engine.create_task(case, "review") for case in cases]
    async with driven(database_url, settings + '[[routes]]\nrole = "clerk"', **DIRECTORY) as warden:
        await warden.look(*tasks)
        assert [await engine.assignee(task) for task in tasks] == ["p1", "p2"]
        assert "secret" not in str(await warden.rows("audit"))
        async with beside(warden) as doctor:
            found = await finding(doctor, "condition_failed")
            assert (found.count, found.facts) == (2, {"when": "variables.amount > 1", "error": "amount is text"})
            for task in tasks:
                await engine.complete(task)
            await warden.look(*tasks)
            assert await findings(doctor) == {}
