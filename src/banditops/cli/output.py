"""Rows as a table, CSV or JSON."""

import csv
import json
import math
import sys
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from itertools import islice
from typing import Any

from banditops.cli.terminal import Format, complain, out, print_table, say
from banditops.errors import BanditopsError

Rows = Iterator[tuple[Any, ...]]

MOST_TABLE_ROWS = 1000
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def print_rows(header: list[str], rows: Rows, output: Format) -> None:
    {Format.table: _table, Format.csv: _csv, Format.json: _json}[output](header, rows)


def _table(header: list[str], rows: Rows) -> None:
    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
        return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

    shown = list(islice(rows, MOST_TABLE_ROWS))
    numeric = [any(type(row[at]) in (int, float, Decimal) for row in shown) for at in range(len(header))]
    cells = [[cell(value) for value in row] for row in shown]
    # Text can be folded between its words, and numbers and dates not at all.
    narrowest = (
        max(map(len, " ".join(column).split()), default=0) for column in zip(header, *cells, strict=True)
    )
    if out.is_terminal and cells and sum(min(width, 30) + 3 for width in narrowest) > out.width:
        for number, row in enumerate(cells, 1):
            print_table((f"Row {number}", ""), zip(header, row, strict=True))
            say()
    else:
        print_table(header, cells, numeric)
    if next(rows, None):
        complain("warning", f"Only the first {MOST_TABLE_ROWS} rows are shown. --format csv gives them all.")


def _csv(header: list[str], rows: Rows) -> None:
    def cell(value: Any) -> Any:
        if isinstance(value, bool):
            return str(value).lower()
        # A spreadsheet would run text such as =1+1 as a formula. A plain number such as -1 is harmless.
        risky = isinstance(value, str) and value.startswith(FORMULA_STARTS)
        return f"'{value}" if risky and not value[1:].replace(".", "", 1).isdigit() else value

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(cell, header))
    writer.writerows(map(cell, row) for row in rows)


def _json(header: list[str], rows: Rows) -> None:
    def other(value: Any) -> Any:
        if isinstance(value, Decimal):
            return float(value)
        return value.isoformat() if isinstance(value, date | time) else str(value)

    if len(set(header)) < len(header):
        raise BanditopsError("Two columns have the same name, which JSON cannot hold. Rename one with `as`.")
    separator = ""
    sys.stdout.write("[")
    for row in rows:
        values = [None if isinstance(value, float) and not math.isfinite(value) else value for value in row]
        record = json.dumps(dict(zip(header, values, strict=True)), default=other, ensure_ascii=False)
        sys.stdout.write(separator + record)
        separator = ",\n "
    sys.stdout.write("]\n")
