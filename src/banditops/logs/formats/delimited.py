"""CSV and TSV."""

import csv
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from banditops.database import Connection, exact_path, render
from banditops.errors import LogError
from banditops.logs.columns import plain
from banditops.logs.formats.text import BLOCK, MOST_LINE_BYTES, first_lines, open_text, pick
from banditops.logs.raw import RawTable

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 50

csv.field_size_limit(MOST_LINE_BYTES)


def open_csv(
    connection: Connection, path: Path, name: str, wanted: Collection[str], scratch: Path
) -> RawTable:
    skip, delimiter, header = find_header(first_lines(path, "utf-8", HEADER_WITHIN_LINES), wanted)
    width = len(header)

    def define(file: Path, skip: int, mended: bool) -> None:
        options = {"skip": skip, "delimiter": delimiter, "width": width, "most": MOST_LINE_BYTES}
        connection.execute(render("open_csv", path=exact_path(file), mended=mended, **options))

    def records(strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Those below the header, each with its last line."""
        with open_text(path) as text:
            reader, line = csv.reader(islice(text, skip, None), delimiter=delimiter, strict=strict), skip
            try:
                for cells in islice(filter(None, reader), 1, None):
                    yield (line := skip + reader.line_num), cells
            except csv.Error as error:
                # Which lines a stray quote has swallowed cannot be known, so no row can be set aside.
                raise LogError(
                    f"{name}, after line {max(line, skip + 1)}: {error}. Check its quotes."
                ) from None

    def lines(rows: Sequence[int]) -> list[int]:
        # Where each record is one line, as is usual, there is no need to parse the file again.
        if rows and is_one_record_a_line(path):
            return [skip + 1 + row for row in rows]
        return pick((line for line, _ in records(strict=False)), rows)

    def mend() -> None:
        with (scratch / "mended").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=delimiter)
            writer.writerow(range(width + 1))
            writer.writerows(_fitted(cells, width) for _, cells in records(strict=True))
        define(scratch / "mended", 0, mended=True)

    define(path, skip, mended=False)
    return RawTable(name, header, lines, "line", mend=mend)


def is_one_record_a_line(path: Path) -> bool:
    """It has no quotes and no empty lines."""
    import numpy as np  # ten times faster here than a search for each pair of bytes

    with path.open("rb") as file:
        while block := file.read(BLOCK):
            content = np.frombuffer(block + file.peek(1)[:1], np.uint8)
            controls = np.flatnonzero(content[:-1] <= ord("\r"))
            at = controls[content[controls + 1] <= ord("\r")]
            pairs = {
                int(pair).to_bytes(2) for pair in np.unique(content[at].astype(int) * 256 + content[at + 1])
            }
            if b'"' in block or pairs & {b"\n\n", b"\n\r", b"\r\r"}:
                return False
    return True


def find_header(lines: list[str], wanted: Collection[str]) -> tuple[int, str, list[str]]:
    """The lines above the header, its delimiter and its names."""
    readings = [
        (skip, delimiter, [cell.strip() for cell in next(csv.reader(lines[skip:], delimiter=delimiter))])
        for skip in range(len(lines))
        for delimiter in DELIMITERS
    ]
    names = {plain(name) for name in wanted}
    skip, delimiter, header = max(readings, key=lambda reading: header_merit(reading[2], names))
    while header and not header[-1]:
        header.pop()
    return skip, delimiter, header or [""]


def header_merit(cells: Sequence[str], names: set[str]) -> tuple[int, int]:
    """The header names most of the wanted columns, and else has most words."""
    titles = {plain(cell) for cell in cells if any(character.isalpha() for character in cell)}
    return len(names & titles), len(titles)


def _fitted(cells: list[str], width: int) -> list[str]:
    """With one more cell, for the flaw. Empty cells beyond the header are none."""
    if len(cells) >= width and not any(map(str.strip, cells[width:])):
        return [*cells[:width], ""]
    # Its values may stand in the wrong columns, so none of them is believed.
    shown = ",".join(cells)[:80]
    flaw = f"it has {len(cells)} cells and the header {width}: {shown!r}" if shown.strip(", \t") else ""
    return [""] * width + [flaw]
