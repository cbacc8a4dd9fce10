"""Each guarantee's check fails on evidence that breaks it. The mutants reach only three of the six."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from faults.checker import DEADLINE, check
from faults.evidence import Entry, Evidence, Notice, Version, Waits

START = datetime(2027, 3, 1, tzinfo=UTC)
SECOND = timedelta(seconds=1)
POOL = "#clerk#north"

MADE = Version(1, "t", "c", False, False, 1, START, 1, POOL, None, False, None, START)
GIVEN = MADE._replace(
    ours=True,
    transaction=2,
    committed=START + SECOND,
    rev=2,
    assignee="u100",
    due=START + DEADLINE,
)
ASSIGN = Entry("t", 2, START, "allocate", "assign", POOL, "u100", {"facts": {}})
SET_DUE = Entry("t", 2, START, "escalate", "set_due", None, GIVEN.due.isoformat(), {})
TOLD = Notice("n1", "t", "assigned", "u100")
SOUND = Evidence(
    now=START + 2 * SECOND,
    versions={"t": [MADE, GIVEN]},
    audit=[ASSIGN, SET_DUE],
    starters={"c": "u105"},
    outcomes={},
    dropped=set(),
    unsent=0,
    gathering=set(),
    dead_letters=[],
    schema_changes=[],
    deadlocks=0,
    notices=[TOLD, TOLD],
    waits=Waits(),
)


def test_a_sound_run_passes():
    assert not any(check(SOUND).values())


@pytest.mark.parametrize(
    ("guarantee", "changes"),
    [
        ("Nothing is lost", {"notices": []}),
        ("Nothing is lost", {"now": START + 2 * DEADLINE}),
        ("Nothing happens twice", {"notices": [TOLD, TOLD._replace(id="n2")]}),
        ("Nothing happens twice", {"outcomes": {"t": 2}}),
        ("Four eyes, on every path", {"starters": {"c": "u100"}}),
        ("Four eyes, on every path", {"versions": {"t": [MADE, GIVEN], "o": [MADE._replace(assignee="u100")]}}),
        ("A person's act wins", {"versions": {"t": [MADE, MADE._replace(assignee="u101"), GIVEN]}}),
        ("A person's act wins", {"versions": {"t": [MADE, GIVEN._replace(rev=1)]}}),
        ("The engine comes first", {"waits": Waits(user_for_us=3.1)}),
        ("The engine comes first", {"schema_changes": ["act_ru_task.ours text"]}),
        ("Every change has a reason", {"audit": [ASSIGN]}),
        ("Every change has a reason", {"audit": [ASSIGN._replace(transaction=3), SET_DUE]}),
    ],
)
def test_a_breach_is_laid_at_its_guarantee_alone(guarantee, changes):
    assert [name for name, breaches in check(replace(SOUND, **changes)).items() if breaches] == [guarantee]
