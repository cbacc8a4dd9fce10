"""Changes to the settings or the task that must neither set off an avalanche nor stop a ladder."""

from datetime import timedelta

import pytest

from taskwarden.model.causes import TimerFired
from taskwarden.plugin import Department, Person, Pool, SettingsError
from taskwarden.testing import member
from tests.deadlines.support import (
    DAY,
    DEPARTMENTS,
    ESCALATE,
    HOOK,
    HOUR,
    MONDAY,
    PEOPLE,
    office_with,
    policy,
    reload,
    start,
    told,
)

APPROVE = '{ do = "call", channel = "oa", action = "approve" }'
FOR_CLAIMS = policy(ESCALATE, match='{ process = "claim" }')


def calls(office):
    return [delivery.payload["action"] for delivery in office.deliveries if delivery.kind == "call"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (policy() + FOR_CLAIMS, FOR_CLAIMS + policy()),
        (policy(), policy(APPROVE)),
        (policy(), policy(ESCALATE)),
        (policy('{ at = "due+P365D", do = "escalate" }'), policy(ESCALATE)),
    ],
)
async def test_an_edit_holds_what_is_long_overdue_until_it_is_released(before, after):
    office = await start(HOOK + before)
    await office.advance(90 * DAY)
    await reload(office, HOOK + after)
    await office.advance(DAY)
    assert (office.task("t").assignee, calls(office), office.watch("t").held) == ("u1", [], True)
    await office.order("t", "release")
    assert (office.task("t").assignee, calls(office)) in (("m1", []), ("u1", ["approve"]))


async def test_a_step_put_before_one_that_has_fired_does_not_take_its_place():
    office = await start(HOOK + policy(APPROVE))
    await office.advance(DAY)
    await reload(office, HOOK + policy('{ do = "call", channel = "oa", action = "log" }', APPROVE))
    await office.order("t", "release")
    assert calls(office) == ["approve", "log"]


async def test_a_timer_from_our_downtime_adds_no_second_escalation():
    office = await start(policy(ESCALATE, '{ at = "due+P1D", do = "escalate", timer = "late" }'))
    await office.jump(3 * DAY)
    await office.advance(timedelta(seconds=1))
    await office._handle([TimerFired("t", "late", at=MONDAY + 2 * DAY)])
    assert office.task("t").assignee == "m1"


async def test_clearing_a_date_brings_back_the_policys_even_if_that_has_passed():
    office = await start(policy(ESCALATE, deadline="PT2H"), due=MONDAY + 5 * DAY)
    await office.advance(DAY)
    await office.edit("t", due=None)
    assert office.task("t").assignee == "m1"


async def test_of_two_departments_the_tasks_own_head_gets_it():
    both = Person("x", departments=("north", "south"), pools=(Pool("clerk", "north"), Pool("clerk", "south")))
    office = office_with(
        policy(ESCALATE),
        people=[*PEOPLE, both, member("ms", "head", "south")],
        departments=[*DEPARTMENTS, Department("south", head="ms")],
    )
    await start(office=office, assignee="#clerk#south")
    await office.advance(DAY)
    assert office.task("t").assignee == "ms"


@pytest.mark.parametrize(("settings", "holder"), [("", "unknown"), (policy('{ do = "notify", to = "manger" }'), "u1")])
async def test_the_administrators_hear_of_what_reaches_nobody_at_work(settings, holder):
    office = await start(settings, assignee=holder)
    await office.advance(DAY)
    assert "overdue admin" in told(office)


@pytest.mark.parametrize("kinds", ['["escalated"]', '["assigned", "escalated"]'])
async def test_after_an_escalation_to_a_pool_both_holders_hear_of_it_once(kinds):
    office = await start(f"{HOOK}notices = {kinds}\n" + policy('{ do = "escalate", to = "#senior" }'))
    await office.advance(DAY)
    assert [(sent.kind, sent.recipient) for sent in office.deliveries] == [("escalated", "u1"), ("escalated", "s1")]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (policy(ESCALATE, '{ at = "100%", do = "escalate" }'), "two steps escalate"),
        (policy('{ at = "due+P1D", do = "escalate" }', '{ at = "due+PT24H", do = "escalate" }'), "two steps escalate"),
        (policy() + policy(ESCALATE), "same tasks"),
        ('[[chains]]\nhandlers = ["allocate", "notify", "escalate"]', "notify comes before escalate"),
    ],
)
def test_settings_that_could_only_mislead_are_refused(settings, words):
    with pytest.raises(SettingsError, match=words):
        office_with(settings)


async def test_no_date_is_given_while_the_time_is_in_doubt():
    office = office_with(policy(ESCALATE, deadline="PT1H"))
    office._state.may_fire = False
    await start(office=office, due=None)
    assert office.task("t").due is None
    office._state.may_fire = True
    await office.advance(HOUR)
    assert office.task("t").assignee == "m1"
