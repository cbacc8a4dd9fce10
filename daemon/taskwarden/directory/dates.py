"""Dates and times as people write them. One that could mean two days is refused."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from taskwarden.directory import cells
from taskwarden.directory.tables import shown
from taskwarden.model.errors import SettingsError
from taskwarden.model.sources import DateOrder
from taskwarden.site import Site

_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}
_WEEKDAY = re.compile(r"\(?(?:(?:星期|周)[一二三四五六日天]|\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b\.?,?)\)?")
_YEAR_LAST = re.compile(r"(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.] ?(?P<year>\d{4}|\d\d)(?!\d)")
_DATES = (
    re.compile(r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)(?: ?[日号])?"),
    re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?!\d)"),
    re.compile(r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]+)\.?,?[- /]?(?P<year>\d{4}|\d\d(?![\d:]))"),
    re.compile(r"(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})"),
    _YEAR_LAST,
)
_TIME = re.compile(
    r"(?P<before>上午|下午|晚上)? ?(?P<hour>\d\d?)(?:[:点时](?:(?P<minute>\d\d?)(?:[:分](?:(?P<second>\d\d?)秒?)?)?)?"
    r"|(?= ?[ap]))(?P<fraction>[.,]\d+)? ?(?P<after>[ap]\.?m\.?)?"
    r" ?(?:utc|gmt)?(?P<zone>z|[+-]\d\d(?::?\d\d)?|(?<=[ct]))?"
)
_SPAN = re.compile(r"\d\d?:\d\d ?-\d\d:\d\d")  # 09:00-12:00 is a morning, unless a T shows it to be ISO 8601
_NO_END = {"长期", "待定", "至今", "open", "indefinite", "tbd", "infinity"}
_HALF_DAYS = {"": (0, 24), "全天": (0, 24), "上午": (0, 12), "am": (0, 12), "下午": (12, 24), "pm": (12, 24)}
_EXCEL_EPOCH = datetime.combine(date(1899, 12, 30), time())


def order_shown_by(values: Iterable[object]) -> DateOrder | None:
    """25/04/2027 shows how to read 03/04/2027 in the same file, unless another date says otherwise."""
    orders: set[DateOrder] = set()
    for value in values:
        if (found := _YEAR_LAST.match(_folded(value))) and len(found["year"]) == 4:
            if int(found["first"]) > 12:
                orders.add("dmy")
            if int(found["second"]) > 12:
                orders.add("mdy")
    return orders.pop() if len(orders) == 1 else None


def looks_like_a_date(cell: object) -> bool:
    value = str(cell).strip().casefold()
    return not value.isdecimal() and any(form.match(value) for form in _DATES)


class Dates:
    def __init__(self, zone: tzinfo, order: DateOrder | None = None, *, inferred: DateOrder | None = None) -> None:
        self._zone = zone
        self._order = order
        self._inferred = inferred  # from other dates, which says nothing of where a short year stands

    def start(self, cell: object) -> datetime:
        if cells.is_nothing(_folded(cell)):
            raise ValueError("it is empty, and every absence needs a beginning")
        return self._instant(cell, is_end=False)

    def end(self, cell: object) -> datetime | None:
        """The first instant back at work."""
        value = _folded(cell)
        if cells.is_nothing(value) or value in _NO_END or re.match(r"9999\D|99991231|.*[-/.]9999\b", value):
            return None
        return self._instant(cell, is_end=True)

    def _instant(self, cell: object, *, is_end: bool) -> datetime:
        value = _folded(cell)
        if re.fullmatch(r"[3-7]\d{4}(?:\.\d+)?", value):  # a date in a cell that has lost its format
            moment = _EXCEL_EPOCH + timedelta(seconds=round(float(value) * 86400))
            value = str(moment if float(value) % 1 else moment.date())
        found = next(filter(None, (form.match(value) for form in _DATES)), None)
        midnight = self._day(found) if found else None
        if found and midnight:
            rest = value[found.end() :].lstrip(" ,t").removeprefix("at ")
            if rest in _HALF_DAYS:
                return self._placed(midnight + timedelta(hours=_HALF_DAYS[rest][is_end]))
            if (clock := _TIME.fullmatch(rest)) and (since := _since_midnight(clock)) is not None:
                if clock["zone"] is None:
                    return self._placed(midnight + since)
                if not _SPAN.fullmatch(value[found.end() :].strip()) and (offset := _offset(clock["zone"])) is not None:
                    return (midnight + since - offset).replace(tzinfo=UTC)
        raise ValueError(f"{shown(cell)} is not a date with its year, such as 2027-03-04 or 2027-03-04 13:30")

    def _placed(self, local: datetime) -> datetime:
        return local.replace(tzinfo=self._zone, fold=1).astimezone(UTC)

    def _day(self, found: re.Match[str]) -> datetime | None:
        year = int(found["year"]) + (2000 if len(found["year"]) == 2 else 0)
        if found.re is _YEAR_LAST:
            day, month = self._day_and_month(found)
        else:
            day, month = int(found["day"]), int(found["month"]) if found["month"].isdecimal() else 0
            month = _MONTH.get(found["month"], month)
        try:
            return datetime.combine(date(year, month, day), time()) if 1900 <= year < 9999 else None
        except ValueError:
            return None

    def _day_and_month(self, found: re.Match[str]) -> tuple[int, int]:
        first, second, year = int(found["first"]), int(found["second"]), found["year"]
        if order := self._order or (self._inferred if len(year) == 4 else None):
            return (first, second) if order == "dmy" else (second, first)
        if len(year) == 2:
            raise ValueError(f"{shown(found[0])} does not show which part is the year; write it like 2027-03-04")
        if first != second and max(first, second) <= 12:
            raise ValueError(
                f"{shown(found[0])} could be {year}-{second:02}-{first:02} or {year}-{first:02}-{second:02};"
                " write the one that is meant"
            )
        return max(first, second), min(first, second)


@contextmanager
def typed_dates(site: Site) -> Iterator[Dates]:
    """For what an operator types: it is read as the site's files are, and a wrong date is a wrong call."""
    try:
        yield Dates(site.zone, site.settings.directory.date_order)
    except ValueError as error:
        raise SettingsError(f"{error}.") from None


def _folded(cell: object) -> str:
    return " ".join(_WEEKDAY.sub(" ", unicodedata.normalize("NFKC", cells.text(cell)).casefold()).split())


def _since_midnight(clock: re.Match[str]) -> timedelta | None:
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if clock["fraction"] and not clock["second"]:
        return None
    if half := clock["before"] or clock["after"]:
        morning = half.startswith(("a", "上午"))
        if (morning and hour > 12) or (hour == 12 and half in ("上午", "晚上")):  # noon to some, midnight to others
            return None
        hour = hour % 12 + (0 if morning else 12) if hour <= 12 else hour
    since = timedelta(hours=hour, minutes=minute, seconds=second)
    return since if minute < 60 and second < 60 and since <= timedelta(days=1) else None


def _offset(zone: str) -> timedelta | None:
    digits = zone[1:].replace(":", "").ljust(4, "0")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return None if offset > timedelta(hours=14) else -offset if zone.startswith("-") else offset
