"""Opens a log file of any kind as a table of raw values."""

import csv
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import duckdb

from banditops.database import Connection, literal, render
from banditops.errors import LogError, NoDataError, UndatedError
from banditops.faults import is_system_fault
from banditops.logs.columns import FileOptions, plain
from banditops.logs.formats import delimited, dsjson, json_lines, sheets, tables, vw
from banditops.logs.formats.text import (
    DAMAGED,
    OPENERS,
    first_lines,
    kind_of,
    open_text,
    plain_copy,
    unended_line,
)
from banditops.logs.parsing import unreadable, wrong_encoding
from banditops.logs.raw import RawTable

FORMATS = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "xlsx"),
    **dict.fromkeys((".duckdb", ".ddb", ".db"), "duckdb"),
    **dict.fromkeys((".vw", ".ldf"), "vw"),
    ".dsjson": "dsjson",
}
DAY_IN_NAME = re.compile(r"(?<!\d)(20\d\d)[-_/]?(\d\d)[-_/]?(\d\d)")
NO_PARTITION = ("__HIVE_DEFAULT_PARTITION__", "NULL")
START_CHARACTERS = 100_000


@contextmanager
def open_log(
    connection: Connection,
    path: Path,
    wanted: Collection[str],
    options: FileOptions,
    *,
    growing: bool = False,
    within: Path | None = None,
) -> Iterator[RawTable]:
    """Defines the view `raw`. The wanted column names tell the header from any title above it.

    Of a file that is `growing`, only whole lines are read. Any copy is made `within` that folder.
    """
    with (
        _named_errors(path, options),
        tempfile.TemporaryDirectory(prefix="banditops-", dir=within) as scratch,
    ):
        table = _open(connection, path, wanted, options, Path(scratch), growing)
        yield _with_partitions(connection, table, path)


@contextmanager
def _named_errors(path: Path, options: FileOptions) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise wrong_encoding(str(path), options.encoding) from None
    except (duckdb.InvalidInputException, duckdb.IOException, *DAMAGED, csv.Error) as error:
        if is_system_fault(error):
            raise
        if isinstance(error, duckdb.Error):
            raise unreadable(str(path), error) from None
        raise LogError(f"{path} cannot be read: {error}") from None


def format_of(path: Path, options: FileOptions) -> str:
    """By the setting, the suffix and, for text, how it starts."""
    by_name = options.format or FORMATS.get(kind_of(path))
    if options.format or by_name not in (None, "json"):
        return by_name or ""
    with _named_errors(path, options), open_text(path, options.encoding) as text:
        start = text.read(START_CHARACTERS).lstrip()
    if by_name == "json" or start.startswith("{"):
        return "dsjson" if re.search(r'"(_label_cost|_multi)"', start) else "json"
    return "vw" if re.match(r"(shared|\d+:\S+:\S+[^|\n]*)? *\|", start) else "csv"


def _open(
    connection: Connection,
    path: Path,
    wanted: Collection[str],
    options: FileOptions,
    scratch: Path,
    growing: bool,
) -> RawTable:
    if path.stat().st_size == 0:
        raise NoDataError(f"{path} is empty.")
    kind, name, readable = format_of(path, options), str(path), path
    if kind == "parquet":
        return tables.open_parquet(connection, path)
    if kind == "duckdb":
        return tables.open_query(connection, path, options.query, scratch)
    if kind == "xlsx":
        return sheets.open_sheet(connection, path, options.sheet, wanted, scratch)

    if kind in ("csv", "vw"):  # a JSON array may be one long line
        first_lines(path, options.encoding, delimited.HEADER_WITHIN_LINES)
    with open_text(path, options.encoding) as text, path.open("rb") as file:
        start, marked = text.read(START_CHARACTERS), file.read(1) == b"\xef"
    if not start.strip():
        raise NoDataError(f"{path} is empty.")
    if "\0" in start[:100]:  # UTF-16 without its mark is valid UTF-8
        raise UnicodeError
    if growing or options.encoding != "utf-8" or path.suffix.lower() in OPENERS or (marked and kind != "csv"):
        readable = plain_copy(path, options.encoding, scratch, whole_lines=growing)
        if readable.stat().st_size == 0:
            raise NoDataError(f"{path} has no whole line.")
    if kind == "csv":
        table = delimited.open_csv(connection, readable, name, wanted, scratch)
    elif kind == "json":
        table = json_lines.open_json(connection, readable, name, wanted)
    elif kind == "vw":
        table = vw.open_vw(connection, readable, name, wanted, day_in_name(path) or options.day, scratch)
    else:
        table = dsjson.open_dsjson(connection, readable, name, wanted, day_in_name(path) or options.day)
    if kind in ("vw", "dsjson") and "time" not in table.header:
        raise UndatedError(f"{path} has no times. Put its date in its name, or set `day` under [logs].")
    return replace(table, unended_line=partial(unended_line, readable))


def day_in_name(path: Path) -> date | None:
    """In the file's own name, or in the folders just above it, as in 2026/03/07/log.vw."""
    for match in reversed(DAY_IN_NAME.findall("/".join(path.parts[-4:]))):
        with suppress(ValueError):
            return date(*map(int, match))
    return None


def _with_partitions(connection: Connection, table: RawTable, path: Path) -> RawTable:
    """Folders such as `os=ios` give columns that the file lacks."""
    folders = (part.partition("=") for part in path.parent.parts)
    present = set(map(plain, table.header))
    values = {
        unquote(key): unquote(value) for key, equals, value in folders if equals and plain(key) not in present
    }
    if not values:
        return table
    constants = ["null::varchar" if value in NO_PARTITION else literal(value) for value in values.values()]

    def extend() -> None:
        connection.execute(render("add_partitions", constants=constants))

    def mend() -> None:
        assert table.mend is not None
        table.mend()
        extend()

    extend()
    return replace(table, header=[*values, *table.header], mend=table.mend and mend)
