"""Business calendars: which days are worked, and in which hours."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cached_property
from importlib.metadata import version
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import PlainValidator, model_validator

from taskwarden.model.durations import Duration
from taskwarden.model.sections import Section, several, unknown_name
from taskwarden.model.working_time import NOTHING, Hours, WorkingTime

if TYPE_CHECKING:
    from holidays import HolidayBase

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HOURS = re.compile(r"([0-9]{1,2}):([0-5][0-9]) *[-–~] *([0-9]{1,2}):([0-5][0-9])")
_INSTANT = timedelta.resolution

# These move days by a decree each year. For a year whose decree it lacks, the library guesses in silence.
_DECREED_YEARLY = {"BY", "CN", "HU", "RU", "UZ", "VN"}


def _entries(given: object) -> list[str]:
    return [str(entry).strip() for entry in several(given)]


def _hours(given: object) -> tuple[Hours, ...]:
    spans = []
    for entry in _entries(given):
        if not (match := _HOURS.fullmatch(entry)):
            raise ValueError(f"{entry!r} is not a span of hours, such as 09:00-12:00")
        opens, closes = (timedelta(hours=int(match[part]), minutes=int(match[part + 1])) for part in (1, 3))
        if not opens < closes <= timedelta(days=1):
            raise ValueError(f"{entry!r} must end after it begins and by 24:00, so write a night shift as two spans")
        spans.append(Hours(opens, closes))
    spans.sort()
    if not spans or any(earlier.closes > later.opens for earlier, later in pairwise(spans)):
        raise ValueError("needs one span of hours or more, which do not overlap")
    return tuple(spans)


def _weekend(given: object) -> tuple[int, ...]:
    days = set()
    for entry in _entries(given):
        if not (named := {number for number, name in enumerate(_WEEKDAYS) if entry.lower() in (name, name[:3])}):
            raise ValueError(unknown_name("day", entry, _WEEKDAYS))
        days |= named
    if len(days) == len(_WEEKDAYS):
        raise ValueError("leaves no day to work on")
    return tuple(sorted(days))


def _dates(given: object) -> tuple[date, ...]:
    days: set[date] = set()
    for entry in _entries(given):
        start, is_range, end = entry.partition("..")
        try:
            first, last = date.fromisoformat(start.strip()), date.fromisoformat(end.strip() if is_range else start)
        except ValueError:
            raise ValueError(f"{entry!r} is neither a date (2028-01-26) nor a range (2028-01-26..2028-02-01)") from None
        if not 0 <= (last - first).days <= 366:
            raise ValueError(f"{entry!r} must run forwards, for a year at most")
        days.update(_days(first, last))
    return tuple(sorted(days))


def _days(first: date, last: date) -> Iterator[date]:
    return map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))


Dates = Annotated[tuple[date, ...], PlainValidator(_dates)]


class Calendar(Section):
    """A `[calendars.NAME]` table. Instants may come in any zone, and are returned in UTC."""

    timezone: ZoneInfo
    hours: Annotated[tuple[Hours, ...], PlainValidator(_hours)] = _hours("09:00-17:00")
    country: str | None = None
    region: str | None = None
    weekend: Annotated[tuple[int, ...], PlainValidator(_weekend)] | None = None  # None: the country's
    make_up_days: bool = True
    days_off: Dates = ()
    days_on: Dates = ()
    complete_years: tuple[int, ...] = ()  # those whose whole schedule the site has entered itself

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if both := set(self.days_on).intersection(self.days_off):
            raise ValueError(f"{min(both)} is in both days_on and days_off")
        if self.country is None and self.region is not None:
            raise ValueError("a region needs its country")
        self._holidays()
        return self

    def add(self, start: datetime, duration: Duration) -> datetime:
        """The first instant at which that much working time has passed."""
        return self._time.shift(start, self.length(duration))

    def shift(self, start: datetime, by: timedelta) -> datetime:
        """The same for plain working time, which may be negative."""
        return self._time.shift(start, by)

    def between(self, start: datetime, end: datetime) -> timedelta:
        return self._time.between(start, end)

    def length(self, duration: Duration) -> timedelta:
        """A day is as long as the calendar's hours."""
        return duration.days * self._day + duration.time

    def next_open(self, at: datetime) -> datetime:
        """That instant if the office is open, else when it next opens."""
        return self._time.shift(at, _INSTANT) - _INSTANT

    def guessed_years(self, start: datetime, end: datetime) -> list[int]:
        """The years in that time whose holidays are not known. What is counted across one is provisional."""
        first = max(start.astimezone(self.timezone).year, self._last_known_year + 1)
        return [
            year for year in range(first, end.astimezone(self.timezone).year + 1) if year not in self.complete_years
        ]

    def __repr_args__(self) -> Iterator[tuple[str | None, object]]:
        """The settings' fingerprint is taken from this, and new holiday data must have open tasks looked at again."""
        yield from super().__repr_args__()
        if self.country is not None:
            yield "holidays", version("holidays")

    @cached_property
    def _time(self) -> WorkingTime:
        return WorkingTime(self.timezone, self.hours, self._working_days)

    @cached_property
    def _day(self) -> timedelta:
        return sum((hours.closes - hours.opens for hours in self.hours), NOTHING)

    @cached_property
    def _last_known_year(self) -> int:
        if (public := self._holidays()) is None:
            return date.max.year
        decreed = getattr(public, "special_public_holidays", ()) if public.country in _DECREED_YEARLY else ()
        return max(decreed, default=public.end_year)

    def _working_days(self, year: int) -> Iterator[date]:
        public = self._holidays(year - 1, year, year + 1)  # a day may be made up across New Year
        days_on, days_off = set(self.days_on), set(self.days_off)
        for day in _days(date(year, 1, 1), date(year, 12, 31)):
            if day in days_on or (day not in days_off and self._is_usually_worked(day, public)):
                yield day

    def _is_usually_worked(self, day: date, public: "HolidayBase | None") -> bool:
        if public is None:
            return day.weekday() not in ((5, 6) if self.weekend is None else self.weekend)
        if self.make_up_days and public.is_weekend(day) and public.is_working_day(day):
            return True
        return day not in public and not (
            public.is_weekend(day) if self.weekend is None else day.weekday() in self.weekend
        )

    def _holidays(self, *years: int) -> "HolidayBase | None":
        if self.country is None:
            return None
        import holidays  # takes a tenth of a second, and not every site has a country

        code = self.country.upper()
        try:
            return holidays.country_holidays(code, subdiv=self.region, years=years)
        except NotImplementedError:
            if regions := holidays.list_supported_countries().get(code):
                raise ValueError(unknown_name("region", str(self.region), regions)) from None
            place = self.country if self.region is None else f"{self.country}-{self.region}"
            raise ValueError(f"no holidays are known for {place!r}: use an ISO 3166 code, such as CN or DE") from None
