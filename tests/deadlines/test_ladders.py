from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.deadlines.support import (
    CALENDAR,
    DAY,
    ESCALATE,
    HOOK,
    HOUR,
    MONDAY,
    last_reason,
    office_with,
    policy,
    reload,
    shanghai,
    start,
    told,
)

TICK = timedelta(milliseconds=1)
REMIND = '{ at = "75%", do = "remind" }'
AGAIN = '{ at = "due+P2D", do = "escalate" }'
LADDER = policy(REMIND, ESCALATE, AGAIN)


async def test_each_step_fires_once_and_on_time():
    office = await start(LADDER)
    for wait, news, holder in [
        (3 * HOUR, ["reminder u1"], "u1"),
        (HOUR, ["escalated u1", "escalated m1"], "m1"),
        (2 * DAY, ["escalated m1", "escalated m2"], "m2"),
    ]:
        await office.advance(wait - TICK)
        await office.look("t")
        assert told(office) == []
        await office.advance(TICK)
        await office.look("t", "t")
        assert (told(office), office.task("t").assignee) == (news, holder)
    assert (office.watch("t").wake_at, office.outcomes) == (None, {"t": "timeout"})


async def test_under_no_policy_holder_and_manager_are_told_and_nothing_moves():
    office = await start()
    assert office.watch("t").state is None
    await office.advance(30 * DAY)
    await office.look("t")
    assert told(office) == ["overdue u1", "overdue m1"]
    assert (office.task("t").assignee, office.outcomes) == ("u1", {"t": "timeout"})


async def test_a_task_completed_just_before_meets_its_deadline():
    office = await start(policy(ESCALATE))
    await office.advance(4 * HOUR - TICK)
    await office.complete("t")
    await office.advance(DAY)
    assert (told(office), office.outcomes) == ([], {"t": "met"})


async def test_a_reminder_repeats_up_to_its_limit():
    office = await start(policy('{ at = "due-PT1H", do = "remind", every = "PT2H", times = 3 }'))
    hours = []
    for hour in range(1, 24):
        await office.advance(HOUR)
        hours += [hour] * len(told(office))
    assert hours == [3, 5, 7]


async def test_after_downtime_reminders_merge_and_the_steps_left_keep_their_spacing():
    early = '{ at = "25%", do = "remind", every = "PT30M", times = 3 }'
    office = await start(policy(AGAIN, ESCALATE, early, REMIND, '{ at = "due+P1D", do = "remind" }'))
    await office.jump(30 * DAY)
    assert office.notices[0].facts == {"merged": 4, "holder": "u1"}
    assert told(office) == ["reminder u1", "escalated u1", "escalated m1"]
    await office.advance(2 * DAY - TICK)
    assert told(office) == ["reminder m1"]
    await office.advance(TICK)
    assert told(office) == ["escalated m1", "escalated m2"]


async def test_spacing_after_downtime_is_working_time():
    office = await start(CALENDAR + policy(ESCALATE, AGAIN, calendar="office"))
    await office.jump(shanghai("2026-03-14 22:00") - office.now)  # a Saturday night
    assert (office.task("t").assignee, office.watch("t").wake_at) == ("m1", shanghai("2026-03-17 18:00"))


async def test_reminders_come_in_office_hours():
    steps = '{ at = "50%", do = "remind" }', '{ at = "due-PT2H", do = "remind" }'
    office = await start(CALENDAR + policy(*steps, calendar="office", deadline="P2D"), due=None)
    assert office.watch("t").wake_at == shanghai("2026-03-03 09:00")
    await office.advance(DAY)
    assert office.watch("t").wake_at == shanghai("2026-03-03 16:00")


async def test_moving_the_date_rearms_only_the_steps_that_then_lie_ahead():
    office = await start(LADDER)
    await office.advance(5 * HOUR)
    told(office)
    await office.edit("t", due=MONDAY + 4.5 * HOUR)
    assert told(office) == []
    await office.edit("t", due=MONDAY + 6 * HOUR, assignee="u2")  # 75% of that has passed
    await office.advance(HOUR)
    assert told(office) == ["escalated u2", "escalated m1"]
    await office.edit("t", due=MONDAY + DAY)
    await office.advance(13 * HOUR)
    assert told(office) == ["reminder m1"]


async def test_a_step_that_is_reached_again_has_a_fresh_deadline():
    office = await start(policy(REMIND, deadline="PT4H"), due=None, case="c")
    await office.advance(5 * HOUR)
    await office.complete("t")
    office.add_task("again", "u1", case="c")
    await office.look("again")
    await office.advance(3 * HOUR)
    assert (told(office), office.task("again").due) == (["reminder u1"] * 2, MONDAY + 9 * HOUR)


async def test_after_a_suspension_steps_keep_their_order_and_it_escalates_once():
    office = await start(LADDER)
    await office.edit("t", suspended=True)
    await office.advance(9 * DAY)
    await office.look("t")
    assert (told(office), office.outcomes) == ([], {})
    await office.edit("t", suspended=False)
    assert told(office) == ["reminder u1", "escalated u1", "escalated m1"]
    assert (office.task("t").due, office.outcomes) == (MONDAY + 4 * HOUR, {"t": "timeout"})


async def test_notify_tells_each_person_once():
    steps = '{ do = "notify", to = ["holder", "s1", "u1", "administrators"] }', '{ do = "notify", to = "s1" }'
    office = await start(policy(*steps, '{ at = "50%", do = "notify", to = "manager" }'))
    await office.advance(DAY)
    assert told(office) == ["reminder m1", "overdue u1", "overdue s1", "overdue admin"]


async def test_an_overdue_task_that_nobody_answers_for_is_told_to_the_administrators():
    office = await start(assignee=None)
    await office.advance(DAY)
    assert told(office) == ["overdue admin"]


@pytest.mark.parametrize(("before", "after"), [(50, 80), (90, 90)])
async def test_priority_is_raised_and_never_lowered(before, after):
    raising = '{ at = "50%", do = "raise_priority", to = 80 }'
    office = await start(policy(raising, ESCALATE, when=f"task.priority == {before}"), priority=before)
    await office.advance(DAY)
    assert (office.task("t").priority, office.task("t").assignee) == (after, "m1")


async def test_calls_go_out_once_and_keep_their_spacing():
    transfer = '{ do = "call", channel = "oa", action = "transfer", data = { why = "late" } }'
    office = await start(HOOK + policy(transfer, '{ at = "due+P1D", do = "call", channel = "oa", action = "reject" }'))

    def calls():
        return [(call.payload["action"], call.payload["data"]) for call in office.deliveries if call.kind == "call"]

    await office.jump(5 * DAY)
    await office.look("t")
    assert calls() == [("transfer", {"why": "late"})]
    await office.order("t", "trigger")
    await office.advance(5 * DAY)
    assert calls() == [("transfer", {"why": "late"}), ("reject", {})]


@pytest.mark.parametrize("due", [None, MONDAY + DAY])
async def test_only_the_named_timer_fires_a_step_early_and_only_once(due):
    office = await start(policy('{ do = "escalate", timer = "late" }'), due=due)
    await office.fire_timer("t", "other")
    assert told(office) == []
    await office.fire_timer("t", "late")
    await office.fire_timer("t", "late")
    await office.advance(2 * DAY)
    assert told(office) == ["escalated u1", "escalated m1"]


async def test_a_timer_that_fired_in_our_downtime_adds_no_second_escalation():
    office = await start(policy(ESCALATE, '{ at = "due+P2D", do = "escalate", timer = "late" }'))
    office.clock.advance(9 * DAY)
    await office.fire_timer("t", "late")
    await office.advance(DAY)
    assert office.task("t").assignee == "m1"
    await office.fire_timer("t", "late")
    assert office.task("t").assignee == "m2"


async def test_a_timer_heard_during_a_suspension_is_not_lost():
    office = await start(policy('{ do = "escalate", timer = "late" }'), suspended=True)
    await office.fire_timer("t", "late")
    assert told(office) == []
    await office.edit("t", suspended=False)
    assert office.task("t").assignee == "m1"


async def test_trigger_fires_the_next_escalation_in_place_of_its_time():
    office = await start(LADDER)
    await office.order("t", "trigger")
    await office.advance(DAY)
    assert told(office) == ["escalated u1", "escalated m1", "reminder m1"]
    await office.order("t", "trigger")
    await office.order("t", "trigger")
    assert (office.task("t").assignee, last_reason(office)["code"]) == ("m2", "no_escalation_left")


async def test_a_trigger_that_moves_nothing_spends_no_step():
    office = await start(policy('{ do = "escalate", to = "u9" }'))
    await office.order("t", "trigger")
    await office.advance(DAY)
    assert [entry.action for entry in office.audit] == ["stay", "stay"]


@pytest.mark.parametrize(
    ("given", "fields", "code"),
    [("", {}, "no_policy"), (LADDER, {"suspended": True}, "suspended"),
     ("deadlines.enabled = false\n" + LADDER, {}, "deadlines_off")],
)  # fmt: skip
async def test_a_trigger_that_can_do_nothing_says_why(given, fields, code):
    office = await start(given, **fields)
    await office.order("t", "trigger")
    assert (office.task("t").assignee, last_reason(office)["code"]) == ("u1", code)


@pytest.mark.parametrize(
    "changed",
    [
        policy('{ at = "80%", do = "remind" }', '{ at = "due+PT1H", do = "escalate", to = "s1" }', AGAIN),
        policy(AGAIN),
        policy(AGAIN, ESCALATE, REMIND),
        policy(REMIND, ESCALATE, AGAIN, match='{ process = ["claim", "loan"] }'),
    ],
)
async def test_a_changed_policy_fires_no_step_again_and_loses_none(changed):
    office = await start(LADDER)
    await office.advance(DAY)
    told(office)
    await reload(office, changed)
    assert told(office) == []
    await office.advance(DAY + 4 * HOUR)
    assert told(office) == ["escalated m1", "escalated m2"]


async def test_a_step_added_to_a_policy_applies_to_open_tasks():
    office = await start(policy(ESCALATE))
    await reload(office, policy(REMIND, ESCALATE))
    await office.advance(3 * HOUR)
    assert told(office) == ["reminder u1"]


@pytest.mark.parametrize("year", [1900, 9000])
async def test_absurd_dates_break_no_calendar(year):
    office = office_with(CALENDAR + policy(REMIND, ESCALATE, AGAIN, calendar="office"))
    await office.advance(HOUR)
    await start(office=office, due=MONDAY.replace(year=year))
    assert told(office) == (["reminder u1", "escalated u1", "escalated m1"] if year == 1900 else [])


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(["run", "down", "pause"]), st.integers(1, 6000)), max_size=8))
async def test_whatever_the_outages_it_climbs_one_level_at_a_time(history):
    third = '{ at = "due+P3D", do = "escalate" }'
    office = await start(CALENDAR + policy(REMIND, ESCALATE, AGAIN, third, calendar="office", deadline="P1D"), due=None)
    for what, minutes in history:
        seen = len(office.audit)
        if what == "pause":
            await office.edit("t", suspended=True)
        await (office.advance if what == "run" else office.jump)(timedelta(minutes=minutes))
        await office.edit("t", suspended=False)
        if what != "run":
            assert sum(entry.action == "assign" for entry in office.audit[seen:]) <= (what == "down")
    await office.advance(30 * DAY)
    assert [entry.became for entry in office.audit if entry.action == "assign"] == ["m1", "m2", "m3"]
    assert told(office).count("reminder u1") == 1
