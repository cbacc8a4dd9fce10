"""A small organisation: clerks u1 and u2 under m1, who heads north; m2 heads the region and m3 the head office."""

import json
from datetime import UTC, datetime, timedelta

from taskwarden.plugin import Department
from taskwarden.testing import Office, member

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
MONDAY = datetime(2026, 3, 2, 1, tzinfo=UTC)  # 09:00 in Shanghai

PEOPLE = [
    member("u1", "clerk", "north", manager="m1"),
    member("u2", "clerk", "north"),
    member("s1", "senior", "north"),
    member("s2", "senior", "north"),
    member("m1", "head", "north"),
    member("m2", "head", "region"),
    member("m3", "head", "top"),
]
DEPARTMENTS = [
    Department("north", parent="region", head="m1"),
    Department("region", parent="top", head="m2"),
    Department("top", head="m3"),
]
CALENDAR = """
[calendars.office]
country = "CN"
timezone = "Asia/Shanghai"
hours = ["09:00-12:00", "13:00-18:00"]
"""
HOOK = '[channels.oa]\ntype = "webhook"\nurl = "http://127.0.0.1/never-called"\nsecret = "s"\n'
ESCALATE = '{ at = "due", do = "escalate" }'


def policy(*steps, **settings):
    lines = [f"{name} = {value if value.startswith('{') else json.dumps(value)}" for name, value in settings.items()]
    return "\n".join(["[[policies]]", *lines, f"steps = [{', '.join(steps)}]" if steps else "", ""])


def office_with(settings="", **changes):
    given = {"people": PEOPLE, "departments": DEPARTMENTS, "now": MONDAY} | changes
    return Office(f'administrators = ["admin"]\n{settings}', **given)


async def start(settings="", *, office=None, assignee="u1", **fields):
    """An office that has seen the task `t`, which is due in four hours unless the caller says otherwise."""
    office = office or office_with(settings)
    office.add_task("t", assignee, **{"due": office.now + 4 * HOUR} | fields)
    await office.look("t")
    return office


async def reload(office, settings):
    office.reload(f'administrators = ["admin"]\n{settings}')
    await office.sweep()


def told(office):
    """Who has been told what since the last call."""
    assert office.failures == {}
    news = [f"{notice.kind} {notice.recipient}" for notice in office.notices if notice.kind != "assigned"]
    office.notices.clear()
    return news


def last_reason(office):
    return json.loads(office.audit[-1].reason)


def shanghai(text):
    return datetime.fromisoformat(f"{text}+08:00")
