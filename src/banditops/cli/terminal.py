"""Printing. Names come from users' logs, so nothing here is read as markup or as a control sequence."""

import logging
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

VISIBLE_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if code != ord("\n")}
UNLIMITED_WIDTH = 10_000


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


class Summary(StrEnum):
    table = "table"
    json = "json"


def plain(value: Any, style: str = "") -> Text:
    return Text(str(value).translate(VISIBLE_CONTROLS), style)


def say(message: str = "", style: str = "") -> None:
    out.print(plain(message, style), soft_wrap=not out.is_terminal)


def say_next(*arguments: object) -> None:
    """A command that can be pasted, also where the environment is not activated."""
    program = (
        "banditops"
        if shutil.which("banditops")
        else os.path.relpath(Path(sys.executable).with_name("banditops"))
    )
    say(f"Next: {shlex.join(map(str, (program, *arguments)))}")


def complain(level: str, message: str) -> None:
    err.print(
        plain(f"{level}:", "bold red" if level == "error" else "bold yellow"), plain(message), soft_wrap=True
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], right: Sequence[bool] = ()) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(plain(title), justify="right" if right and right[index] else "left", overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    # A pipe has no width, and a folded cell would be lost to grep.
    (out if out.is_terminal else Console(width=UNLIMITED_WIDTH)).print(table)


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        err.print(plain(record.getMessage(), "dim"), soft_wrap=True)


def show_progress() -> None:
    logger = logging.getLogger("banditops")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.handlers = [_Progress()]
