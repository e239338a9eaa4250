"""Turns a table of raw values into typed events, or says which value is wrong."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import duckdb

from banditops.database import Connection, first_line, identifier, literal, render
from banditops.errors import LogError
from banditops.logs.columns import Columns, locate

INVALID_ROW = "banditops: invalid row"
STORED_NAMES = {"id": "request_id", "eligible": "eligible_arms"}
NUMBER_TYPE = re.compile(r"\w+INT|U?INTEGER|DOUBLE|FLOAT|DECIMAL\(.*\)")


@dataclass(frozen=True)
class RawTable:
    """A log that is open as the view `raw`."""

    name: str
    header: Sequence[str]
    place: Callable[[int], str]  # where the user finds the row with this number, counted from 1


@dataclass(frozen=True)
class Field:
    """How one column of `events` comes from the log. `{0}` is the raw value and `{1}` the parsed one."""

    name: str
    column: str
    source: str
    parse: str
    valid: str
    expected: str


def consume_events(connection: Connection, table: RawTable, columns: Columns, statement: str) -> None:
    """Runs a statement that reads the view `parsed`. It stops at the first impossible value."""
    roles = [(STORED_NAMES.get(role, role), name, role) for role, name in columns.roles.items()]
    features = [(name, name, kind) for name, kind in columns.features.items()]
    fields = read_fields(connection, table, columns, [*roles, *features])
    try:
        connection.execute(render("parse_events", fields=fields, features=columns.features, stop=INVALID_ROW))
        connection.execute(statement)
    except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.BinderException) as error:
        if INVALID_ROW in str(error):
            raise first_bad_value(connection, table, fields) from None
        raise unreadable(table.name, error) from None


def unreadable(name: str, error: duckdb.Error) -> LogError:
    if "Invalid unicode" in str(error):
        return wrong_encoding(name, "utf-8")
    counts = [line for line in str(error).splitlines() if line.startswith(("Expected Number", "Value with"))]
    return LogError(" ".join([f"{name} cannot be read: {first_line(error)}.", *counts]))


def wrong_encoding(name: str, encoding: str) -> LogError:
    return LogError(
        f"{name} is not {encoding} text. Set `encoding` under [logs] (for init, --encoding) to the one "
        "that it was saved in, such as utf-16, cp932 or cp1252."
    )


def define_parsers(connection: Connection, time_format: str | None, decimal: str | None) -> None:
    [(utc,)] = connection.execute("select current_setting('TimeZone') = 'UTC'").fetchall()
    try:
        connection.execute(render("parsers", time_format=time_format, decimal=decimal, utc=utc))
    except duckdb.Error as error:
        raise LogError(f"time_format {time_format!r} is not usable: {first_line(error)}") from None


def read_fields(
    connection: Connection, table: RawTable, columns: Columns, wanted: Sequence[tuple[str, str, str]]
) -> list[Field]:
    """Each of `wanted` is a name for the result, a column of the table, and a role or a kind of feature."""
    define_parsers(connection, columns.time_format, columns.decimal)
    raw = connection.table("raw")
    fields = []
    for name, column, meaning in wanted:
        index = locate(column, table.header, table.name)
        parse, valid, expected = _reading(meaning, str(raw.types[index]))
        if meaning == "eligible":
            valid %= f"value_{[role for *_, role in wanted].index('arm')}"
        fields.append(
            Field(name, table.header[index], identifier(raw.columns[index]), parse, valid, expected)
        )
    return fields


def _reading(meaning: str, sql_type: str) -> tuple[str, str, str]:
    """The parser for a column, the test of its result, and that test in words."""
    numeric = NUMBER_TYPE.fullmatch(sql_type) is not None
    number = "{0}::double" if numeric or sql_type == "BOOLEAN" else "parse_number({0}::varchar)"
    # A column of whole numbers turns to floats in pandas as soon as one is missing.
    label = r"regexp_replace({0}::varchar, '\.0+$', '')" if numeric else "parse_label({0}::varchar)"
    if sql_type.startswith("ENUM"):  # a frame's labels are clean already, and a byte each
        label = "{0}"
    time = "as_instant({0})" if sql_type.startswith(("TIMESTAMP", "DATE")) else "parse_time({0}::varchar)"
    flag = "{0}" if sql_type == "BOOLEAN" else "parse_boolean({0}::varchar)"
    # A case, unlike an `or`, looks at the raw text only where the parser gave nothing.
    present, blank_or = "{1} is not null", "case when {1} is null then is_blank({0}::varchar) else %s end"
    separators = "(where a comma or a point is ambiguous, set `decimal`)"
    return {
        "time": (
            time,
            "{1} between timestamptz '1990-01-01' and timestamptz '2200-01-01'",
            "a time such as 2026-03-07 14:30:00. For a date whose order is ambiguous, or another "
            "spelling, set `time_format`, as in '%d/%m/%Y %H:%M'",
        ),
        "id": (label, present, "a request id"),
        "arm": (label, present, "the name of an arm"),
        "slot": (label, present, "a slot"),
        "reward": (
            f"coalesce({number}, {flag}::double)",
            "abs({1}) < 1e100",
            f"a number, true or false {separators}",
        ),
        "propensity": (number, "{1} between 1e-100 and 1", "a propensity above 0 and at most 1"),
        "eligible": (
            "parse_list({0}::varchar)",
            "case when {1} is null then is_blank({0}::varchar) else list_contains({1}, %s::varchar) end",
            'the arms that the request could get, as a,b or ["a", "b"], with the shown arm among them',
        ),
        "category": (label, "true", "any text"),
        "number": (
            f"nullif({number}, 'nan'::double)",
            blank_or % "isfinite({1})",
            f"a finite number or nothing {separators}",
        ),
        "boolean": (flag, blank_or % "true", "true, false or nothing"),
    }[meaning]


def first_bad_value(connection: Connection, table: RawTable, fields: list[Field]) -> LogError:
    [(row, index, value, total)] = connection.execute(render("first_bad_value", fields=fields)).fetchall()
    found = "is empty" if value is None else f"is {literal(value[:80])}"
    others = f" {total:,} rows have such problems." if total > 1 else ""
    field = fields[index]
    return LogError(
        f"{table.name}, {table.place(row)}: column {field.column!r} {found}. "
        f"Expected {field.expected}.{others}"
    )
