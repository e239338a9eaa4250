"""What is left of the rewards under three accounts in which no feature changes how the arms compare.

The arms keep their differences, their ratios or their odds ratios. A feature that only moves the base rate
fits one of the three, so it counts only if none fits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from banditops.analysis.window import Window
from banditops.arrays import Floats, Integers
from banditops.models import rewards
from banditops.models.encoding import distinct_rows
from banditops.models.rewards import dispersion

DIFFERENCES, RATIOS, ODDS = ACCOUNTS = range(3)
MOST_STRATA = 200
FEWEST_ARM_CLICKS = 10


@dataclass(frozen=True)
class Residuals:
    """A stratum is a period, a slot and a set of eligible arms. Arms are compared only within one."""

    totals: Floats  # weighted residuals, by account and cell
    variances: Floats  # of those
    weights: Floats  # each cell's sum of them, and its variance
    stratum: Integers  # of each cell
    precision: Floats  # by stratum and arm: about its usual propensity there, or 0
    clicks: Floats  # for each arm, the equally weighted clicks that would tell as much
    overall: "Account"
    arm_means: Floats

    @cached_property
    def compared(self) -> Floats:
        """The precision, without the arms whose few clicks would only add noise."""
        precision = self.precision * (self.clicks >= FEWEST_ARM_CLICKS)
        return precision * (np.count_nonzero(precision, axis=1) > 1)[:, None]


class Account(NamedTuple):
    """The rewards if, within each level, the arms compare alike everywhere."""

    base: Floats  # each cell's rate, over the arms
    by_odds: Floats  # and that of its arm, if the odds ratios hold
    level: Integers
    arm_means: Floats  # by level and arm


def find_residuals(window: Window, given: Sequence[int] = (), overall: Account | None = None) -> Residuals:
    """`given` features of the encoder are known to change how the arms compare, and may go on doing so."""
    counts, (low, high), spread = window.counts, window.counts.reward_range, dispersion(window.counts)
    size, arms, rows = len(counts.cells), len(counts.arms), counts["n"]
    shares = np.bincount(counts.arm, rows) / rows.sum()
    overall = overall or _overall(window, shares)
    zero = 0.0 if overall.arm_means.min() > 0 else low
    # The tests use every cell, and would take the errors of a fit on fewer for the features' effects.
    refit = given or size > rewards.MOST_CELLS
    base, by_odds, level, arm_means = _within(window, overall, given, shares, zero) if refit else overall
    usual = (arm_means @ shares)[:, None]
    ratios = (arm_means - zero) / (usual - zero)
    means = np.array(
        [
            base + (arm_means - usual)[level, counts.arm],
            zero + (base - zero) * ratios[level, counts.arm],
            by_odds,
        ]
    )
    # How much of an error in the base rate each arm gets. Divided by it, the error is the same for all.
    slopes = np.array(
        [
            np.ones_like(ratios),
            ratios,
            (arm_means - low) * (high - arm_means) / (usual - low) / (high - usual),
        ]
    )

    (totals, variances), (weights, squared_weights) = np.empty((2, *means.shape)), np.empty((2, size))
    for cells, *_ in window.contexts.chunks():
        (w, wr, _), (ww, wwr, wwrr) = window.weights.estimated(cells)
        mean, rate = means[:, cells], by_odds[cells]
        seen, expected = wwrr - 2 * mean * wwr + mean**2 * ww, spread * ww * (rate - low) * (high - rate)
        # For rare clicks this mix has the normal's tails, as in Cressie and Read's statistic. The model
        # does not know the variance of other rewards.
        trust = 2 / 3 if counts.are_clicks else 1 / 3
        slope = slopes[:, level[cells], counts.arm[cells]]
        totals[:, cells] = (wr - mean * w) / slope
        variances[:, cells] = (trust * expected + (1 - trust) * seen) / slope**2
        weights[cells], squared_weights[cells] = w, ww
    # Which cells a sample drew is chance too.
    left_out = 1 - 1 / counts.stands_for
    variances += left_out * totals**2

    sets, eligible = counts.eligibility
    slot, slots = pd.factorize(counts.cells["slot"], use_na_sentinel=False)
    stratum = pd.factorize((window.period * len(sets) + eligible) * len(slots) + slot)[0]
    rank = np.argsort(np.argsort(-np.bincount(stratum, rows), kind="stable"))
    stratum = np.minimum(rank[stratum], MOST_STRATA)
    pair, shape = stratum * arms + counts.arm, (int(stratum.max()) + 1, arms)
    total, squares = (
        np.bincount(pair, each, shape[0] * arms).reshape(shape) for each in (weights, squared_weights)
    )
    precision = total / np.maximum(squares, 1e-300)
    precision[MOST_STRATA:] = 0
    rate = counts["r"].sum() / rows.sum()
    clicks = (precision * total).sum(axis=0) * min(rate - low, high - rate) / (high - low) / spread
    return Residuals(
        totals,
        variances,
        np.array([weights, squared_weights + left_out * weights**2]),
        stratum,
        precision,
        clicks,
        overall,
        np.bincount(level, rows) @ arm_means / rows.sum(),
    )


def _overall(window: Window, shares: Floats) -> Account:
    counts, size = window.counts, len(window.counts.cells)
    model = window.fit_rewards(np.ones(size, dtype=bool), timed=True, interactions=False)
    by_odds, base, arm_means = np.empty(size), np.empty(size), np.zeros((1, len(shares)))
    for cells, codes, found_at in window.timed[1].chunks():
        rates = model.rewards(codes)
        by_odds[cells], base[cells] = rates[found_at, counts.arm[cells]], (rates @ shares)[found_at]
        arm_means += np.bincount(found_at, counts["n"][cells]) @ rates / counts["n"].sum()
    return Account(base, by_odds, np.zeros(size, dtype=np.uint8), arm_means)


def _within(window: Window, overall: Account, given: Sequence[int], shares: Floats, zero: float) -> Account:
    """Each arm gets a ratio to the base rate in each level of the given features."""
    counts, (low, high), arms = window.counts, window.counts.reward_range, len(shares)
    codes, sizes = window.contexts.codes, [window.encoder.features[at].size for at in given]
    level = distinct_rows(len(codes), zip(codes.T[list(given)], sizes, strict=True))[1][window.contexts.index]
    base, rows = overall.base - zero, np.bincount(level, counts["n"])
    sums = np.zeros((4, len(rows) * arms))
    for cells, *_ in window.contexts.chunks():
        (w, wr, _), (ww, _, _) = window.weights.estimated(cells)
        place = level[cells] * arms + counts.arm[cells]
        sums += [np.bincount(place, each, sums.shape[1]) for each in (wr - zero * w, w * base[cells], w, ww)]
    seen, expected, weight, squares = sums.reshape(4, -1, arms)
    # One click's worth of belief that the arm is as usual.
    prior = (high - low) * dispersion(counts) * (squares + 1) / (weight + 1)
    ratios = np.maximum((seen + prior) / (expected + prior), 1e-3)

    def as_chance(reward: Floats) -> Floats:
        return np.clip((reward - low) / (high - low), 1e-9, 1 - 1e-9)

    chances = as_chance(zero + ratios * (np.bincount(level, counts["n"] * base) / rows)[:, None])
    base = as_chance(zero + base * (ratios @ shares)[level])
    by_odds = expit(logit(base) + (logit(chances) - logit(chances @ shares)[:, None])[level, counts.arm])
    base, by_odds, arm_means = (low + (high - low) * each for each in (base, by_odds, chances))
    return Account(base, by_odds, level, arm_means)
