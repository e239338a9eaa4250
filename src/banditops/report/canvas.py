"""Figures in the report's style. They are as wide as a phone, so their text is never scaled down far."""

import io
import warnings
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from rich.cells import cell_len

from banditops.units import Unit

INK, MUTED, RULE = "#1b2430", "#5d6877", "#e2e6ec"
BLUE, GREY, ORANGE, GREEN, RED, PURPLE = "#1f5fbf", "#87919e", "#c2570c", "#17754a", "#b3261e", "#7446a8"
# Sizes are in points, which the page shows as about a pixel each.
WIDTH, TEXT, SMALL = 380, 13, 11.5
LEGEND_LINE, TICKS = 20, 24
TRUTH: dict[str, Any] = {
    "marker": "|",
    "color": ORANGE,
    "markersize": 14,
    "markeredgewidth": 1.8,
    "linestyle": "none",
    "zorder": 1.9,
}


class Chart(Figure):
    """A matplotlib figure that shows itself in a notebook."""

    def svg(self) -> str:
        """With text as text, which the reader's own fonts can draw in any script."""
        out = io.StringIO()
        with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}):
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            self.savefig(out, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        return out.getvalue()[out.getvalue().index("<svg") :]

    _repr_svg_ = svg


def new_chart(height: float, left: float = 12, legend_lines: int = 1) -> tuple[Chart, Axes]:
    """The plot is `height` points high. Fixed margins cost a fraction of what a layout engine does."""
    total = height + TICKS + LEGEND_LINE * legend_lines + 8
    chart = Chart(figsize=(WIDTH / 72, total / 72), facecolor="white")
    axes = chart.add_axes((left / WIDTH, TICKS / total, (WIDTH - left - 16) / WIDTH, height / total))
    axes.spines[["top", "left", "right"]].set_visible(False)
    axes.spines["bottom"].set_color(GREY)
    axes.tick_params(length=0, labelsize=SMALL, labelcolor=MUTED, pad=6)
    axes.set_axisbelow(True)
    return chart, axes


def add_legend(chart: Chart, handles: Sequence[Artist], labels: Sequence[str], columns: int = 4) -> None:
    """Labels are set afterwards, since matplotlib reads dollar signs and a leading underscore as markup."""
    style: dict[str, Any] = {"handlelength": 1.8, "handletextpad": 0.5, "columnspacing": 1.2, "borderpad": 0}
    legend = chart.legend(
        handles, ["-"] * len(labels), loc="upper left", ncols=columns, frameon=False, fontsize=SMALL, **style
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False, color=INK)


def scale(axis: Axis, unit: Unit | None, suffix: str = "%") -> None:
    """Without a unit, it counts."""
    in_percent = unit is not None and unit.are_clicks
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{round(100 * value, 9):g}{suffix}" if in_percent else _short(value))
    )
    axis.grid(color=RULE, linewidth=0.8)


def shortened(name: str, ems: float) -> str:
    """In the middle, since variants of a name tend to differ at its end."""
    line = "".join(character if character.isprintable() else " " for character in name)
    if _fitting(line, ems) == len(line):
        return line
    return (
        f"{line[: _fitting(line, (ems - 1) / 2)]}…{line[len(line) - _fitting(line[::-1], (ems - 1) / 2) :]}"
    )


def _fitting(line: str, ems: float) -> int:
    """How many characters. The reader's font is not known, so widths are those of a broad one."""
    widths = (
        1.0 if cell_len(each) > 1 or each in "mwMW@%" else 0.78 if each.isupper() else 0.63 for each in line
    )
    return bisect_right(list(accumulate(widths)), ems)


def _short(value: float) -> str:
    size, suffix = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e4 else (1, "")
    return f"{round(value / size, 12):,.6g}{suffix}"
