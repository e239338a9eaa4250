"""The reward model behind the doubly robust estimator.

A Bayesian logistic regression on counts. Every arm has its own coefficients, drawn around shared ones with a
spread that is learned for each feature.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from banditops.arrays import Floats, Integers, Mask
from banditops.logs.counts import Counts
from banditops.models.encoding import Contexts, Encoder
from banditops.models.sampling import keep_rewarded, sampling_noise, smoothed_rate

MOST_CELLS = 30_000  # DR corrects what a sample costs the model
CHECKED_CELLS = 4  # times as many, to set its level by
MOST_STEPS = 40
TOLERANCE = 0.02  # in log-odds
# Prior variances on the log-odds scale.
SHARED_INTERCEPT_VARIANCE = 25.0
SHARED_EFFECT_VARIANCE = 0.5
ARM_SPREAD_GUESS = 0.2**2
MOST_GUESSED_FEATURES = 6  # more share the guess, since a log with more columns has no more unlike arms
NO_SPREAD = 1e-8


@dataclass(frozen=True)
class RewardModel:
    encoder: Encoder
    mean: Floats  # arm, coefficient
    spread: Floats  # the prior variance between arms for each feature, to start another fit from
    low: float
    high: float

    def rewards(self, codes: Integers) -> Floats:
        """The expected reward of every arm in each context."""
        columns = self.encoder.columns(codes)
        starts = np.arange(len(codes) + 1) * codes.shape[1]
        levels = csr_array((np.ones(columns.size), columns.ravel(), starts), (len(codes), self.encoder.width))
        return self.low + (self.high - self.low) * logistic(self.mean[:, 0] + levels @ self.mean.T)


class Drawn(NamedTuple):
    """Pairs of a context and an arm, in order of arms, scaled to the clicks that they are worth."""

    codes: Integers
    arm: Integers
    trials: Floats
    successes: Floats


def logistic(log_odds: Floats) -> Floats:
    """Several times faster than scipy's."""
    odds_against = np.exp(-np.maximum(log_odds, -700))
    return np.reciprocal(odds_against + 1, out=odds_against)


def dispersion(counts: Counts) -> float:
    """The rewards' variance as a share of what clicks with the same mean and range would have."""
    (low, high), counts = counts.reward_range, counts.whole
    mean = counts["r"].sum() / counts["n"].sum()
    most = (mean - low) * (high - mean)
    variance = counts["rr"].sum() / counts["n"].sum() - mean**2
    return float(np.clip(variance / most, 1e-4, 1.0)) if most > 0 else 1.0


def drawing_noise(counts: Counts) -> float:
    """On the scale of `dispersion`: what is added where the counts are themselves a sample."""
    if counts.larger is None:
        return 0.0
    low, high = counts.reward_range
    return sampling_noise(
        counts["n"], (counts["r"] - low * counts["n"]) / (high - low), 1 / counts.stands_for
    )


def fit_rewards(
    counts: Counts,
    encoder: Encoder,
    contexts: Contexts,
    *,
    cells: Mask,
    interactions: bool = True,
    start: RewardModel | None = None,
) -> RewardModel:
    """Fits the chosen `cells`. Without `interactions`, arms differ by one odds ratio in every context."""
    low, high = counts.reward_range
    arm, arms = counts.arm, counts.arms
    pair_of_cell, pairs = pd.factorize(arm[cells] * len(contexts.codes) + contexts.index[cells], sort=True)
    trials = np.bincount(pair_of_cell, counts["n"][cells])
    reward = np.bincount(pair_of_cell, counts["r"][cells])
    successes = (reward - low * trials) / (high - low)

    def draw(most: int, seed: int) -> Drawn:
        kept, weight = keep_rewarded(trials, reward, most, seed)
        pair_arm, pair_context = np.divmod(pairs[kept], len(contexts.codes))
        sums = trials[kept] * weight, successes[kept] * weight
        noise = dispersion(counts) + drawing_noise(counts) + sampling_noise(*sums, 1 / weight)
        return Drawn(contexts.codes[pair_context], pair_arm, sums[0] / noise, sums[1] / noise)

    mean, spread = _laplace(encoder, draw(MOST_CELLS, 0), len(arms), interactions, start)
    if len(pairs) > MOST_CELLS:
        mean[:, 0] += _shift(encoder, mean, draw(CHECKED_CELLS * MOST_CELLS, 1))
    return RewardModel(encoder, mean, spread, low, high)


def _shift(encoder: Encoder, mean: Floats, drawn: Drawn) -> float:
    """What the intercepts lack on other cells.

    A fit bends to the few misses that stand for many, and so expects too many clicks everywhere else.
    """
    columns = encoder.columns(drawn.codes) + encoder.width * drawn.arm[:, None]
    log_odds, shift = mean[drawn.arm, 0] + mean.take(columns).sum(axis=1), 0.0
    for _ in range(3):  # Newton's method
        chance = logistic(log_odds + shift)
        surplus, information = (
            drawn.successes.sum() - drawn.trials @ chance,
            drawn.trials @ (chance * (1 - chance)),
        )
        shift += float(np.clip(surplus / (information + 1), -1, 1))
    return shift


def _laplace(
    encoder: Encoder, drawn: Drawn, arms: int, interactions: bool, start: RewardModel | None
) -> tuple[Floats, Floats]:
    """Newton's method. Arms are independent given the shared coefficients, so a step is linear in arms."""
    design, owner, trials, successes = (
        encoder.design(drawn.codes),
        encoder.owner,
        drawn.trials,
        drawn.successes,
    )
    bounds = np.searchsorted(drawn.arm, np.arange(arms + 1))
    rate = smoothed_rate(trials, successes)
    prior_mean = np.where(owner == 0, np.log(rate / (1 - rate)), 0.0)
    prior_precision = 1 / np.where(owner == 0, SHARED_INTERCEPT_VARIANCE, SHARED_EFFECT_VARIANCE)
    free = (np.arange(owner[-1] + 1) == 0) | interactions
    guess = np.full(len(free), ARM_SPREAD_GUESS)
    guess[1:] *= min(1.0, MOST_GUESSED_FEATURES / max(1, len(encoder.features)))
    spread = np.where(free, guess, NO_SPREAD)
    mean = np.tile(prior_mean, (arms, 1))
    if start is not None:
        mean, spread = start.mean.copy(), start.spread
    curvature, pull = np.empty((arms, encoder.width, encoder.width)), np.empty_like(mean)
    seen = np.flatnonzero(design.any(axis=0))

    for _ in range(MOST_STEPS):
        for arm in range(arms):
            rows = slice(bounds[arm], bounds[arm + 1])
            log_odds = design[rows] @ mean[arm]
            chance = logistic(log_odds)
            information = trials[rows] * chance * (1 - chance)
            scaled = design[rows] * np.sqrt(information)[:, None]
            curvature[arm] = scaled.T @ scaled  # numpy halves the work for a matrix times itself
            pull[arm] = (information * log_odds + successes[rows] - trials[rows] * chance) @ design[rows]

        tie = 1 / spread[owner]
        # A level without data keeps its prior, and the inverse is most of the work on wide logs.
        covariance = np.tile(np.diag(spread[owner]), (arms, 1, 1))
        precision = curvature[:, seen[:, None], seen] + np.diag(tie[seen])
        covariance[:, seen[:, None], seen] = np.linalg.inv(precision)
        alone = np.einsum("aij,aj->ai", covariance, pull)
        shared = np.linalg.solve(
            np.diag(prior_precision + arms * tie) - np.outer(tie, tie) * covariance.sum(axis=0),
            prior_precision * prior_mean + tie * alone.sum(axis=0),
        )
        target = alone + covariance @ (tie * shared)

        # MacKay's update, with the guess counted as one observation. The shared mean uses up one arm.
        determined = (1 - tie * np.diagonal(covariance, axis1=1, axis2=2)).sum(axis=0) * (arms - 1) / arms
        squares = np.bincount(owner, ((target - shared) ** 2).sum(axis=0))
        spread = np.where(free, (squares + guess) / (np.bincount(owner, determined) + 1), spread)

        step = np.abs(target - mean).max()
        mean += (target - mean) / max(1.0, step)  # a full step from far away overshoots
        if step < TOLERANCE:
            break
    return mean, spread
