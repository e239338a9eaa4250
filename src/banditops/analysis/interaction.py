"""Tests on unseen cells whether a feature changes how the arms compare.

A feature that only moves the base rate changes either the arms' differences or their odds ratios. It counts
only if neither account fits.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from banditops.analysis.window import ESTIMATED, Window
from banditops.arrays import Floats, Integers, Mask
from banditops.models.rewards import dispersion


@dataclass(frozen=True)
class Baseline:
    """Each cell's weighted residuals under an account in which no feature matters to the comparison."""

    residuals: Floats
    squares: Floats
    expected_squares: Floats


def baselines(window: Window, arms: Integers) -> list[Baseline]:
    """With constant differences between the arms, then with constant odds ratios."""
    counts = window.counts
    model = window.fit_rewards(np.ones(len(counts.cells), dtype=bool), interactions=False)
    by_odds, base, arm_totals = (
        np.empty(len(counts.cells)),
        np.empty(len(counts.cells)),
        np.zeros(len(counts.arms)),
    )
    for chunk, codes, found_at in window.contexts.chunks():
        rewards = model.rewards(codes)
        by_odds[chunk] = rewards[found_at, counts.arm[chunk]]
        base[chunk] = rewards[:, arms].mean(axis=1)[found_at]
        arm_totals += np.bincount(found_at, counts["n"][chunk]) @ rewards
    arm_means = arm_totals / counts["n"].sum()
    by_difference = base + (arm_means - arm_means[arms].mean())[counts.arm]

    (w, wr, _), (ww, wwr, wwrr) = np.moveaxis(
        window.weights(np.arange(len(counts.cells)))[0][:, ESTIMATED], 0, -1
    )
    low, high = counts.reward_range
    noise = dispersion(counts) * ww * (by_odds - low) * (high - by_odds)
    return [
        Baseline(wr - mean * w, wwrr - 2 * mean * wwr + mean**2 * ww, noise)
        for mean in (by_difference, by_odds)
    ]


def interaction_p_value(
    window: Window, nulls: list[Baseline], cells: Mask, feature: int, effects: Floats
) -> float:
    """One-sided: do the residuals follow the `effects`, by level and arm, that were found elsewhere?"""
    counts = window.counts
    level, arm = window.contexts.codes[window.contexts.index[cells], feature], counts.arm[cells]
    rows = np.bincount(level, counts["n"][cells], len(effects))
    # Effects sum to zero over arms; centred over levels too, they ignore any error in either main effect.
    direction = (effects - rows @ effects / rows.sum())[level, arm]
    p_values = []
    for null in nulls:
        # With few clicks behind large weights, the observed squares understate the variance.
        variance = max(direction**2 @ null.squares[cells], direction**2 @ null.expected_squares[cells])
        p_values.append(
            float(ndtr(-(direction @ null.residuals[cells]) / variance**0.5)) if variance > 1e-20 else 1.0
        )
    return max(p_values)
