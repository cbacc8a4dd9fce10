import json
from datetime import UTC, datetime, timedelta

import pytest

from taskwarden.directory.absences import away, back
from taskwarden.model.people import Absence


def at(day):
    return datetime(2090, 3, day, tzinfo=UTC)


@pytest.fixture(autouse=True)
async def _people(taskwarden):
    people = "id,name,department,roles,active\nu1,=1+1,d1,clerk,\nu2,,d1,clerk,\nu3,,d1,clerk,no\nu4,,d2,,\n"
    await taskwarden("directory import", people=people)


async def states(taskwarden):
    return [row["state"] for row in json.loads((await taskwarden("directory show --json")).stdout)]


async def test_away_and_back(taskwarden, version):
    result = await taskwarden("away u1 --from 2020/3/4 --until 2090年3月5日 --substitute u2")
    assert result.stdout == "u1 is away from 2020-03-04 through 2090-03-05, with u2 as substitute.\n"
    assert (await taskwarden("directory show --csv")).stdout.splitlines() == [
        "\ufeffrole,department,person,name,state,away_until,substitute",
        "clerk,d1,u1,'=1+1,away,2090-03-06 00:00:00+08:00,u2",
        "clerk,d1,u2,,available,,",
        "clerk,d1,u3,,inactive,,",
        ",d2,u4,,available,,",
    ]
    assert (await taskwarden("back u1")).stdout.startswith("Ended the absence from 2020-03-04")
    assert (await taskwarden("back u1")).stdout == "u1 is not away now.\n"
    assert (await states(taskwarden))[0] == "available"
    assert await version() == 3


async def test_show_can_be_narrowed(taskwarden):
    for option, people in (("--role clerk", ["u1", "u2", "u3"]), ("--department d2", ["u4"])):
        rows = json.loads((await taskwarden(f"directory show --json {option}")).stdout)
        assert [row["person"] for row in rows] == people


async def test_imports_keep_an_absence_by_hand_and_it_names_the_substitute(taskwarden, stored):
    await taskwarden("away u1 --substitute u2")
    await taskwarden("directory import", absences="person,from,substitute\nu1,2020-01-01,u4\n")
    assert (await stored()).absence("u1", at(1)).substitute == "u2"
    await taskwarden("directory import", absences="person,from\n")
    assert (await states(taskwarden))[0] == "away"


async def test_an_early_return_outlives_imports_until_the_dates_change(taskwarden):
    imported = "person,from,until\nu1,2020-01-01,2090-01-01\n"
    await taskwarden("directory import", absences=imported)
    await taskwarden("back u1")
    await taskwarden("directory import", absences=imported + "u2,2020-01-01,\n")
    assert (await states(taskwarden))[:2] == ["available", "away"]
    await taskwarden("directory import", absences=imported.replace("2090", "2091"))
    assert (await states(taskwarden))[:2] == ["away", "available"]


async def test_back_leaves_planned_absences_unless_told(database):
    await away(database.pool, Absence("u1", at(1), at(5)), "operator", at(1))
    await away(database.pool, planned := Absence("u1", at(10), at(12)), "operator", at(1))
    assert (await back(database.pool, "u1", "operator", at(2))).standing == [planned]
    assert await back(database.pool, "u1", "operator", at(2), cancel_planned=True) == ([planned], [])


async def test_a_second_entry_corrects_the_first(database, stored):
    await away(database.pool, Absence("u1", at(1)), "operator", at(1))
    await away(database.pool, Absence("u1", at(3), at(5), "u2"), "operator", at(2))
    directory = await stored()
    assert directory.absence("u1", at(2)) == Absence("u1", at(1), at(3))
    assert directory.absence("u1", at(5) - timedelta(seconds=1)).substitute == "u2"
    assert directory.absence("u1", at(5)) is None


@pytest.mark.parametrize(
    ("line", "status", "complaint"),
    [
        ("away u9", 1, 'has the id "u9"'),
        ("back u9", 1, 'has the id "u9"'),
        ("away u1 --substitute u9", 1, 'has the id "u9"'),
        ("away u1 --substitute u1", 1, "own substitute"),
        ("away u1 --substitute u3", 1, "inactive"),
        ("away u1 --until 2020-01-01", 1, "in the past"),
        ("away u1 --from 2090-02-01 --until 2090-01-01", 1, "before it begins"),
        ("away u1 --until 03/04/2090", 2, "could be"),
    ],
)
async def test_a_mistake_changes_nothing(taskwarden, version, line, status, complaint):
    result = await taskwarden(line)
    assert (result.exit_code, await version()) == (status, 1)
    assert complaint in result.stderr
