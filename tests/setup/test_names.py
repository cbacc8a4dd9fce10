"""`check` holds the settings against the models and the directory, and `init` proposes routes."""

import re
import tomllib

import pytest

from stack.bpmn import BoundaryTimer, UserTask, process
from taskwarden.inspection.setup.diagnosis import diagnose
from tests.approvals.support import DIRECTORY, POOL
from tests.fixtures.daemon import prepare, site_for, taskwarden

MODEL = process(
    "claim",
    UserTask("apply", "${initiator}"),
    UserTask("review", name="审核\n[[chains]]", candidate_groups="clerk", timer=BoundaryTimer("late", "PT1H")),
    UserTask("confirm", candidate_users="p1,p2"),
    UserTask("approve", "${boss}"),
    UserTask("sign", "${person}", people="signers"),
    UserTask("file"),
)
RIGHT = """
[four_eyes]
applicant = "by"
applicant_steps = [{ process = "claim", step = "file" }]
[[routes]]
match = { group = "clerk" }
department_of = "previous"
when = "variables.amount > 1"
[[routes]]
match = { step = "approve" }
role = "board"
replace = true
[[policies]]
match = { role = "clerk", department = "north" }
steps = [{ do = "notify", to = ["starter", "#chief", "head"] }, { do = "escalate", to = "#board#city", timer = "late" }]
"""


async def warnings(engine, url, settings, model=MODEL):
    await engine.deploy("claim", model)
    await engine.start(variables={"by": "ann", "amount": 1})
    await prepare(site_for(url), **DIRECTORY)
    return [f.text async for f in diagnose(site_for(url, settings)) if f.topic == "names" and f.level != "ok"]


async def test_right_settings_get_no_warning(engine, database_url):
    assert await warnings(engine, database_url, RIGHT) == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (
            '[[chains]]\nmatch = { process = "cliam" }',
            "chains[1]: unknown process 'cliam'; the nearest known one is 'claim'",
        ),
        ('[four_eyes]\nlifted = [{ step = "reveiw" }]', "four_eyes.lifted[1]: unknown step 'reveiw'"),
        ('[[policies]]\nmatch = { step = "审核\\n[[chains]]" }', "its id is 'review'"),
        ('[[policies]]\nmatch = { tenant = "1" }', "unknown tenant '1'"),
        ('[[routes]]\nmatch = { step = "approve" }\nrole = "clerk"', "can never fire"),
        ('[[routes]]\nmatch = { step = "sign" }\nrole = "clerk"\nreplace = true', "can never fire"),
        ("[[pools]]\nmatch = { role = [] }", "can never fire"),
        ('[[pools]]\nmatch = { role = "clerks" }', "unknown role 'clerks'"),
        ('[[pools]]\nparent_role = "cheif"', "unknown role 'cheif'"),
        ('[[pools]]\nskills = "tax"', "unknown skill 'tax'"),
        ('[[pools]]\n[[pools]]\nmatch = { role = "clerk" }', "pools[2]: it can never fire, as pools[1]"),
        ('[[chains]]\n[[chains]]\nmatch = { step = "file" }', "chains[2]: it can never fire"),
        ('[[routes]]\nmatch = { group = "clerks" }\nrole = "clerk"', "routes[1]: unknown group 'clerks'"),
        ('[[routes]]\nmatch = { step = "file" }\nrole = "clerk"\ndepartment = "nort"', "unknown department 'nort'"),
        ('[[routes]]\nmatch = { step = "file" }', "routes[1]: it can never fire"),
        ('[[routes]]\nmatch = { step = "apply" }\nrole = "clerk"\nreplace = true', "can never fire"),
        ('[[routes]]\nmatch = { step = "review" }\n[[routes]]\nmatch = { group = "clerk" }', "routes[2]: it can never"),
        ('[[routes]]\nmatch = { step = "review" }\ndepartment_of = "variables.unit"', "the variable 'unit'"),
        ('[four_eyes]\napplicant = "bye"', "four_eyes.applicant: no running case has the variable 'bye'"),
        ('[[policies]]\nsteps = [{ do = "notify", to = "startr" }]', "policies[1].steps[1]: unknown person 'startr'"),
        ('[[policies]]\nsteps = [{ do = "escalate", to = "#cheif" }]', "unknown role 'cheif'"),
        ('[[policies]]\nsteps = [{ do = "remind", timer = "lat" }]', "unknown timer 'lat'"),
        ('[deadlines]\nexcept_processes = "leave"', "unknown process 'leave'"),
    ],
)
async def test_a_slip_is_one_warning(engine, database_url, settings, words):
    [warning] = await warnings(engine, database_url, settings)
    assert words in warning


@pytest.mark.parametrize(
    ("steps", "settings", "words"),
    [
        ([UserTask("a", POOL), UserTask("b", POOL, copies=2)], "", None),
        ([UserTask("a", POOL), UserTask("b", POOL, copies=3)], "", "needs 4 different people for a, b"),
        ([UserTask("a", POOL), UserTask("b", POOL, copies=3)], '[[pools]]\nparent_role = "board"', None),
        ([UserTask("a", POOL), UserTask("b", POOL, copies=3)], '[four_eyes]\nlifted = [{ step = "a" }]', None),
        (
            [UserTask(step, candidate_groups="clerk") for step in "ab"],
            '[[routes]]\ndepartment_of = "starter"',
            "south has 1",
        ),
        ([UserTask("a", "#clerk#nort")], "", "the step a of claim: unknown department 'nort'"),
        ([UserTask("a", "kermit")], "", "names kermit, who is not in the directory"),
        ([UserTask("a", candidate_groups="hr")], "[[routes]]", "unknown role 'hr'"),
    ],
)
async def test_a_model_that_the_directory_cannot_serve(engine, database_url, steps, settings, words):
    found = await warnings(engine, database_url, settings, process("claim", *steps))
    assert [words in warning for warning in found] == [True] * bool(words), found


async def test_init_proposes_routes_that_can_be_switched_on_as_they_are(engine, database_url, tmp_path):
    await engine.deploy("claim", MODEL)
    done = taskwarden(tmp_path, "init", database_url, "--timezone", "Asia/Shanghai", "--no-listeners")
    assert done.returncode == 0, done.stderr
    text = (tmp_path / "taskwarden.toml").read_text()
    assert tomllib.loads(text).keys().isdisjoint({"routes", "chains"})
    routes = site_for(database_url, re.sub(r"(?m)^# (?=\[|\w+ = )", "", text)).section("routes")
    assert [(route.match.step or route.match.group, route.role, route.replace) for route in routes] == [
        (("confirm",), None, False),
        (("approve",), "ROLE", True),
        (("file",), "ROLE", False),
        (("clerk",), None, False),
    ]
