"""Routes, and the promise that no task gets a placeholder that it did not come with."""

from datetime import timedelta

import pytest

from taskwarden.inspection.explain import explain
from taskwarden.model.errors import SettingsError
from taskwarden.plugin import Absence, Assign, Handler, Reason
from taskwarden.runtime.orders import give_back, give_order
from taskwarden.store import brake
from taskwarden.testing import Office, member
from tests.approvals.support import DEPARTMENTS, DIRECTORY, NOTICES, PEOPLE, POOL, told, watching_for_placeholders
from tests.fixtures.daemon import driven, prepare
from tests.inspection.support import beside, findings, waiting

HOUR = timedelta(hours=1)
REPLACE = 'role = "clerk"\ndepartment = "north"\nreplace = true'


def office_with(*routes, settings="", **options):
    routes = "".join(f"\n[[routes]]\n{route}" for route in routes)
    return Office(f'administrators = ["admin"]\n{settings}{routes}', **DIRECTORY | options)


async def given(office, task_id="t", assignee=None, **fields):
    office.add_task(task_id, assignee, **{"starter": "sam"} | fields)
    await office.look(task_id)
    assert office.failures == {}
    return office.task(task_id).assignee


@pytest.mark.parametrize(
    ("route", "task", "chosen"),
    [
        ('match = { group = "chief" }\ndepartment_of = "starter"', {"groups": ("chief",)}, "chief"),
        ('match = { group = "chief" }\ndepartment_of = "starter"', {"groups": ("chief",), "starter": "ANN"}, "head"),
        ('match = { group = "chief" }\ndepartment_of = "starter"', {"groups": ("clerk",)}, None),
        ('match = { group = "board" }\ndepartment_of = "starter"', {"groups": ("board",)}, "director"),
        ('match = { group = "ROLE2" }\nrole = "clerk"\ndepartment = "south"', {"groups": ("ROLE2",)}, "q1"),
        ('match = { group = "DEPT1" }\nrole = "*"\ndepartment = "north"', {"groups": ("DEPT1",)}, "ann"),
        ('match = { group = "chief" }', {"groups": ("chief",), "candidates": ("p3",)}, "chief"),
        ('match = { step = "review" }', {"groups": ("chief",), "candidates": ("sam", "p3")}, "p3"),
        ('match = { step = "review" }', {}, None),
        ('role = "clerk"\ndepartment_of = "variables.unit"', {"variables": {"unit": "south"}}, "q1"),
        ('role = "clerk"\ndepartment_of = "previous"', {}, "q1"),
        ('role = "clerk"\ndepartment = "south"\nwhen = "starter.department == \'south\'"', {}, "q1"),
        ('role = "clerk"\ndepartment = "south"\nwhen = "\'chief\' in starter.roles"', {}, None),
        ('role = "clerk"\nwhen = "starter.id != \'x\'"', {"starter": None}, None),
        ('role = "clerk"', {"owner": "p3"}, None),
        ('role = "clerk"', {"parent_id": "other"}, None),
        ('role = "clerk"', {"suspended": True}, None),
        ('role = "clerk"', {"assignee": "p3"}, "p3"),
        (REPLACE, {"assignee": "p3"}, "p1"),
        (REPLACE, {"assignee": "p3", "claimed": True}, "p3"),
        (REPLACE, {"assignee": "p3", "rev": 2}, "p3"),
        (REPLACE, {"assignee": "#clerk#south"}, "q1"),
    ],
)
async def test_whom_a_route_gives_a_task_to(route, task, chosen):
    assert await given(office_with(route), **task) == chosen


async def test_the_department_of_the_last_steps_holder_and_of_the_applicant():
    routes = 'match = { step = "sign" }\nrole = "chief"\ndepartment_of = "previous"', 'department_of = "applicant"'
    office = office_with(*routes, settings='[four_eyes]\napplicant = "for"')
    assert await given(office, "one", case="c", groups=("clerk",), variables={"for": "ann"}) == "p1"
    await office.complete("one")
    assert await given(office, "two", case="c", step="sign") == "head"


@pytest.mark.parametrize("strategy", ["round_robin", "least_loaded", "least_recent", "weighted"])
@pytest.mark.parametrize("offer", [{"groups": ("chief", "board")}, {"candidates": ("head", "chief", "director")}])
async def test_a_pool_of_several_groups_or_of_candidates_is_shared_fairly(strategy, offer):
    office = office_with("", settings=f'[[pools]]\nstrategy = "{strategy}"')
    chosen = [await given(office, f"t{n}", **offer) for n in range(6)]
    assert sorted(chosen) == sorted(["head", "chief", "director"] * 2)


async def test_a_routed_task_waits_for_room_and_can_be_claimed_meanwhile():
    office = office_with("", settings="[[pools]]\ncapacity = 1")
    assert [await given(office, task, candidates=("p1",)) for task in "abc"] == ["p1", None, None]
    await office.edit("b", assignee="p2")
    await office.complete("a")
    assert [office.task(task).assignee for task in "bc"] == ["p2", "p1"]


@pytest.mark.parametrize("first", [None, "p3"])
async def test_a_task_that_is_released_stays_released(first):
    office = office_with('role = "clerk"')
    assert await given(office, assignee=first)
    await office.edit("t", assignee=None)
    assert office.task("t").assignee is None


async def test_a_new_route_reshuffles_nothing_and_says_so_once():
    office = office_with()
    office.add_task("old", "p3")
    await office.advance(HOUR)
    office.reload(f"[[routes]]\n{REPLACE}")
    await office.sweep()
    await office.sweep()
    assert (office.task("old").assignee, [entry.code for entry in office.audit]) == ("p3", ["before_route"])
    assert await given(office, assignee="p3") == "p1"


async def test_a_route_that_chooses_the_same_person_spends_their_turn():
    office = office_with(REPLACE)
    assert [await given(office, task, "p1") for task in "ab"] == ["p1", "p2"]
    assert (office.task("a").rev, office.watch("a").given_by) == (1, "allocate")


@pytest.mark.parametrize(
    ("meanwhile", "finally_with"), [({}, "q1"), ({"assignee": "p2"}, "p2"), ({"claimed": True}, "p3")]
)
async def test_a_task_that_waits_to_be_replaced_keeps_its_assignee(meanwhile, finally_with):
    office = office_with(REPLACE.replace("north", "south"))
    await office.set_directory(PEOPLE, DEPARTMENTS, [Absence("q1", office.now, office.now + HOUR)])
    assert await given(office, assignee="p3") == "p3"
    await office.edit("t", **meanwhile)
    await office.advance(HOUR)
    assert office.task("t").assignee == finally_with


async def test_a_task_whose_department_cannot_be_told_waits_until_it_can():
    office = office_with('role = "clerk"\ndepartment_of = "starter"', people=PEOPLE[:-1])
    assert await given(office) is None
    await office.sweep()
    assert [(notice.recipient, notice.facts) for notice in office.notices] == [("admin", {"problem": "no_department"})]
    await office.set_directory(PEOPLE, DEPARTMENTS)
    assert office.task("t").assignee == "q1"


GROUPS = '[[pools]]\nmatch = {{ role = "clerk", department = "{}" }}\ngroups = {}\n'.format


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (GROUPS("north", '"clerks"') + GROUPS("south", '"clerks"'), r"pools\[2\]: it can never fire, as pools\[1\]"),
        ('[[routes]]\nrole = "a"\n[[routes]]\nmatch = { step = "s" }\nrole = "b"', "can never fire"),
        ('[[routes]]\nmatch = { group = "g" }\n' + GROUPS("north", '"g"'), r"as routes\[1\]"),
        ('[[routes]]\nmatch = { role = "a" }', "beside match"),
        ('[[routes]]\ndepartment_of = "initiator"', "none of starter"),
        ('[[routes]]\ndepartment_of = "assignee"', "needs replace"),
        ('[[routes]]\ndepartment_of = "starter"\ndepartment = "north"', "not both"),
        ('[[routes]]\nwhen = "starter.name == 1"', "property of a starter"),
        ('[four_eyes]\napplicant = "applicantId，agentId"', r'\["applicantId", "agentId"\]'),
        ('[four_eyes]\nlifted = [{ step = "review，approve" }]', r'\["review", "approve"\]'),
        ('[[policies]]\nmatch = { step = "review, approve" }', "write a list"),
        ('[[routes]]\nmatch = { group = "a、b" }', "write a list"),
        ('[[chains]]\nmatch = { process = "claim " }', "space"),
        ('[four_eyes]\napplicant_steps = [{ process = "claim" }]', "must name a step"),
    ],
)
def test_a_setting_that_could_not_work_is_refused(settings, words):
    with pytest.raises(SettingsError, match=words):
        Office(settings)


async def test_rules_that_leave_each_other_some_tasks_are_taken():
    office = Office(
        '[[routes]]\nmatch = { step = "x" }\n' + GROUPS("north", '"a"') + GROUPS("south", '["a", "b"]'), **DIRECTORY
    )
    assert [await given(office, group, groups=(group,)) for group in "ab"] == ["p1", "q1"]


class ToPool(Handler):
    async def handle(self, ctx):
        if ctx.task.holder == "ann" and not ctx.task.waits_for:
            ctx.change(Assign("#chief#south"), Reason("mine"))


@pytest.mark.parametrize("path", ["escalation", "operator", "plugin", "holder leaves", "route", "breach"])
async def test_no_path_writes_a_placeholder_into_a_task_that_has_to_wait(engine, database_url, clock, path):
    settings = (
        NOTICES
        + "[[pools]]\ncapacity = 1\n"
        + {
            "escalation": '[[policies]]\ndeadline = "PT1H"\nsteps = [{ do = "escalate", to = "#chief#south" }]',
            "plugin": '[[chains]]\nhandlers = ["allocate", "to_pool", "notify"]',
            "holder leaves": '[[routes]]\nrole = "staff"\ndepartment = "north"',
            "route": '[[routes]]\nmatch = { step = "sign" }\nrole = "chief"\ndepartment = "south"\nreplace = true',
            "breach": '[four_eyes]\non_breach = "reassign"\n[[routes]]\nrole = "chief"\ndepartment = "south"',
        }.get(path, "")
    )
    options = {"clock": clock, "handlers": {"to_pool": ToPool}, **DIRECTORY}
    async with watching_for_placeholders(engine.pool), driven(database_url, settings, **options) as warden:
        clock.advance(timedelta(seconds=1))
        await warden.look(
            busy := await engine.create_task(await engine.start(), "other", "chief", due=clock.now() + 99 * HOUR)
        )
        case = await engine.start(starter="ann" if path == "breach" else None)
        await warden.look(task := await engine.create_task(case, "sign", None if path == "holder leaves" else "ann"))
        if path == "operator":
            await give_order(warden.worker, task, "reassign", "me", to="#chief#south")
        if path == "holder leaves":
            await prepare(warden.worker.site, [person for person in PEOPLE if person.id != "ann"])
        await warden.advance(2 * HOUR)
        assert await engine.assignee(task) == "ann"
        assert [row["waiting"] for row in await warden.rows("watch") if row["task_id"] == task] == [True]

        await engine.complete(busy)
        await prepare(warden.worker.site, [*PEOPLE[:-2], member("new", "staff", "north")])
        await warden.look(busy)
        await warden.advance(HOUR / 60)
        assert await engine.assignee(task) == ("new" if path == "holder leaves" else "chief")


async def test_a_task_that_came_with_a_placeholder_waits_with_it_again(engine, database_url):
    task = await engine.create_task(await engine.start(), "review", "#clerk#south")
    async with driven(database_url, **DIRECTORY) as warden:
        await warden.look(task)
        await prepare(warden.worker.site, PEOPLE[:3])
        await warden.fire_timers()
    assert await engine.assignee(task) == "#clerk#south"


async def test_undo_gives_back_what_a_route_replaced(engine, database_url, clock):
    async with driven(database_url, f"[[routes]]\n{REPLACE}", clock=clock, **DIRECTORY) as warden:
        clock.advance(HOUR)
        await warden.look(task := await engine.create_task(await engine.start(), "review", "sam"))
        assert await give_back(warden.worker, await brake.takings_since(warden.pool, clock.now()), "me") == 1
        await warden.look(task)
    assert await engine.assignee(task) == "sam"


async def test_explain_the_doctor_and_inspect_speak_of_the_route(engine, database_url):
    routes = '[[routes]]\nmatch = { step = "x" }\nrole = "a"\n[[routes]]\nrole = "chief"\ndepartment_of = "starter"'
    given_out, lost = [await engine.create_task(await engine.start(starter=who), "sign") for who in ("ann", "nobody")]
    async with driven(database_url, NOTICES + routes, **DIRECTORY) as warden, beside(warden) as inspector:
        await warden.look(given_out, lost)
        worker = warden.worker
        for language, words in (
            ("en", "its route is routes[2], with the department from the starter"),
            ("zh", "发起人"),
        ):
            [_, assigned] = (await explain(worker.site, worker.database, worker.layout, given_out, language)).past
            assert (assigned.facts["route"], words in assigned.remarks[0]) == ("routes[2]", True)
        assert await findings(inspector) == {"no_department": [lost]}
        assert "cannot tell which department" in await waiting(inspector, lost)
        assert await told(warden) == ["unassignable admin"]


async def test_shadow_mode_routes_and_writes_nothing(engine, database_url):
    task = await engine.create_task(await engine.start(), "review")
    async with driven(database_url, 'shadow = true\n[[routes]]\nrole = "clerk"', **DIRECTORY) as warden:
        await warden.look(task)
        await warden.look(task)
        assert [(row["was"], row["became"]) for row in await warden.rows("audit")] == [(None, "p1")]
        assert (await engine.assignee(task), await warden.worker.sweep.once()) == (None, 0)


@pytest.mark.parametrize(
    ("to", "recipients"),
    [
        ('"starter"', ["sam"]),
        ('"applicant"', ["ann"]),
        ('"#chief"', ["head"]),
        ('"#board"', ["director"]),
        ('["#clerk#south", "owner"]', ["q1"]),
        ('"#nobody"', ["admin"]),
    ],
)
async def test_notify_reaches_the_applicant_and_a_role(to, recipients):
    office = office_with(
        settings=f'[four_eyes]\napplicant = "for"\n[[policies]]\nsteps = [{{ do = "notify", to = {to} }}]'
    )
    await given(office, assignee=POOL, due=office.now + HOUR, variables={"for": "ann"})
    await office.advance(HOUR)
    assert [notice.recipient for notice in office.notices if notice.kind == "overdue"] == recipients
