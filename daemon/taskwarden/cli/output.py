"""Prints results for people, as JSON or as CSV."""

import sys
from collections.abc import AsyncIterable, Iterable, Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Any

import click

from taskwarden.cli.shell import Function
from taskwarden.model.text import plain


def json_option(function: Function) -> Function:
    """Gives the command `form`: "json" or None."""
    return click.option("--json", "form", flag_value="json", default=None, help="Print JSON.")(function)


def listing_options(function: Function) -> Function:
    """Gives the command `form`: "json", "csv" or None."""
    return json_option(click.option("--csv", "form", flag_value="csv", default=None, help="Print CSV.")(function))


def print_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value, enc_hook=str)))


def print_record(record: Mapping[str, Any], form: str | None, zone: tzinfo) -> None:
    if form == "json":
        print_json(record)
        return
    width = max(map(len, record))
    for name, value in record.items():
        click.echo(f"{name:<{width}}  {plain(_text(value, zone))}")


def print_listing(
    rows: Iterable[Mapping[str, Any]], columns: Sequence[str], form: str | None, zone: tzinfo, empty: str
) -> None:
    """JSON has every key of the rows; the other forms have `columns`."""
    if form == "json":
        print_json(list(rows))
    elif form == "csv":
        from taskwarden.model.spreadsheets import csv_head, csv_lines

        click.echo(csv_head(columns) + csv_lines(([row[name] for name in columns] for row in rows), zone), nl=False)
    elif lines := [[plain(_text(row[name], zone)) for name in columns] for row in rows]:
        _print_table([[name.replace("_", " ").upper() for name in columns], *lines])
    else:
        click.echo(empty)


async def print_pages(
    pages: AsyncIterable[Sequence[Mapping[str, Any]]], fields: Sequence[str], form: str, zone: tzinfo
) -> None:
    """As JSON or CSV, each as it comes. JSON has every key of the rows, and CSV has `fields`."""
    import msgspec

    from taskwarden.model.spreadsheets import csv_chunks

    write = sys.stdout.buffer.write
    if form == "csv":
        cells = ([[row[name] for name in fields] for row in rows] async for rows in pages)
        async for chunk in csv_chunks(fields, cells, zone):
            write(chunk)
        return
    before = b"[\n"
    async for rows in pages:
        if rows:
            write(before + b",\n".join(map(msgspec.json.encode, rows)))
            before = b",\n"
    write(b"[]\n" if before == b"[\n" else b"\n]\n")


def _print_table(lines: Sequence[Sequence[str]]) -> None:
    # A rich table would cut ids short to fit the terminal, and takes a second for a thousand rows.
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        sys.stdout.write("  ".join(cells).rstrip() + "\n")


def _text(value: object, zone: tzinfo) -> str:
    if isinstance(value, datetime):
        return value.astimezone(zone).isoformat(" ", "seconds")
    if isinstance(value, list | tuple):
        return ", ".join(_text(part, zone) for part in value)
    return "" if value is None else str(value)
