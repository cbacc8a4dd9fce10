"""Calendars and policies are refused in a sentence, or else they work: on any task, and to the ladder's end."""

import asyncio
from datetime import UTC, datetime, timedelta

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from taskwarden.model.errors import SettingsError
from taskwarden.testing import Office
from tests.deadlines.support import DEPARTMENTS, HOOK, MONDAY, PEOPLE
from tests.fuzz.support import DURATIONS, spoiled, toml

DATES = st.lists(
    st.sampled_from(["2026-03-03", "2026-03-01..2027-03-01", "0001-01-01", "9999-12-31", "2028-02-29"]), max_size=2
)
CALENDARS = st.fixed_dictionaries(
    {"timezone": st.sampled_from(["Asia/Shanghai", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"])},
    optional={
        "hours": st.sampled_from([["09:00-12:00", "13:00-18:00"], "00:00-24:00", "02:00-02:30", ["23:59-24:00"]]),
        "country": st.sampled_from(["CN", "DE", "de", "SA"]),
        "weekend": st.sampled_from([[], ["fri", "sat"], ["mon", "tue", "wed", "thu", "fri", "sat"]]),
        "make_up_days": st.booleans(),
        "days_off": DATES,
        "days_on": DATES,
        "complete_years": st.just([2027]),
    },
) | st.just({"timezone": "Europe/Berlin", "country": "DE", "region": "BY"}).map(dict)
POSITIONS = st.sampled_from(["due", "0%", "50%", "99.999%", "999%"]) | st.builds(
    "due{}{}".format, st.sampled_from("+-"), DURATIONS
)
STEPS = st.builds(
    lambda act, at, repeats: act | {"at": at} | repeats,
    st.sampled_from(
        [
            {"do": "remind"},
            {"do": "notify", "to": ["holder", "owner", "manager", "administrators", "u2"]},
            {"do": "escalate", "timer": "late"},
            {"do": "escalate", "to": "#senior"},
            {"do": "escalate", "to": "u2"},
            {"do": "raise_priority", "to": 80},
            {"do": "call", "channel": "oa", "action": "approve", "data": {"comment": "late"}},
        ]
    ),
    POSITIONS,
    st.just({}) | st.fixed_dictionaries({"every": DURATIONS, "times": st.sampled_from([1, 3, 100])}),
)
POLICIES = st.fixed_dictionaries(
    {"steps": st.lists(STEPS, min_size=1, max_size=3), "deadline": DURATIONS},
    optional={"match": st.just({"process": "claim"}), "when": st.just("task.priority < 90")},
)
DUE = st.sampled_from(
    [
        None,
        MONDAY + timedelta(hours=4),
        MONDAY + timedelta(days=7000),
        datetime(1970, 1, 1, tzinfo=UTC),
        datetime(9999, 12, 31, tzinfo=UTC),
    ]
)


def office_under(policy, calendar=None):
    text = f"policies = [{toml(policy)}]\n"
    if calendar is not None:
        text = f"policies = [{toml(policy | {'calendar': 'office'})}]\ncalendars.office = {toml(calendar)}\n"
    return Office(text + HOOK, people=PEOPLE, departments=DEPARTMENTS, now=MONDAY)


def refused_or_works(policy, calendar=None, due=None):
    """Returns whether they were accepted."""

    async def live():
        office.add_task("t", "#clerk#north", due=due)
        await office.look("t")
        for _ in range(5):
            if office.failures:
                assert office.failures == {"t": "A calendar counts no further than 50 years."}
                return
            if (wake_at := office.watch("t").wake_at) is None:
                return
            assert wake_at > office.now
            office.clock.move_to(wake_at)
            await office.look("t")

    try:
        office = office_under(policy, calendar)
    except SettingsError:
        return False
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(live())
    return True


@given(POLICIES, DUE)
def test_a_policy_at_its_limits(policy, due):
    assume(refused_or_works(policy, due=due))  # so that it fails if all are refused


@settings(max_examples=200)
@given(spoiled(POLICIES))
def test_a_policy_with_a_slip(policy):
    refused_or_works(policy)


@settings(max_examples=25)
@given(POLICIES, CALENDARS, DUE)
def test_a_calendar_at_its_limits(policy, calendar, due):
    assume(refused_or_works(policy, calendar, due))


@given(spoiled(CALENDARS))
def test_a_calendar_with_a_slip(calendar):
    refused_or_works({"deadline": "P3D", "steps": [{"at": "50%", "do": "remind"}]}, calendar)
