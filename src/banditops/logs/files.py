"""Opens a CSV or Parquet file as a table of raw values."""

import csv
import gzip
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import duckdb

from banditops.database import Connection, exact_path, render
from banditops.errors import LogError, NoDataError
from banditops.logs.columns import plain
from banditops.logs.parsing import RawTable, unreadable, wrong_encoding

PARQUET_SUFFIXES = (".parquet", ".pq")
UNSUPPORTED_SUFFIXES = {".json", ".jsonl", ".ndjson", ".xls", ".xlsx", ".zip", ".zst", ".bz2", ".xz"}
DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 50


@contextmanager
def open_log(
    connection: Connection, path: Path, wanted: Collection[str], encoding: str
) -> Iterator[RawTable]:
    """Defines the view `raw`. The wanted column names tell the header from any title above it."""
    if UNSUPPORTED_SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes[-2:]):
        raise LogError(f"{path}: only CSV (plain or .gz) and Parquet files can be read.")
    try:
        if path.stat().st_size == 0:
            raise NoDataError(f"{path} is empty.")
        if path.suffix.lower() in PARQUET_SUFFIXES:
            connection.execute(render("open_parquet", path=exact_path(path)))
            yield RawTable(str(path), connection.table("raw").columns, lambda row: f"row {row}")
        else:
            with _as_utf8(path, encoding) as readable:
                yield _open_csv(connection, readable, str(path), wanted)
    except UnicodeError:
        raise wrong_encoding(str(path), encoding) from None
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        raise unreadable(str(path), error) from None
    except (OSError, EOFError, csv.Error) as error:
        raise LogError(f"{path} cannot be read: {error}") from None


def _open_csv(connection: Connection, path: Path, name: str, wanted: Collection[str]) -> RawTable:
    with _text(path) as text:
        lines = list(islice(text, HEADER_WITHIN_LINES))
    if not any(line.strip() for line in lines):
        raise NoDataError(f"{name} is empty.")
    skip, delimiter, header = _find_header(lines, wanted)
    connection.execute(
        render("open_csv", path=exact_path(path), skip=skip, delimiter=delimiter, width=len(header))
    )

    def line_of(row: int) -> str:
        with _text(path) as text:
            reader = csv.reader(islice(text, skip, None), delimiter=delimiter)
            next(islice(filter(None, reader), row, None), None)
            return f"line {skip + reader.line_num}"

    return RawTable(name, header, line_of)


def _find_header(lines: list[str], wanted: Collection[str]) -> tuple[int, str, list[str]]:
    """The lines above the header, its delimiter and its names. The header names most wanted columns."""
    names = {plain(name) for name in wanted}
    readings = [
        (skip, delimiter, [cell.strip() for cell in next(csv.reader(lines[skip:], delimiter=delimiter))])
        for skip in range(len(lines))
        for delimiter in DELIMITERS
    ]

    def merit(reading: tuple[int, str, list[str]]) -> tuple[int, int]:
        titles = {plain(cell) for cell in reading[2] if any(character.isalpha() for character in cell)}
        return len(names & titles), len(titles)

    return max(readings, key=merit)


def _text(path: Path, encoding: str = "utf-8-sig") -> IO[str]:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=encoding, newline="")
    return path.open(encoding=encoding, newline="")


@contextmanager
def _as_utf8(path: Path, encoding: str) -> Iterator[Path]:
    """DuckDB reads UTF-8 only."""
    if encoding == "utf-8":
        yield path
        return
    with (
        _text(path, encoding) as text,
        tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="", suffix=".csv") as copy,
    ):
        shutil.copyfileobj(text, copy)
        copy.flush()
        yield Path(copy.name)
