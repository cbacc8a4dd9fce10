import re

import pytest

from taskwarden.plugin import SettingsError
from taskwarden.testing import Office
from tests.deadlines.support import CALENDAR, ESCALATE, policy
from tests.fixtures import manual


@pytest.mark.parametrize(
    ("wrong", "complaint"),
    [
        (policy(deadline="P1M"), "policies[1].deadline: 'P1M' could mean two things"),
        ("[[policies]]\ndeadline = 3", "not a duration with a unit"),
        (policy(deadline="PT0S"), "longer than nothing"),
        (CALENDAR + policy(calendar="ofice"), "policies[1].calendar: unknown calendar 'ofice'"),
        (policy('"escalate"'), "a step is a table"),
        (policy(ESCALATE, '{ do = "escalte" }'), "steps[2]: unknown step 'escalte'; the nearest known one is 'esc"),
        (policy('{ do = "remind", at = 75 }'), "steps[1].at: 75 is none of"),
        (policy('{ do = "remind", at = "due+2" }'), "with a unit"),
        (policy('{ do = "remind", to = "u1" }'), "unknown key 'to'"),
        (policy('{ do = "remind", every = "PT1H" }'), "every needs times"),
        (policy('{ do = "remind", times = 3 }'), "times needs every"),
        (policy('{ do = "remind", every = "PT0S", times = 3 }'), "longer than nothing"),
        (policy('{ do = "remind", every = "PT1H", times = 101 }'), "100"),
        (policy(*['{ do = "remind" }'] * 51), "at most 50"),
        (policy(ESCALATE, ESCALATE), "two steps escalate at 'due'"),
        (policy('{ do = "escalate", to = "#a#b#c" }'), "none of manager"),
        (policy('{ do = "notify", to = "#a#b#c" }'), "#role#department"),
        (policy('{ do = "escalate", to = "starter" }'), "none of manager"),
        (policy('{ do = "raise_priority" }'), "policies[1].steps[1].to is required"),
        (policy('{ do = "call", channel = "oa", action = "approve" }'), "steps[1]: unknown channel 'oa'"),
    ],
)
def test_a_wrong_policy_gets_one_sentence(wrong, complaint):
    with pytest.raises(SettingsError, match=re.escape(complaint)):
        Office(wrong)


@pytest.mark.parametrize("page", ["deadlines.md", "calendars.md"])
def test_the_manual_s_examples_are_valid(page):
    for example in manual.examples(page, "toml"):
        Office(example if "[calendars.office]" in example else example + CALENDAR)
