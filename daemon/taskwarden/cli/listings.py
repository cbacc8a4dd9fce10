"""Prints the lists of `inspect`: a screenful for people, and every row, as it comes, for programs."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Any, TypeVar

import click
import msgspec

from taskwarden.cli.output import print_listing, print_pages
from taskwarden.inspection.inspector import LARGEST_PAGE, PAGE, Inspector, Question
from taskwarden.inspection.phrases import Span, fact_in_words

LONGEST_CELL = 160
_SENTENCES = ("what", "waiting_for")  # columns that are never cut short

Row = TypeVar("Row")
Record = dict[str, Any]


async def print_rows(
    inspector: Inspector,
    question: Question[Row],
    record: Callable[[Row], Record],
    fields: Sequence[str],
    columns: Sequence[str],
    form: str | None,
    limit: int | None,
    empty: str,
) -> None:
    """CSV has `fields`, and a table has `columns`."""
    zone = inspector.site.zone

    async def pages() -> AsyncIterator[list[Record]]:
        if form and limit is None:
            async for rows in inspector.stream(question):
                yield list(map(record, rows))
            return
        left, after = limit or PAGE, None
        while left:
            size = min(left, LARGEST_PAGE)
            page = await inspector.page(question, after, size)
            yield list(map(record, page.rows))
            if (after := page.after) is None:
                return
            left -= size
        click.echo("There are more: raise --limit, or use --csv or --json without it.", err=True)

    await _print(pages(), fields, columns, form, zone, empty)


async def print_all(rows: list[Record], columns: Sequence[str], form: str | None, zone: tzinfo, empty: str) -> None:
    async def pages() -> AsyncIterator[list[Record]]:
        yield rows

    await _print(pages(), columns, columns, form, zone, empty)


async def _print(
    pages: AsyncIterator[list[Record]],
    fields: Sequence[str],
    columns: Sequence[str],
    form: str | None,
    zone: tzinfo,
    empty: str,
) -> None:
    if form:
        await print_pages(pages, fields, form, zone)
    else:
        print_table([row async for rows in pages for row in rows], columns, zone, empty)


def print_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str], zone: tzinfo, empty: str) -> None:
    """A column that is empty throughout is left out."""
    cells = [{name: cell(row[name], zone, whole=name in _SENTENCES) for name in columns} for row in rows]
    print_listing(cells, [name for name in columns if any(row[name] for row in cells)], None, zone, empty)


def cell(value: object, zone: tzinfo, *, whole: bool = False) -> str:
    if isinstance(value, datetime):
        return fact_in_words(value, "en", zone)
    text = "" if value is None else value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return text if whole or len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…"


def lateness(seconds: int | None, zone: tzinfo) -> str | None:
    return None if seconds is None else fact_in_words(Span.of_seconds(seconds), "en", zone)
