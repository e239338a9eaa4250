"""Turns a table of raw values into typed events, or says which value is wrong."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import TypeVar

import duckdb

from banditops.database import Connection, first_line, render
from banditops.errors import LogError
from banditops.logs.columns import Columns
from banditops.logs.fields import Field, notes_of, read_fields
from banditops.logs.formats.text import line_too_long
from banditops.logs.raw import RawTable
from banditops.logs.rejects import describe, find_rejects

INVALID_ROW = "banditops: invalid row"
TOO_LONG = re.compile("Maximum line size|maximum_object_size")
STORED_NAMES = {"id": "request_id", "eligible": "eligible_arms"}

Result = TypeVar("Result")


def consume_events(
    connection: Connection,
    table: RawTable,
    columns: Columns,
    consume: Callable[[list[Field]], object],
    aside: date | None = None,
) -> list[Field]:
    """Defines the view `parsed`, for `consume` to read.

    It stops at the first impossible value, unless such rows are to get the day `aside`.
    """
    roles = [(STORED_NAMES.get(role, role), name, role) for role, name in columns.roles.items()]
    features = [(name, name, kind) for name, kind in columns.features.items()]

    def attempt() -> list[Field]:
        fields = read_fields(connection, table, columns, [*roles, *features])
        options = {"features": columns.features, "notes": notes_of(connection, table), "aside": aside}
        connection.execute(render("parse_events", fields=fields, stop=INVALID_ROW, **options))
        try:
            consume(fields)
        except duckdb.InvalidInputException as error:
            if INVALID_ROW in str(error):
                raise first_bad_value(connection, table, fields) from None
            raise
        return fields

    try:
        return with_mending(table, attempt)
    except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.BinderException) as error:
        raise unreadable(table.name, error) from None


def with_mending(table: RawTable, read: Callable[[], Result]) -> Result:
    """DuckDB gives up at the first broken line of a CSV file."""
    try:
        return read()
    except duckdb.InvalidInputException as error:
        if table.mend is None or TOO_LONG.search(str(error)):
            raise
    table.mend()
    return read()


def first_bad_value(connection: Connection, table: RawTable, fields: Sequence[Field]) -> LogError:
    [first], total = find_rejects(connection, table, fields, 1)
    others = f" {total:,} rows have such problems." if total > 1 else ""
    return LogError(describe(table, first) + others)


def unreadable(name: str, error: duckdb.Error) -> LogError:
    if "Invalid unicode" in str(error):
        return wrong_encoding(name, "utf-8")
    if TOO_LONG.search(str(error)):
        return line_too_long(f"A line of {name}")
    counts = [line for line in str(error).splitlines() if line.startswith(("Expected Number", "Value with"))]
    return LogError(" ".join([f"{name} cannot be read: {first_line(error)}.", *counts]))


def wrong_encoding(name: str, encoding: str) -> LogError:
    return LogError(
        f"{name} is not {encoding} text. Set `encoding` under [logs] (for init, --encoding) to the one "
        "that it was saved in, such as utf-16, cp932 or cp1252."
    )
