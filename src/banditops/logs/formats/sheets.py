"""Excel workbooks. A sheet is read as the CSV that it would be saved as."""

import csv
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from banditops.database import Connection
from banditops.errors import LogError, NoDataError, listing, suggestion
from banditops.logs.columns import plain
from banditops.logs.formats.delimited import HEADER_WITHIN_LINES, header_merit, open_csv
from banditops.logs.raw import RawTable

EXACT_WHOLE_NUMBERS = 1e15  # Excel keeps 15 digits


def open_sheet(
    connection: Connection, path: Path, sheet: str | None, wanted: Collection[str], scratch: Path
) -> RawTable:
    try:
        with CalamineWorkbook.from_path(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise LogError(f"{path} has no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in ([sheet] if sheet else book.sheet_names)
            }
    except CalamineError as error:
        raise LogError(f"{path} cannot be read as a workbook: {error}") from None
    names = {plain(name) for name in wanted}
    merits = {
        name: max(header_merit([*map(_text, row)], names)[0] for row in rows[:HEADER_WITHIN_LINES])
        for name, rows in sheets.items()
        if rows
    }
    if not merits:
        raise NoDataError(f"{path} is empty.")
    best, *others = (name for name, merit in merits.items() if merit == max(merits.values()))
    if others:
        raise LogError(f"{path}: the log could be any of the sheets {listing([best, *others])}. Set `sheet`.")
    with (scratch / "sheet").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_text, row) for row in sheets[best])
    return replace(open_csv(connection, scratch / "sheet", str(path), wanted, scratch), unit="row")


def _text(cell: object) -> str:
    """On one line, so that lines and rows keep the same numbers."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_WHOLE_NUMBERS:
        return str(int(cell))
    return " ".join(str(cell).splitlines())
