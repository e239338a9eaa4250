"""The sums from which every estimate of one policy's value follows. They add across cells and days.

Each request contributes six terms, where u is the policy's chance of the shown arm over its propensity,
q the reward model's prediction for that arm, and r the reward.
"""

from dataclasses import dataclass, field
from itertools import combinations_with_replacement

import numpy as np

from banditops.analysis.window import Weights
from banditops.arrays import Floats, Integers

ONE, R, MODEL, U, UR, UQ = TERMS = range(6)  # MODEL is the policy's reward according to the model
WEIGHT_POWER = (0, 0, 0, 1, 1, 1)
REWARD_POWER = (0, 1, 0, 0, 1, 0)


@dataclass
class Moments:
    products: Floats = field(default_factory=lambda: np.zeros((len(TERMS), len(TERMS))))
    largest_weight: float = 0.0
    impressions: float = 0.0  # those whose arm the policy could have shown
    clicks: float = 0.0

    def add(
        self, weights: Weights, cells: Integers, chance: Floats, predicted: Floats, model: Floats
    ) -> None:
        """Adds cells, given the policy's chance of each one's arm, q for that arm, and the MODEL term."""
        factors = (1.0, 1.0, model, chance, chance, chance * predicted)
        matches = np.flatnonzero(chance)
        matched = [factor if isinstance(factor, float) else factor[matches] for factor in factors]
        matched_cells = cells[matches]
        for first, second in combinations_with_replacement(TERMS, 2):
            # Terms with u are zero wherever the policy would not have shown the logged arm.
            where, factor = (matched_cells, matched) if WEIGHT_POWER[second] else (cells, factors)
            by_reward = weights.sums[WEIGHT_POWER[first] + WEIGHT_POWER[second]]
            sums = by_reward[REWARD_POWER[first] + REWARD_POWER[second]][where]
            self.products[first, second] += (sums * factor[first] * factor[second]).sum()
            self.products[second, first] = self.products[first, second]
        top = (chance[matches] * weights.largest[matched_cells]).max(initial=0.0)
        self.largest_weight = max(self.largest_weight, float(top))
        self.impressions += weights.sums[0][0][matched_cells].sum()
        self.clicks += weights.sums[0][1][matched_cells].sum()

    @property
    def rows(self) -> float:
        return float(self.products[ONE, ONE])

    @property
    def means(self) -> Floats:
        return self.products[ONE] / self.rows

    @property
    def ess(self) -> float:
        """Kish's effective sample size."""
        return float(self.products[ONE, U] ** 2 / self.products[U, U]) if self.impressions else 0.0

    def covariance(self, first: Floats, second: Floats) -> float:
        """Of two weighted sums of the terms' means."""
        between_terms = self.products / self.rows - np.outer(self.means, self.means)
        return float(first @ between_terms @ second / self.rows)

    def variance(self, gradient: Floats) -> float:
        return max(0.0, self.covariance(gradient, gradient))
