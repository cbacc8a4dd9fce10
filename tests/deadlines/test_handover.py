import pytest
from msgspec.structs import replace

from taskwarden.plugin import Absence
from tests.deadlines.support import (
    DAY,
    ESCALATE,
    HOUR,
    MONDAY,
    PEOPLE,
    last_reason,
    office_with,
    policy,
    start,
    told,
)

TWICE = policy('{ do = "escalate", every = "PT1H", times = 2 }')


def changed(person_id, **fields):
    return [replace(person, **fields) if person.id == person_id else person for person in PEOPLE]


@pytest.mark.parametrize(
    ("directory", "task", "manager"),
    [
        ({"people": changed("u1", manager="s2")}, {}, "s2"),
        ({}, {"assignee": "u2"}, "m1"),
        ({}, {"assignee": "m1"}, "m2"),
        ({"people": changed("u1", manager="u1")}, {}, "m1"),
        ({"people": changed("u1", manager="gone")}, {}, "m1"),
        ({"people": changed("m1", active=False)}, {}, "m2"),
        ({"absences": [Absence("m1", MONDAY + HOUR)]}, {}, "m2"),
        ({}, {"starter": "m1"}, "m2"),
        ({}, {"assignee": None, "owner": "m1"}, None),
        ({}, {"assignee": None, "candidates": ("u1", "u2")}, "m1"),
        ({}, {"assignee": "U2"}, "m1"),
        ({}, {"assignee": "#nobody#region"}, "m2"),
    ],
)
async def test_who_the_manager_is(directory, task, manager):
    office = await start(office=office_with(policy(ESCALATE), **directory), **task)
    await office.advance(DAY)
    assert office.task("t").assignee == manager


async def test_a_manager_who_held_another_step_is_passed_over_on_record():
    office = office_with(policy(ESCALATE))
    office.add_task("first", "m1", case="c", step="register")
    await office.complete("first")
    await start(office=office, case="c")
    await office.advance(DAY)
    [[person, why]] = last_reason(office)["facts"]["passed_over"]
    assert (office.task("t").assignee, person, why["code"]) == ("m2", "m1", "held_step")


async def test_two_people_who_manage_each_other_do_not_pass_it_back():
    office = await start(office=office_with(TWICE, people=changed("m1", manager="u1")))
    await office.advance(DAY)
    assert office.task("t").assignee == "m2"


@pytest.mark.parametrize(
    ("to", "task", "problem"),
    [
        ("manager", {"assignee": "m3"}, "no_manager"),
        ("manager", {"assignee": "stranger"}, "no_manager"),
        ("manager", {"delegated": True, "owner": "u2"}, "delegated"),
        ("s1", {"starter": "s1"}, "person_unfit"),
        ("#clerk#north", {"starter": "u2"}, "empty_pool"),
        ("#clerk", {"assignee": "stranger"}, "empty_pool"),
    ],
)
async def test_with_nobody_left_it_stays_and_the_administrators_are_told(to, task, problem):
    office = await start(policy(f'{{ do = "escalate", to = "{to}" }}'), **task)
    holder = office.task("t").assignee
    await office.advance(DAY)
    await office.look("t")
    assert office.notices[0].facts["problem"] == last_reason(office)["code"] == problem
    assert (told(office), office.task("t").assignee) == (["unassignable admin", f"overdue {holder}"], holder)


async def test_to_a_named_person():
    office = await start(policy('{ do = "escalate", to = "s2" }'))
    await office.advance(DAY)
    assert [notice.facts for notice in office.notices] == [{"from": "u1", "to": "s2"}] * 2
    assert told(office) == ["escalated u1", "escalated s2"]


@pytest.mark.parametrize("pool", ["#senior#north", "#senior"])
async def test_a_pool_takes_its_turns_and_the_ladder_goes_on(pool):
    steps = f'{{ do = "escalate", to = "{pool}" }}', '{ at = "due+P1D", do = "escalate" }'
    office = await start(policy(*steps, match='{ role = "clerk" }'), assignee="#clerk#north")
    office.add_task("t2", "#clerk#north", due=MONDAY + 5 * HOUR)
    await office.look("t2")
    await office.advance(DAY)
    assert [office.task(task).assignee for task in ("t", "t2")] == ["s1", "s2"]
    assert [n.recipient for n in office.notices if n.kind == "escalated"] == ["u1", "s1", "u2", "s2"]
    await office.advance(DAY)
    assert [office.task(task).assignee for task in ("t", "t2")] == ["m1", "m1"]


async def test_a_pool_does_not_hand_it_back_to_its_holder():
    office = await start(policy('{ do = "escalate", to = "#clerk#north" }'))
    await office.advance(DAY)
    assert office.task("t").assignee == "u2"


@pytest.mark.parametrize(("to", "newcomer"), [("manager", "m1"), ("#senior", "s1")])
async def test_administrators_hear_once_when_the_model_gives_a_newcomer_another_step(to, newcomer):
    office = await start(policy(f'{{ do = "escalate", to = "{to}" }}'), case="c")
    await office.advance(DAY)
    await office.complete("t")
    told(office)
    office.add_task("sent back", newcomer, case="c")
    await office.look("sent back")
    assert told(office) == []
    office.add_task("next", newcomer, case="c", step="approve")
    await office.look("next")
    await office.look("next")
    assert office.notices[0].facts == {"problem": "brought_in", "holder": newcomer, "step": "review"}
    assert told(office) == ["unassignable admin"]
