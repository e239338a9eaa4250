"""Choices that the log provably never makes. They can be too few to show in a policy's mean weight."""

from collections.abc import Callable

import numpy as np

from banditops.analysis.survey import ROWS, SHOWN, Survey, levels
from banditops.analysis.weights import Weights
from banditops.arrays import Integers, Mask
from banditops.models.encoding import Encoder

# An arm that is absent where even its lowest propensity would show it this often is not absent by chance.
MISSED_IMPRESSIONS = 12


class Support:
    def __init__(self, encoder: Encoder, survey: Survey, weights: Weights, sound: Mask) -> None:
        counts, whole = weights.counts, weights.counts.whole
        top = np.zeros(len(counts.arms))
        np.maximum.at(top, counts.arm, weights.largest)
        np.maximum.at(top, whole.arm, np.where(sound[whole.day], whole["max_w"], 0))
        self._encoder, self._absent, enough = encoder, [], MISSED_IMPRESSIONS * top
        for table in survey.tables:
            rows, shown = table[ROWS], table[SHOWN]
            absent = (shown == 0) & (rows >= enough) | (shown.sum(axis=0) == 0) & (rows.sum(axis=0) >= enough)
            self._absent.append(absent)

    def lacking(self, weights: Weights) -> Callable[[Integers], Mask]:
        """For some of these cells, one row a cell and one column an arm."""
        counts, certain = weights.counts, weights.largest <= 1 + 1e-9
        by_feature = zip(levels(counts, self._encoder), self._absent, strict=True)
        gaps = [(level, absent) for (level, _), absent in by_feature if absent.any()]

        def among(cells: Integers) -> Mask:
            # A propensity of 1 rules out every other arm.
            lacking = certain[cells, None] & (np.arange(len(counts.arms)) != counts.arm[cells, None])
            for level, absent in gaps:
                lacking |= absent[counts.day[cells], level[cells]]
            return lacking

        return among
