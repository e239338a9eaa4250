"""How each column of `events` is parsed from a log, and what values it may have."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import duckdb

from banditops.database import Connection, first_line, identifier, render
from banditops.errors import LogError
from banditops.logs.columns import Columns, locate, plain
from banditops.logs.raw import RawTable

NUMBER_TYPE = re.compile(r"\w+INT|U?INTEGER|DOUBLE|FLOAT|DECIMAL\(.*\)")
ABSENT = "null::varchar"
TRIMMED_LABEL = "nullif({0}, '')"
MONTHS = 12


@dataclass(frozen=True)
class Field:
    """How one column of `events` comes from the log. `{0}` is the raw value and `{1}` the parsed one."""

    name: str
    column: str
    source: str
    parse: str
    valid: str
    expected: str


def define_parsers(
    connection: Connection,
    time_format: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
) -> None:
    [(utc,)] = connection.execute("select current_setting('TimeZone') = 'UTC'").fetchall()
    try:
        connection.execute(
            render("parsers", time_format=time_format, decimal=decimal, date_order=date_order, utc=utc)
        )
    except duckdb.Error as error:
        raise LogError(f"time_format {time_format!r} is not usable: {first_line(error)}") from None


def read_fields(
    connection: Connection, table: RawTable, columns: Columns, wanted: Sequence[tuple[str, str, str]]
) -> list[Field]:
    """Each of `wanted` is a name for the result, a column of the table, and a role or a kind of feature.

    A feature that the table lacks is missing in every row.
    """
    raw, fields = connection.table("raw"), []
    order: str | None = columns.date_order
    titles = set(map(plain, table.header))
    for name, column, meaning in wanted:
        source, sql_type = ABSENT, "VARCHAR"
        if column not in columns.features or plain(column) in titles:
            index = locate(column, table.header, table.name)
            column, source, sql_type = (
                table.header[index],
                identifier(raw.columns[index]),
                str(raw.types[index]),
            )
        parse, valid, expected = _reading(meaning, sql_type)
        if meaning == "eligible":
            valid %= f"value_{[role for *_, role in wanted].index('arm')}"
        elif meaning == "id" and not columns.is_joined:
            valid = "true"
        elif meaning == "time" and sql_type == "VARCHAR":
            order = order or evident_date_order(connection, source)
        if parse == TRIMMED_LABEL and source != ABSENT:
            source = f"trim({source}::varchar)"  # a step earlier, or `nullif` would trim twice
        fields.append(Field(name, column, source, parse, valid, expected))
    define_parsers(connection, columns.time_format, columns.decimal, order)
    return fields


def notes_of(connection: Connection, table: RawTable) -> list[str]:
    """The columns of `raw` beyond the header's."""
    return connection.table("raw").columns[len(table.header) :]


def evident_date_order(connection: Connection, column: str) -> str | None:
    """A 13 or more in the first or second place of a date settles which is the day."""
    for start_only in (True, False):
        [(first, second)] = connection.execute(
            render("date_order", column=column, start_only=start_only)
        ).fetchall()
        if first is None:
            return None
    return None if (first > MONTHS) == (second > MONTHS) else "dmy" if first > MONTHS else "mdy"


def _reading(meaning: str, sql_type: str) -> tuple[str, str, str]:
    """The parser for a column, the test of its result, and that test in words."""
    numeric = NUMBER_TYPE.fullmatch(sql_type) is not None
    number = "{0}::double" if numeric or sql_type == "BOOLEAN" else "parse_number({0}::varchar)"
    # A column of whole numbers turns to floats in pandas as soon as one is missing.
    label = r"regexp_replace({0}::varchar, '\.0+$', '')" if numeric else TRIMMED_LABEL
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
            "a time such as 2026-03-07 14:30:00. Where the order of day and month is ambiguous, set "
            "`date_order` to 'dmy' or 'mdy'. For another spelling, set `time_format`",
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
            "as_set({0}::varchar[])" if sql_type.endswith("]") else "parse_list({0}::varchar)",
            "case when {1} is null then is_blank(trim({0}::varchar, '[] ')) "
            "else list_contains({1}, %s::varchar) end",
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
