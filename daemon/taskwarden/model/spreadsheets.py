"""Writes rows as CSV that a spreadsheet opens safely, with Chinese intact."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Sequence
from datetime import UTC, datetime, tzinfo

import msgspec

LONG_NUMBER = 10**11  # from which a spreadsheet rounds what it shows and saves, unless a tab makes it text
# Where a spreadsheet splits at semicolons, one of them or a line break begins a cell too.
_FORMULA = re.compile(r"""^(?=[\t\r]) | (?: ^ | (?<=[;\n]) ) (?= ' | [^\S\n]* "* [-=+@＝＋－＠] )""", re.VERBOSE)
# What some spreadsheet, in some locale, reads as a number, a sum of money, a time, a truth value or an error.
_VALUE = re.compile(
    r"""(?! [1-9][0-9]{0,10}$ | 0$ )  # a short whole number is shown as it was written
        (?! [^:]*:.*- )  # and so is a time with an offset
        (?: (?=\D*\d)
            (?: [-\d\s.,:/%()$¥￥€£．／：－年月日时分秒] | (?<=\d)t(?=\d) | [上下]午 | [ap]m?\b
              | jan(?:uary)? | feb(?:ruary)? | mar(?:ch)? | apr(?:il)? | may | june? | july? | aug(?:ust)?
              | sep(?:t|tember)? | oct(?:ober)? | nov(?:ember)? | dec(?:ember)? )+
            (?: e[-+]?\d+\s* )?
          | \s* (?: true | false | \#n/a | \#\w+[!?] | \#div/0! ) \s* )""",
    re.IGNORECASE | re.VERBOSE,
)


async def csv_chunks(
    header: Sequence[str], pages: AsyncIterable[Iterable[Iterable[object]]], zone: tzinfo
) -> AsyncIterator[bytes]:
    """Nothing comes until the first page has, so that a question that fails leaves no half file."""
    start = csv_head(header)
    async for rows in pages:
        yield start + csv_lines(rows, zone)
        start = b""
    if start:
        yield start


def csv_head(header: Sequence[str]) -> bytes:
    return BOM_UTF8 + csv_lines([header], UTC)  # without that mark, Excel reads it in the system's own encoding


def csv_lines(rows: Iterable[Iterable[object]], zone: tzinfo) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value, zone) for value in row] for row in rows)
    return text.getvalue().encode()


def _cell(value: object, zone: tzinfo) -> object:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() if abs(value) >= LONG_NUMBER:
            return f"{value}\t"
        case int() | float():
            return value
        case str():
            return spreadsheet_cell(value)
        case datetime(tzinfo=None):
            return value.isoformat(" ", "seconds")
        case datetime():
            return value.astimezone(zone).isoformat(" ", "seconds")
        case list() | tuple() if all(isinstance(part, str) for part in value):
            return spreadsheet_cell(", ".join(value))
    return spreadsheet_cell(msgspec.json.encode(value).decode())


def spreadsheet_cell(text: str) -> str:
    """A quote before it keeps it from being run as a formula. A tab after it, which does not show, keeps it from
    being read as a value, as 007 or an 18-digit key would be. Taking them away always gives the text back.
    """
    text = _FORMULA.sub("'", text)
    return f"{text}\t" if text.endswith("\t") or _VALUE.fullmatch(text) else text
