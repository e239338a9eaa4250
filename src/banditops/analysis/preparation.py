"""Counts with the propensity fits that they need."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from banditops.analysis.weights import fit_missing
from banditops.analysis.window import Window
from banditops.arrays import Mask
from banditops.defaults import PropensityModel
from banditops.logs.counts import SUMS, Counts
from banditops.logs.reduction import (
    Detail,
)

WEIGHT_STEP = 0.1  # fitted weights within about a tenth of each other share a cell

Count = Callable[[Detail], Counts]


def prepare(count: Count, detail: Detail, model: PropensityModel) -> Window:
    window = Window(count(detail), model)
    counts = with_fits(count, detail, window.counts, window.audit.sound, model)
    return window if counts is window.counts else Window(counts, model)


def with_fits(count: Count, detail: Detail, counts: Counts, sound: Mask, model: PropensityModel) -> Counts:
    """Where propensities must be learned, it is from exact numbers: a bin hides what the log chose by."""
    if sound.all() or "number" not in counts.features.values():
        fit_missing(counts, sound, model)
        return counts
    exact = count(replace(detail, for_fitting=True))
    fit_missing(exact, sound, model)
    return _collapse(exact, counts)


def _collapse(counts: Counts, like: Counts) -> Counts:
    cells = counts.cells[list(dict.fromkeys([*like.cells, "fitted", "tilt"]))].copy()
    cells["step"] = np.ceil(-np.log(cells["fitted"]) / WEIGHT_STEP)
    cells["fitted"] = cells["n"] / cells["fitted"]
    sums = [*SUMS, "fitted"]
    others = {"max_w": "max", "min_r": "min", "max_r": "max", "tilt": "max", "shared_luck": "max"}
    exact = [name for name in cells if name.startswith("exact_")]
    keys = [name for name in cells if name not in (*sums, *others, *exact)]
    groups = cells.groupby(keys, dropna=False, observed=True, sort=False)
    parts = groups[sums].sum(min_count=1), groups.agg(others), groups[exact].first(skipna=False)
    totals = parts[0].assign(**{name: part[name].to_numpy() for part in parts[1:] for name in part})
    totals["fitted"] = totals["n"] / totals["fitted"]
    return Counts(totals.reset_index().drop(columns="step"), counts.features)
