"""Text files, compressed or not."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from banditops.errors import LogError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MOST_LINE_BYTES = 2_000_000
BLOCK = 2**22
DAMAGED = (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zstd.ZstdError)


def _open_zip(path: Path, mode: str, **options: Any) -> IO[Any]:
    members = [each for each in zipfile.Path(path).iterdir() if each.is_file()]
    if len(members) != 1:
        raise LogError(f"{path} has {len(members)} files at its top. Unpack it, or zip each log alone.")
    return members[0].open("r", **options)


OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _open_zip,
}


def kind_of(path: Path) -> str:
    """The suffix that says what a file holds, under any compression and any number from its rotation."""
    unpacked = path.stem if path.suffix.lower() in OPENERS else path.name
    return Path(re.sub(r"[.-][\d-]+$", "", unpacked)).suffix.lower()


def open_text(path: Path, encoding: str = "utf-8") -> IO[str]:
    opener = OPENERS.get(path.suffix.lower(), open)
    return opener(path, "rt", encoding="utf-8-sig" if encoding == "utf-8" else encoding, newline="")


def plain_copy(path: Path, encoding: str, scratch: Path, whole_lines: bool) -> Path:
    """As uncompressed UTF-8. DuckDB reads no other encoding, and does not notice a cut in compressed text."""
    copy = scratch / "plain"
    with open_text(path, encoding) as text, copy.open("w", encoding="utf-8", newline="") as target:
        if whole_lines:
            target.writelines(line for line in text if line.endswith("\n"))
        else:
            shutil.copyfileobj(text, target, BLOCK)
    return copy


def unended_line(path: Path) -> int | None:
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        if file.read() in b"\r\n":
            return None
        file.seek(0)
        return 1 + sum(block.count(b"\n") for block in iter(partial(file.read, BLOCK), b""))


def first_lines(path: Path, encoding: str, count: int) -> list[str]:
    with open_text(path, encoding) as text:
        lines = list(islice(iter(partial(text.readline, MOST_LINE_BYTES + 1), ""), count))
    for number, line in enumerate(lines, 1):
        if len(line) > MOST_LINE_BYTES:
            raise line_too_long(f"{path}, line {number},")
    return lines


def line_too_long(where: str) -> LogError:
    return LogError(f"{where} is longer than the limit of {MOST_LINE_BYTES:,} bytes.")


def pick(values: Iterator[int], rows: Sequence[int]) -> list[int]:
    """The values at these rising positions, counted from 1."""
    return [
        next(islice(values, row - before - 1, None)) for before, row in zip([0, *rows], rows, strict=False)
    ]
