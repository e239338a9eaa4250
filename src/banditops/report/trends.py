"""Charts of the bandit from day to day."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from banditops.report.canvas import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    ORANGE,
    PURPLE,
    RED,
    TRUTH,
    Chart,
    add_legend,
    new_chart,
    scale,
    shortened,
)
from banditops.report.findings import Row
from banditops.units import Unit

HEIGHT, LEFT = 170, 46
LINES = (
    (BLUE, "o", "-"),
    (ORANGE, "s", "--"),
    (GREEN, "^", "-."),
    (PURPLE, "D", ":"),
    (RED, "v", "-"),
    (MUTED, "+", "--"),
)
MOST_MARKED_DAYS = 20


def ctr_chart(days: Sequence[Row], unit: Unit) -> Chart:
    chart, axes = _estimates(days, "ctr", f"Observed {unit.rate}")
    scale(axes.yaxis, unit)
    return chart


def gain_chart(days: Sequence[Row], unit: Unit) -> Chart:
    chart, axes = _estimates(days, "gain", f"{unit.rewards.capitalize()} gained that day")
    axes.axhline(0, color=INK, linewidth=1)
    scale(axes.yaxis, None)
    return chart


def shares_chart(rows: Sequence[Row]) -> Chart:
    totals: Counter[str] = Counter()
    for row in rows:
        totals[row["arm"]] += row["share"]
    shown = [arm for arm, _ in totals.most_common(len(LINES))]
    days, shares = (
        sorted({row["day"] for row in rows}),
        {(row["day"], row["arm"]): row["share"] for row in rows},
    )
    chart, axes = _over_days(days, legend_lines=math.ceil(len(shown) / 2))
    handles = []
    for arm, (colour, marker, dashes) in zip(shown, LINES, strict=False):
        style: dict[str, Any] = {
            "marker": marker,
            "markersize": 4.5,
            "markevery": len(days) // MOST_MARKED_DAYS + 1,
        }
        values = [shares.get((day, arm), 0) for day in days]
        handles += axes.plot(_places(days), values, color=colour, linestyle=dashes, clip_on=False, **style)
    axes.set_ylim(bottom=0)
    scale(axes.yaxis, Unit(are_clicks=True))
    add_legend(chart, handles, [shortened(arm, 11) for arm in shown], columns=2)
    return chart


def _estimates(rows: Sequence[Row], name: str, title: str) -> tuple[Chart, Axes]:
    days = [row["day"] for row in rows]
    (chart, axes), places, size = (
        _over_days(days),
        _places(days),
        4.5 if len(days) <= MOST_MARKED_DAYS else 2.5,
    )

    def column(name: str) -> list[float]:
        return [math.nan if row[name] is None else row[name] for row in rows]

    axes.vlines(
        places, column(f"{name}_lower"), column(f"{name}_upper"), color=BLUE, linewidth=size / 2, alpha=0.45
    )
    axes.plot(places, column(name), "o", color=BLUE, markersize=size)
    handles = {title: Line2D([], [], color=BLUE, marker="o", markersize=4.5)}
    if rows[-1][f"true_{name}"] is not None:
        style: dict[str, Any] = TRUTH | {"marker": "_", "markersize": 2.6 * size}
        [handles["Truth"]] = axes.plot(places, column(f"true_{name}"), **style)
    add_legend(chart, list(handles.values()), list(handles))
    return chart, axes


def _over_days(days: Sequence[date], legend_lines: int = 1) -> tuple[Chart, Axes]:
    chart, axes = new_chart(HEIGHT, LEFT, legend_lines)
    margin = max(0.6, (days[-1] - days[0]).days / 40)
    axes.set_xlim(days[0].toordinal() - margin, days[-1].toordinal() + margin)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda place, _: f"{date.fromordinal(round(place)):%b %-d}"))
    return chart, axes


def _places(days: Sequence[date]) -> list[int]:
    return [day.toordinal() for day in days]
