"""Choices that the log provably never makes. They can be too few to show in a policy's mean weight."""

from collections.abc import Iterable

import numpy as np

from banditops.analysis.groups import Grouping
from banditops.arrays import Floats, Integers, Mask
from banditops.logs.counts import Counts

# An arm that is absent where even its lowest propensity would show it this often is not absent by chance.
MISSED_IMPRESSIONS = 12


class Support:
    def __init__(self, counts: Counts, groupings: Iterable[Grouping], largest_weight: Floats) -> None:
        self._counts, self._certain = counts, largest_weight <= 1 + 1e-9
        top = np.zeros(len(counts.arms))
        np.maximum.at(top, counts.arm, largest_weight)
        self._gaps = []
        for grouping in groupings:
            rows, shown, enough = grouping.rows(), grouping.totals(counts["n"]), MISSED_IMPRESSIONS * top
            absent = (shown == 0) & (rows >= enough) | (shown.sum(axis=0) == 0) & (rows.sum(axis=0) >= enough)
            if absent.any():
                self._gaps.append((grouping.level, absent))

    def lacking(self, cells: Integers) -> Mask:
        """One row a cell and one column an arm. A propensity of 1 rules out every other arm."""
        counts = self._counts
        lacking = self._certain[cells, None] & (np.arange(len(counts.arms)) != counts.arm[cells, None])
        for level, absent in self._gaps:
            lacking |= absent[counts.day[cells], level[cells]]
        return lacking
