"""Bounds the cost of a fit where rows hardly collapse."""

import numpy as np

from banditops.arrays import Floats, Integers


def keep_rewarded(rows: Floats, reward: Floats, most: int, seed: int = 0) -> tuple[Integers, Floats]:
    """About `most` cells, with weights that undo the sampling. Half the budget follows the rewards."""
    if len(rows) <= most:
        return np.arange(len(rows)), np.ones(len(rows))
    size = rows / rows.sum() + np.abs(reward) / (np.abs(reward).sum() or 1.0)
    chance = np.minimum(1.0, most * size / size.sum())
    kept = np.flatnonzero(np.random.default_rng(seed).random(len(rows)) < chance)
    return kept, 1 / chance[kept]


def smoothed_rate(trials: Floats, successes: Floats) -> float:
    """Never 0 or 1."""
    return float((successes.sum() + 0.5) / (trials.sum() + 1))


def sampling_noise(trials: Floats, successes: Floats, chance: Floats) -> float:
    """The variance that drawing cells with these chances adds, which a fit must not take for evidence.

    It is a share of the clicks' own variance. The sums are those that the cells stand for.
    """
    rate = smoothed_rate(trials, successes)
    return float((1 - chance) @ (successes - rate * trials) ** 2 / ((trials.sum() or 1) * rate * (1 - rate)))
