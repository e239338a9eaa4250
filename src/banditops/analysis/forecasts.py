"""Which cells may teach a model about which others, and what the reward models then expect."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from banditops.arrays import Floats, Integers, Mask
from banditops.logs.counts import Counts
from banditops.models.encoding import Encoder
from banditops.models.rewards import RewardModel

MOST_REFITS = 14
HALVES = 2  # the first splits


def periods(counts: Counts) -> Integers:
    """Each day's stretch of days: the first day, then single days unless there are many."""
    return -(-np.arange(counts.days) * last_period(counts) // max(counts.days - 1, 1))


def last_period(counts: Counts) -> int:
    return min(counts.days - 1, MOST_REFITS)


def splits(counts: Counts) -> list[tuple[Mask, Mask]]:
    """Cells to learn from and cells to score. Every cell is scored once, by what came before it.

    The first day has no past, so each half of it is scored by the other half.
    """
    period, half = periods(counts)[counts.day], counts.half
    first = [((period == 0) & (half != side), (period == 0) & (half == side)) for side in range(HALVES)]
    return first + [(period < present, period == present) for present in range(1, last_period(counts) + 1)]


@dataclass(frozen=True)
class Hindsight:
    """For each half of the cells, a model that has seen the other half of every day."""

    encoder: Encoder  # without the period, which the models have as their last feature if there are several
    halves: Sequence[RewardModel]

    def rewards(self, counts: Counts, cells: Integers, period: Integers) -> Floats:
        """Each arm's reward in each of these cells, which lie in these periods."""
        rewards, contexts = np.empty((len(cells), len(counts.arms))), counts.codes(self.encoder)
        for side, model in enumerate(self.halves):
            for each in np.unique(period):
                here = (counts.half[cells] == side) & (period == each)
                codes, found_at = contexts.distinct(cells[here])
                if counts.days > 1:
                    codes = np.column_stack([codes, np.full(len(codes), each, dtype=np.uint8)])
                rewards[here] = model.rewards(codes)[found_at]
        return rewards
