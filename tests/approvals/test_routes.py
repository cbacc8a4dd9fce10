"""Routes, and the promise that no task gets a placeholder that it did not come with."""

from datetime import timedelta

import pytest

from taskwarden.inspection.explain import explain
from taskwarden.model.errors import SettingsError
from taskwarden.plugin import Absence, Assign, Handler, Reason
from taskwarden.runtime.orders import give_back, give_order
from taskwarden.store import brake, turns
from taskwarden.testing import Office, member
from tests.approvals.support import (
    DEPARTMENTS,
    DIRECTORY,
    NOTICES,
    PEOPLE,
    POOL,
    complete_unclaimed,
    told,
    watching_for_placeholders,
)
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


async def test_a_placeholder_is_filled_once_its_added_signer_has_signed():
    office = office_with()
    office.add_task("t", POOL, case="c")
    office.add_task("added", "sam", case="c", parent_id="t")
    await office.look("t", "added")
    assert office.task("t").assignee == POOL
    await office.complete("added")
    await office.advance(timedelta(seconds=1))
    assert office.task("t").assignee == "p1"


@pytest.mark.parametrize("group", ["cn=approvers,ou=groups", "财务、审计"])
async def test_a_group_with_a_comma_in_its_id_can_be_named_in_a_list(group):
    assert await given(office_with(f'match.group = ["{group}"]\nrole = "board"'), groups=(group,)) == "director"
    with pytest.raises(SettingsError, match="write a list"):
        office_with(f'match.group = "{group}"\nrole = "board"')


@pytest.mark.parametrize(("clerks", "people"), [(50, 50), (51, 0)])
async def test_a_late_task_that_is_offered_to_a_crowd_is_told_to_the_administrators(clerks, people):
    office = office_with(people=[member(f"u{number}", "clerk", "north") for number in range(clerks)], departments=[])
    await given(office, groups=("clerk",), due=office.now + HOUR)
    await office.advance(2 * HOUR)
    recipients = [notice.recipient for notice in office.notices if notice.kind == "overdue"]
    assert sorted(recipients) == (sorted(f"u{number}" for number in range(people)) or ["admin"])


async def test_a_holder_hears_of_an_escalation_to_a_full_pool_only_when_the_task_goes():
    steps = 'steps = [{ do = "escalate", to = "#board#city" }]'
    office = office_with(
        settings=f'[[pools]]\ncapacity = 1\n[[policies]]\nmatch.step = "late"\ndeadline = "PT1H"\n{steps}'
    )
    await given(office, "other", "director")
    await given(office, "t", "p1", step="late")

    def heard():
        return [(notice.kind, notice.facts.get("to")) for notice in office.notices if notice.recipient == "p1"]

    await office.advance(3 * HOUR)
    assert (office.task("t").assignee, heard()) == ("p1", [("overdue", None)])
    await office.complete("other")
    assert (office.task("t").assignee, heard()) == ("director", [("overdue", None), ("escalated", "director")])


async def test_a_later_handler_can_bar_a_holder_whom_a_route_kept():
    class Recuse(Handler):
        async def handle(self, ctx):
            ctx.bar("p1", Reason("recused"))

    chain = '[[chains]]\nhandlers = ["allocate", "recuse"]\n'
    office = office_with(REPLACE, settings=chain, handlers={"recuse": Recuse})
    office.add_task("t", "p1")
    await office.look("t")
    assert "p1 is barred" in office.failures["t"]


@pytest.mark.parametrize("hindrance", ["a pause", "a busy row"])
async def test_a_route_replaces_the_choice_though_its_first_look_was_put_off(engine, database_url, clock, hindrance):
    async with driven(database_url, f"[[routes]]\n{REPLACE}", clock=clock, **DIRECTORY) as warden:
        clock.advance(HOUR)
        task = await engine.create_task(await engine.start(), "approve", "sam")
        await engine.set_due(task, clock.now() + 99 * HOUR)
        if hindrance == "a pause":
            await brake.pause(warden.pool, "taking", "operator", clock.now())
            await warden.look(task)
            await brake.resume(warden.pool, "taking", clock.now())
        else:
            async with engine.pool.acquire() as other, other.transaction():
                await other.execute("select from act_ru_task for update")
                await warden.look(task)
        assert await engine.assignee(task) == "sam"
        await warden.look(task)
        assert await engine.assignee(task) == "p1"


async def test_a_route_does_not_leave_an_approval_with_whoever_completed_the_last_step(engine, database_url, clock):
    async with driven(
        database_url, f'[[routes]]\nmatch.step = "approve"\n{REPLACE}', clock=clock, **DIRECTORY
    ) as warden:
        clock.advance(HOUR)
        await warden.look(review := await engine.create_task(case := await engine.start(), "review"))
        await complete_unclaimed(engine, case, review, "p1")
        await warden.look(review, approve := await engine.create_task(case, "approve", "p1"))
        assert await engine.assignee(approve) == "p2"


async def test_the_turns_of_candidate_users_are_forgotten_from_the_oldest(engine, database_url, clock, monkeypatch):
    monkeypatch.setattr(turns, "OF_CANDIDATES_KEPT", 1)
    async with driven(database_url, '[[routes]]\nmatch.step = "review"', clock=clock, **DIRECTORY) as warden:
        await warden.look(await engine.create_task(await engine.start(), "review", POOL))
        for pair in (["p1", "p2"], ["p2", "p3"], ["p3", "q1"]):
            task = await engine.create_task(await engine.start(), "review")
            await engine.pool.execute(
                """insert into act_ru_identitylink (id_, type_, user_id_, task_id_)
                   select gen_random_uuid(), 'candidate', unnest($1::text[]), $2""",
                pair,
                task,
            )
            await warden.look(task)
        await turns.forget_unused(warden.pool)
        assert sorted((await turns.read(warden.pool, False, -1)).values()) == ["p1", "p3"]
