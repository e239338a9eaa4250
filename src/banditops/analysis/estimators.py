"""The estimator core. An arm's CTR is the value of the policy that always shows that arm."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from banditops.analysis.intervals import (
    Interval,
    difference_interval,
    gamma_interval,
    reward_interval,
    robust_interval,
)
from banditops.analysis.moments import MODEL, TERMS, UQ, UR, Moments, R, U
from banditops.analysis.weights import Propensity
from banditops.arrays import Floats

UNIT = np.eye(len(TERMS))
TAIL = 0.025
SUPPORT_TAIL = 0.0005
ROUNDING = 1e-9
HEADLINE = "shrunk"
SHRINKAGE = 2.0  # more lowers the error where the reward model is right, and raises it where it is wrong

# An estimator maps the terms' means to its value and its gradient, which gives its variance.
Estimator = Callable[[Floats], tuple[float, Floats]]


def inverse_probability(means: Floats) -> tuple[float, Floats]:
    return means[UR], UNIT[UR]


def self_normalised(means: Floats) -> tuple[float, Floats]:
    value = means[UR] / means[U]
    return value, (UNIT[UR] - value * UNIT[U]) / means[U]


def doubly_robust(means: Floats) -> tuple[float, Floats]:
    """With the correction self-normalised, so that one huge weight cannot throw it out of range."""
    correction = (means[UR] - means[UQ]) / means[U]
    return means[MODEL] + correction, UNIT[MODEL] + (UNIT[UR] - UNIT[UQ] - correction * UNIT[U]) / means[U]


WEIGHTED: dict[str, Estimator] = {
    "naive": self_normalised,  # with weights of one
    "ipw": inverse_probability,
    "snipw": self_normalised,
    "dr": doubly_robust,
}


def shrink(robust: float, direct: float, variance: float) -> float:
    """The direct method while DR cannot tell it from the truth, and DR once it can."""
    gap = robust - direct
    return direct + gap * gap**2 / (gap**2 + SHRINKAGE * variance) if variance > 0 else robust


@dataclass(frozen=True)
class Evidence:
    """What the log says about one policy under one kind of propensity."""

    moments: Moments
    propensity: Propensity
    possible: Interval
    learned: bool = False  # from this log, so that a model of the whole window would flatter it
    deterministic: bool = False  # the log, so that no model may speak for choices that it never made
    sampled: bool = False  # the cells that the model saw, so that DR on all of them is far more precise
    # The evidence from the logged weights that these were fitted to. Fitting would hide what they lack.
    original: "Evidence | None" = None

    def value(self, estimator: str) -> float:
        textbook = estimator in ("ipw", "snipw") and self.propensity == "logged"
        if not self.moments.impressions or (self.deterministic and self.unsupported and not textbook):
            return math.nan
        return self._value(estimator)

    @property
    def headline(self) -> float:
        return self.value(HEADLINE)

    def centred_interval(self, tail: float) -> tuple[float, Interval]:
        """DR's interval and the value that it is built around, to take differences with."""
        return self._value("dr") if self.moments.impressions else sum(self.possible) / 2, self.interval(
            "dr", tail
        )

    def interval(self, estimator: str, tail: float = TAIL) -> Interval:
        if not self.moments.impressions:
            return self.possible
        value = self._value(estimator)
        if estimator not in WEIGHTED or (self.propensity == "estimated" and estimator != "dr"):
            # With fitted propensities, IPW has the doubly robust variance if the fit is right, and differs
            # from DR if it is wrong. Likewise, DR is the only measure of a reward model's bias.
            return self.interval("dr", tail).hull(value, value)
        interval = self._sampling_interval(estimator, tail)
        for end in self.possible:
            # Without a single click, only the reward model could rule out a rate of zero.
            if self.moments.clicks == end * self.moments.impressions:
                interval = interval.hull(end, end)
        if self.unsupported:
            # Where the log never tried the policy's choice, the reward could be anything.
            lower, upper = (self.original or self)._sampling_interval("ipw", tail)
            low, high = self.possible
            bounds = max(low, lower + self.unsupported * low), min(high, upper + self.unsupported * high)
            interval = interval.hull(*bounds)
        return interval.hull(value, value)

    @cached_property
    def unsupported(self) -> float:
        """The share of the policy's choices that the log never makes: provably, or by its mean weight."""
        if self.original is not None:
            return self.original.unsupported
        if self.propensity == "none":
            return 0.0
        moments, mean = self.moments, float(self.moments.means[U])
        step = moments.largest_weight / moments.rows
        most = gamma_interval(mean, moments.variance(UNIT[U]), step, SUPPORT_TAIL).upper
        return max(moments.lacking, 1 - mean if most < 1 - ROUNDING else 0.0)

    def production(self, tail: float = TAIL) -> tuple[float, Interval]:
        """The mean reward that was really earned."""
        moments, value = self.moments, float(self.moments.means[R])
        return value, reward_interval(value, moments.variance(UNIT[R]), 1 / moments.rows, self.possible, tail)

    def lift(self, tail: float) -> tuple[float, Interval]:
        """The headline's gain over production on the same requests, with DR's interval."""
        candidate, (earned, productions) = self.interval("dr", tail), self.production(tail)
        lift = self.headline - earned
        if not self.moments.impressions:
            return lift, Interval(candidate.lower - productions.upper, candidate.upper - productions.lower)
        scale = math.sqrt(self.moments.variance(self._gradient) * self.moments.variance(UNIT[R]))
        paired = scale > 0 and not self.unsupported
        correlation = min(1.0, self.moments.covariance(self._gradient, UNIT[R]) / scale) if paired else 0.0
        robust = self._value("dr")
        interval = difference_interval(robust, candidate, earned, productions, correlation)
        if self.unsupported:
            return lift, interval
        # Where the two differ on few requests, the lift rests on fewer clicks than either interval shows.
        margin = -float(ndtri(tail)) * math.sqrt(self._paired_variance)
        return lift, interval.hull(robust - earned - margin, robust - earned + margin)

    def _value(self, estimator: str) -> float:
        if estimator == "dm":
            return float(self.moments.means[MODEL]) if self.learned else self.moments.hindsight
        if estimator == "shrunk":
            return shrink(
                self._value("dr"),
                self._value("dm"),
                0.0 if self.learned or self.sampled else self._paired_variance,
            )
        value = float(WEIGHTED[estimator](self.moments.means)[0])
        return min(max(value, self.possible.lower), self.possible.upper) if estimator == "dr" else value

    @cached_property
    def _gradient(self) -> Floats:
        return doubly_robust(self.moments.means)[1]

    @cached_property
    def _paired_variance(self) -> float:
        return max(self.moments.variance(self._gradient - UNIT[R]), self.moments.expected_paired_variance())

    def _sampling_interval(self, estimator: str, tail: float) -> Interval:
        moments = self.moments
        value, gradient = WEIGHTED[estimator](moments.means)
        variance = moments.variance(gradient)
        if estimator == "dr":
            return robust_interval(moments, float(value), variance, self.possible, tail)
        weight = moments.largest_weight * float(gradient[UR]) / moments.rows
        return reward_interval(float(value), variance, weight, self.possible, tail)
