"""Writes rows as CSV that a spreadsheet opens safely, with Chinese intact."""

import csv
import io
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Sequence
from datetime import datetime, tzinfo

import msgspec

from taskwarden.model.text import spreadsheet_cell

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads the file in the system's own encoding
LONG_NUMBER = 10**11  # from which a spreadsheet rounds what it shows and saves, unless a tab makes it text


async def csv_chunks(
    header: Sequence[str], pages: AsyncIterable[Iterable[Iterable[object]]], zone: tzinfo
) -> AsyncIterator[bytes]:
    """Nothing comes until the first page has, so that a question that fails leaves no half file."""
    start = BYTE_ORDER_MARK + _lines([header], zone)
    async for rows in pages:
        yield (start + _lines(rows, zone)).encode()
        start = ""
    if start:
        yield start.encode()


def _lines(rows: Iterable[Iterable[object]], zone: tzinfo) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value, zone) for value in row] for row in rows)
    return text.getvalue()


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
        case list() if all(isinstance(part, str) for part in value):
            return spreadsheet_cell(", ".join(value))
    return spreadsheet_cell(msgspec.json.encode(value).decode())
