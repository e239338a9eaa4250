"""Charts with a row for each arm, feature or candidate. Shape and text say all that colour does."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from banditops.report.canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MUTED,
    RED,
    RULE,
    SMALL,
    TEXT,
    TRUTH,
    Chart,
    add_legend,
    new_chart,
    scale,
    shortened,
)
from banditops.report.findings import Row
from banditops.units import Unit

Style = Mapping[str, Any]

HOLLOW: Style = {"color": GREY, "marker": "s", "markerfacecolor": "white", "markersize": 6, "linewidth": 1.2}
SOLID: Style = {"color": BLUE, "marker": "o", "markersize": 7, "linewidth": 2.4}
VERDICTS: dict[str, Style] = {
    "promote": {**SOLID, "color": GREEN, "marker": "^", "markersize": 8},
    "undecided": {**SOLID, "color": MUTED, "markerfacecolor": "white"},
    "reject": {**SOLID, "color": RED, "marker": "v", "markersize": 8},
}
LABEL_LINE, MARK_LINE, GAP = 20, 11, 9
ROW_EMS = 26  # of text that fits across a chart


def arms_chart(rows: Sequence[Row], unit: Unit, among: Sequence[Row] = ()) -> Chart:
    """Charts of rows from `among` the same share their scale."""
    notes = [f"{unit.value(row['naive'])} → {unit.value(row['corrected'])}" for row in rows]
    return _paired(rows, among or rows, "arm", notes, {"naive": "Naive", "corrected": "Corrected"}, unit)


def propensities_chart(rows: Sequence[Row], unit: Unit) -> Chart:
    notes = [
        " / ".join(
            unit.value(row[kind]) for kind in ("logged", "estimated") if row[f"{kind}_lower"] is not None
        )
        for row in rows
    ]
    return _paired(rows, rows, "policy", notes, {"logged": "Logged", "estimated": "Estimated"}, unit)


def lifts_chart(rows: Sequence[Row], unit: Unit) -> Chart:
    notes = [f"{row['verdict']}, {unit.change(row['lift'])}" for row in rows]
    chart, axes, tops = _labelled([row["policy"] for row in rows], notes, 1)
    limits = _limits(rows, ["lift"], [0.0])
    axes.vlines([0] * len(tops), [top - 6 for top in tops], [top + 8 for top in tops], color=INK, linewidth=1)
    handles = {}
    for verdict, style in VERDICTS.items():
        if chosen := [(top, row) for top, row in zip(tops, rows, strict=True) if row["verdict"] == verdict]:
            handles[verdict.capitalize()] = _intervals(axes, chosen, "lift", style, limits)
    _finish(chart, axes, handles | _truths(axes, tops, rows), limits)
    scale(axes.xaxis, unit, suffix="")
    return chart


def features_chart(rows: Sequence[Row]) -> Chart:
    notes = [
        "confirmed" if row["confirmed"] else "not tested" if row["p_value"] is None else "not confirmed"
        for row in rows
    ]
    chart, axes, tops = _labelled([row["feature"] for row in rows], notes, 1, legend_lines=0)
    colours = [BLUE if row["confirmed"] else GREY for row in rows]
    axes.barh(tops, [max(row["importance"], 0.004) for row in rows], height=9, color=colours)
    axes.set_xlim(0, 1)
    scale(axes.xaxis, Unit(are_clicks=True))
    return chart


def _paired(
    rows: Sequence[Row],
    among: Sequence[Row],
    label: str,
    notes: Sequence[str],
    series: Mapping[str, str],
    unit: Unit,
) -> Chart:
    series = {
        name: title for name, title in series.items() if any(row[f"{name}_lower"] is not None for row in rows)
    }
    chart, axes, tops = _labelled([row[label] for row in rows], notes, len(series))
    limits, handles = _limits(among, list(series), []), {}
    for line, (name, style) in enumerate(zip(series, (HOLLOW, SOLID)[-len(series) :], strict=True)):
        places = [top + line * MARK_LINE for top in tops]
        handles[series[name]] = _intervals(axes, list(zip(places, rows, strict=True)), name, style, limits)
    _finish(chart, axes, handles | _truths(axes, places, rows), limits)
    scale(axes.xaxis, unit)
    return chart


def _labelled(
    labels: Sequence[str], notes: Sequence[str], lines: int, legend_lines: int = 1
) -> tuple[Chart, Axes, list[float]]:
    """A name stands above its marks, so a long one costs the chart no width. Gives each row's first line."""
    pitch = LABEL_LINE + lines * MARK_LINE + GAP
    chart, axes = new_chart(pitch * len(labels), legend_lines=legend_lines)
    axes.set(ylim=(pitch * len(labels), 0), yticks=[])
    across = axes.get_yaxis_transform()
    axes.hlines([at * pitch for at in range(len(labels))], 0, 1, color=RULE, linewidth=0.8, transform=across)
    # On white, so that no grid line runs through a word.
    style: dict[str, Any] = {
        "transform": across,
        "parse_math": False,
        "bbox": {"color": "white", "pad": 0, "linewidth": 0},
    }
    for at, (label, note) in enumerate(zip(labels, notes, strict=True)):
        axes.text(
            0, at * pitch + 15, shortened(label, ROW_EMS - 0.55 * len(note)), size=TEXT, color=INK, **style
        )
        axes.text(1, at * pitch + 15, note, size=SMALL, color=MUTED, ha="right", **style)
    return chart, axes, [at * pitch + LABEL_LINE + MARK_LINE / 2 for at in range(len(labels))]


def _limits(rows: Sequence[Row], series: Sequence[str], also: list[float]) -> tuple[float, float]:
    """Wide enough for the estimates and the usual interval. A far wider one runs off the edge."""
    points = also + [row[name] for row in rows for name in (*series, "truth") if row[name] is not None]
    ends = [(row[f"{name}_lower"], row[f"{name}_upper"]) for row in rows for name in series]
    ends = [pair for pair in ends if pair[0] is not None] or [(-0.01, 0.01)]
    low, high = min(points or ends[0]), max(points or ends[0])
    reach = max(high - low, 1.5 * median(upper - lower for lower, upper in ends))
    low = max(low - reach, min(low, *(lower for lower, _ in ends)))
    high = min(high + reach, max(high, *(upper for _, upper in ends)))
    margin = 0.04 * (high - low) or 0.01
    return low - margin, high + margin


def _intervals(
    axes: Axes, rows: Sequence[tuple[float, Row]], name: str, style: Style, limits: tuple[float, float]
) -> Line2D:
    spans = [(top, row[f"{name}_lower"], row[f"{name}_upper"]) for top, row in rows]
    spans = [span for span in spans if span[1] is not None]
    if spans:
        axes.hlines(*zip(*spans, strict=True), color=style["color"], linewidth=style["linewidth"])
    beyond = {
        "<": [top for top, lower, _ in spans if lower < limits[0]],
        ">": [top for top, _, upper in spans if upper > limits[1]],
    }
    for edge, (marker, tops) in zip(limits, beyond.items(), strict=True):
        if tops:
            axes.plot([edge] * len(tops), tops, marker, color=style["color"], markersize=6, clip_on=False)
    known = [(top, row[name]) for top, row in rows if row[name] is not None]
    axes.plot([value for _, value in known], [top for top, _ in known], **style, linestyle="none")
    return Line2D([], [], **style)


def _truths(axes: Axes, tops: Sequence[float], rows: Sequence[Row]) -> dict[str, Line2D]:
    known = [(row["truth"], top) for top, row in zip(tops, rows, strict=True) if row["truth"] is not None]
    return {"Truth": axes.plot(*zip(*known, strict=True), **TRUTH)[0]} if known else {}


def _finish(chart: Chart, axes: Axes, handles: Mapping[str, Line2D], limits: tuple[float, float]) -> None:
    axes.set_xlim(*limits)
    add_legend(chart, list(handles.values()), list(handles))
