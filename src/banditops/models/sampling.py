"""Bounds the cost of a fit where rows hardly collapse."""

import numpy as np

from banditops.arrays import Floats, Integers


def keep_rewarded(rows: Floats, reward: Floats, most: int) -> tuple[Integers, Floats]:
    """About `most` cells, with weights that undo the sampling. Half the budget follows the rewards."""
    if len(rows) <= most:
        return np.arange(len(rows)), np.ones(len(rows))
    size = rows / rows.sum() + np.abs(reward) / (np.abs(reward).sum() or 1.0)
    chance = np.minimum(1.0, most * size / size.sum())
    kept = np.flatnonzero(np.random.default_rng(0).random(len(rows)) < chance)
    return kept, 1 / chance[kept]
