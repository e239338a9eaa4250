"""The estimator core. An arm's CTR is the value of the policy that always shows that arm."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from banditops.analysis.intervals import Interval, gamma_interval, reward_interval
from banditops.analysis.moments import MODEL, TERMS, UQ, UR, Moments, R, U
from banditops.analysis.window import Propensity
from banditops.arrays import Floats

UNIT = np.eye(len(TERMS))
TAIL = 0.025
SUPPORT_TAIL = 0.0005

# An estimator maps the terms' means to its value and its gradient, which gives its variance.
Estimator = Callable[[Floats], tuple[float, Floats]]


def inverse_probability(means: Floats) -> tuple[float, Floats]:
    return means[UR], UNIT[UR]


def self_normalised(means: Floats) -> tuple[float, Floats]:
    value = means[UR] / means[U]
    return value, (UNIT[UR] - value * UNIT[U]) / means[U]


def direct_method(means: Floats) -> tuple[float, Floats]:
    return means[MODEL], UNIT[MODEL]


def doubly_robust(means: Floats) -> tuple[float, Floats]:
    """With the correction self-normalised, so that one huge weight cannot throw it out of range."""
    correction = (means[UR] - means[UQ]) / means[U]
    return means[MODEL] + correction, UNIT[MODEL] + (UNIT[UR] - UNIT[UQ] - correction * UNIT[U]) / means[U]


ESTIMATORS: dict[str, Estimator] = {
    "naive": self_normalised,  # with weights of one
    "ipw": inverse_probability,
    "snipw": self_normalised,
    "dm": direct_method,
    "dr": doubly_robust,
}


@dataclass(frozen=True)
class Evidence:
    """What the log says about one policy under one kind of propensity."""

    moments: Moments
    propensity: Propensity
    possible: Interval

    def value(self, estimator: str) -> float:
        if not self.moments.impressions:
            return math.nan
        value = float(ESTIMATORS[estimator](self.moments.means)[0])
        return float(np.clip(value, *self.possible)) if estimator == "dr" else value

    def interval(self, estimator: str, tail: float = TAIL) -> Interval:
        if not self.moments.impressions:
            return self.possible
        value = self.value(estimator)
        if estimator == "dm" or (self.propensity == "estimated" and estimator != "dr"):
            # With fitted propensities, IPW has the doubly robust variance if the fit is right, and differs
            # from DR if it is wrong. Likewise, DR is the only measure of the direct method's bias.
            return self.interval("dr", tail).hull(value, value)
        interval = self._sampling_interval(estimator, tail)
        for end in self.possible:
            # Without a single click, only the reward model could rule out a rate of zero.
            if self.moments.clicks == end * self.moments.impressions:
                interval = interval.hull(end, end)
        if self.unsupported:
            # Where the log never tried the policy's choice, the reward could be anything.
            lower, upper = self._sampling_interval("ipw", tail)
            low, high = self.possible
            bounds = max(low, lower + self.unsupported * low), min(high, upper + self.unsupported * high)
            interval = interval.hull(*bounds)
        return interval.hull(value, value)

    @cached_property
    def unsupported(self) -> float:
        """The share of the policy's choices that the log never makes: what the mean weight lacks of 1."""
        if self.propensity == "none":
            return 0.0
        moments, mean = self.moments, float(self.moments.means[U])
        step = moments.largest_weight / moments.rows
        most = gamma_interval(mean, moments.variance(UNIT[U]), step, SUPPORT_TAIL).upper
        return 1 - mean if most < 1 else 0.0

    def production(self, tail: float = TAIL) -> tuple[float, Interval]:
        """The mean reward that was really earned."""
        moments, value = self.moments, float(self.moments.means[R])
        return value, reward_interval(value, moments.variance(UNIT[R]), 1 / moments.rows, self.possible, tail)

    def lift(self, estimator: str, tail: float) -> tuple[float, Interval]:
        """The gain over production on the same requests. Zou and Donner's MOVER keeps each end's skew."""
        value, (lower, upper) = self.value(estimator), self.interval(estimator, tail)
        earned, (earned_lower, earned_upper) = self.production(tail)
        if math.isnan(value):
            return value, Interval(lower - earned_upper, upper - earned_lower)
        gradient = ESTIMATORS[estimator](self.moments.means)[1]
        scale = math.sqrt(self.moments.variance(gradient) * self.moments.variance(UNIT[R]))
        paired = scale > 0 and not self.unsupported
        correlation = min(1.0, self.moments.covariance(gradient, UNIT[R]) / scale) if paired else 0.0

        def margin(own: float, productions: float) -> float:
            return math.sqrt(max(0.0, own**2 + productions**2 - 2 * correlation * own * productions))

        lift = value - earned
        return lift, Interval(
            lift - margin(value - lower, earned_upper - earned),
            lift + margin(upper - value, earned - earned_lower),
        )

    def _sampling_interval(self, estimator: str, tail: float) -> Interval:
        moments = self.moments
        value, gradient = ESTIMATORS[estimator](moments.means)
        weight = moments.largest_weight * gradient[UR] / moments.rows
        return reward_interval(float(value), moments.variance(gradient), float(weight), self.possible, tail)
