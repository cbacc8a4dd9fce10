from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import holidays
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taskwarden.model.errors import Rejected, SettingsError
from taskwarden.plugin import Calendar, parse_duration
from taskwarden.settings import explained

MINUTE = timedelta(minutes=1)
CHINA = {"country": "CN", "timezone": "Asia/Shanghai", "hours": ["09:00-12:00", "13:00-18:00"]}


def due(start, duration, **changes):
    calendar = Calendar(**CHINA | changes)
    moment = calendar.add(datetime.fromisoformat(start).replace(tzinfo=calendar.timezone), parse_duration(duration))
    return f"{moment.astimezone(calendar.timezone):%Y-%m-%d %H:%M}"


@pytest.mark.parametrize(
    ("start", "duration", "expected"),
    [
        ("2025-03-03 11:00", "PT2H", "2025-03-03 14:00"),  # the clock stops for lunch
        ("2025-03-03 12:30", "PT1H", "2025-03-03 14:00"),
        ("2025-03-03 10:00", "PT2H", "2025-03-03 12:00"),
        ("2025-03-03 10:00", "P3D", "2025-03-06 10:00"),
        ("2025-03-07 17:00", "PT2H", "2025-03-10 10:00"),
        ("2025-03-08 03:00", "P1D", "2025-03-10 18:00"),
        ("2025-03-03 10:00", "P1DT4H", "2025-03-04 15:00"),
        ("2025-03-08 03:00", "PT0S", "2025-03-08 03:00"),
        ("2025-09-30 17:00", "PT2H", "2025-10-09 10:00"),  # National Day and Mid-Autumn
        ("2025-09-26 17:00", "PT2H", "2025-09-28 10:00"),  # a make-up Sunday
        ("2024-12-31 17:00", "PT2H", "2025-01-02 10:00"),
        ("2011-12-30 17:00", "PT2H", "2011-12-31 10:00"),  # made up for a holiday of the next year
    ],
)
def test_working_time_in_china(start, duration, expected):
    assert due(start, duration) == expected


@pytest.mark.parametrize("choice", [{"make_up_days": False}, {"days_off": [date(2025, 9, 28)]}])
def test_an_office_may_keep_the_make_up_sunday_off(choice):
    assert due("2025-09-26 17:00", "PT2H", **choice) == "2025-09-29 10:00"


def test_own_days_regions_and_weekends():
    assert due("2025-09-30 17:00", "PT2H", days_on=["2025-10-06"]) == "2025-10-06 10:00"
    assert due("2025-03-03 17:00", "PT2H", days_off="2025-03-04..2025-03-06") == "2025-03-07 10:00"
    assert due("2025-03-07 17:00", "PT2H", weekend="Sun") == "2025-03-08 10:00"
    assert due("2025-03-06 17:00", "PT2H", country="SA") == "2025-03-09 10:00"
    assert due("2025-01-03 17:00", "PT2H", country="de") == "2025-01-06 10:00"
    assert due("2025-01-03 17:00", "PT2H", country="DE", region="BY") == "2025-01-07 10:00"


@pytest.mark.parametrize(
    ("at", "opens"),
    [("03-03T10:00", "03-03T10:00"), ("03-03T09:00", "03-03T09:00"), ("03-03T12:00", "03-03T13:00"),
     ("03-07T18:00", "03-10T09:00"), ("03-04T00:00", "03-04T09:00")],
)  # fmt: skip
def test_next_open(at, opens):
    at, opens = (datetime.fromisoformat(f"2025-{text}+08:00") for text in (at, opens))
    assert Calendar(**CHINA).next_open(at) == opens


def test_a_year_without_a_decree_is_guessed_until_the_site_completes_it():
    known, start, end = (datetime(year, 6, 1, tzinfo=UTC) for year in (2025, 2060, 2061))
    assert Calendar(**CHINA).guessed_years(known, known) == []
    assert Calendar(**CHINA).guessed_years(start, end) == [2060, 2061]
    assert Calendar(**CHINA, complete_years=[2060]).guessed_years(start, end) == [2061]
    assert Calendar(**CHINA | {"country": "DE"}).guessed_years(start, end) == []
    assert Calendar(**CHINA | {"country": "DE"}).guessed_years(*[start.replace(year=2200)] * 2) == [2200]


def test_counting_for_centuries_is_refused():
    calendar, start = Calendar(timezone="UTC", hours="09:00-09:01"), datetime(2025, 1, 1, tzinfo=UTC)
    with pytest.raises(Rejected, match="50 years"):
        calendar.add(start, parse_duration("PT80000H"))
    with pytest.raises(Rejected, match="50 years"):
        calendar.between(start, start.replace(year=9000))


@pytest.mark.parametrize(
    ("wrong", "complaint"),
    [
        ({"country": "China"}, "ISO 3166"),
        ({"country": "DE", "region": "BZ"}, "unknown region 'BZ'"),
        ({"country": None, "region": "BY"}, "needs its country"),
        ({"hours": []}, "one span"),
        ({"hours": ["9-17"]}, "not a span"),
        ({"hours": ["22:00-06:00"]}, "two spans"),
        ({"hours": ["09:00-25:00"]}, "24:00"),
        ({"hours": ["09:00-13:00", "12:00-18:00"]}, "overlap"),
        ({"weekend": ["sundy"]}, "'sunday'"),
        ({"weekend": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]}, "no day"),
        ({"days_off": ["2025-02-30"]}, "neither a date"),
        ({"days_off": ["2025-02-03..9999-01-01"]}, "a year at most"),
        ({"days_off": ["2025-02-03"], "days_on": ["2025-02-01..2025-02-05"]}, "2025-02-03 is in both"),
        ({"timezone": "Beijing"}, "timezone"),
    ],
)
def test_a_wrong_calendar_gets_one_sentence(wrong, complaint):
    with pytest.raises(SettingsError, match=complaint), explained():
        Calendar(**CHINA | wrong)


# Each is a few days before something awkward: clocks that change (at midnight, by half an hour), holidays, New Year.
PLACES = [
    ("Asia/Shanghai", "CN", "2025-09-25"),
    ("Asia/Shanghai", "CN", "2025-01-23"),
    ("Europe/Berlin", "DE", "2025-03-28"),
    ("Europe/Berlin", "DE", "2025-10-24"),
    ("America/Santiago", "CL", "2025-04-03"),
    ("America/Santiago", "CL", "2025-09-04"),
    ("Australia/Lord_Howe", "AU", "2025-04-03"),
    ("Africa/Cairo", "EG", "2025-10-28"),
    ("Pacific/Kiritimati", "KI", "2025-12-28"),
    ("America/Los_Angeles", "US", "2025-12-28"),
]


@settings(max_examples=250)
@given(
    place=st.sampled_from(PLACES),
    edges=st.lists(st.integers(0, 96), min_size=2, max_size=6, unique=True).map(sorted),
    own_days=st.dictionaries(st.integers(0, 8), st.booleans()),
    start=st.integers(0, 4 * 96).map(lambda quarters: quarters * 15) | st.integers(0, 4 * 1440),
    days=st.integers(0, 3),
    minutes=st.integers(1, 90),
)
def test_the_calendar_agrees_with_counting_minute_by_minute(place, edges, own_days, start, days, minutes):
    zone, public, first = ZoneInfo(place[0]), holidays.country_holidays(place[1]), date.fromisoformat(place[2])
    spans = [(opens * 15, closes * 15) for opens, closes in zip(edges[::2], edges[1::2], strict=False)]
    worked = {first + timedelta(days=day): on for day, on in own_days.items()}
    calendar = Calendar(
        timezone=place[0],
        country=place[1],
        hours=["{}:{:02}-{}:{:02}".format(*divmod(opens, 60), *divmod(closes, 60)) for opens, closes in spans],
        days_on=[day for day, on in worked.items() if on],
        days_off=[day for day, on in worked.items() if not on],
    )

    def is_open(moment):
        wall = moment.astimezone(zone)
        in_hours = any(opens <= wall.hour * 60 + wall.minute < closes for opens, closes in spans)
        return in_hours and worked.get(wall.date(), public.is_working_day(wall.date()))

    began = end = datetime(first.year, first.month, first.day, tzinfo=UTC) + start * MINUTE
    wanted = days * sum(closes - opens for opens, closes in spans) + minutes
    open_minutes = []
    while len(open_minutes) < wanted:
        if is_open(end):
            open_minutes.append(end)
        end += MINUTE

    assert calendar.add(began.astimezone(zone), parse_duration(f"P{days}DT{minutes}M")) == end
    assert calendar.between(began, end) == wanted * MINUTE == -calendar.between(end, began)
    assert calendar.next_open(began) == open_minutes[0]
    if wanted > minutes:
        assert calendar.shift(end, -minutes * MINUTE) == open_minutes[-minutes - 1] + MINUTE
