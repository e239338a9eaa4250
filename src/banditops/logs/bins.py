"""Cuts numeric features at round values. A bin's top value stands for it, so `x <= top` stays exact."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from banditops.arrays import Floats
from banditops.logs.columns import Kind
from banditops.models.encoding import BINS, bin_edges

Bins = Mapping[str, list[float]]  # each bin's top value; the last bin also takes all that is above

MOST_IMBALANCE = 0.15


def choose_bins(sample: pd.DataFrame, features: Mapping[str, Kind], earlier: Bins) -> dict[str, list[float]]:
    """The `earlier` bins stay while they fit, so that the days of a window share their cut points."""
    bins = {}
    for name in (name for name, kind in features.items() if kind == "number"):
        values, kept = np.sort(sample[name].dropna().to_numpy(float)), earlier.get(name)
        if len(values) == 0:
            bins[name] = kept or [0.0]
            continue
        fresh = _fresh_bins(values)
        if kept and len(kept) >= len(fresh):
            fits = _fullest(values, kept) <= _fullest(values, fresh) + MOST_IMBALANCE
            fresh = kept if fits else fresh
        bins[name] = fresh
    return bins


def _fresh_bins(values: Floats) -> list[float]:
    def share_below(edge: float) -> float:
        return float(np.searchsorted(values, edge, side="right") / len(values))

    def rounded(edge: float) -> float:
        shorter = (float(f"{edge:.{digits}g}") for digits in range(1, 18))
        return next(short for short in shorter if abs(share_below(short) - share_below(edge)) < 0.25 / BINS)

    edges = bin_edges(values, np.ones(len(values)))
    if np.count_nonzero(np.diff(values)) >= BINS:
        edges = [rounded(edge) for edge in edges]
    return sorted({*(edge for edge in edges if edge < values[-1]), float(values[-1])})


def _fullest(values: Floats, tops: list[float]) -> float:
    return float(np.bincount(np.searchsorted(tops[:-1], values)).max() / len(values))
