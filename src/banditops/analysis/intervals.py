"""Confidence intervals that hold with few clicks and uneven weights."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri

from banditops.analysis.moments import Moments


class Interval(NamedTuple):
    lower: float
    upper: float

    def hull(self, lower: float, upper: float) -> "Interval":
        return Interval(min(self.lower, lower), max(self.upper, upper))


def gamma_interval(value: float, variance: float, step: float, tail: float) -> Interval:
    """Fay and Feuer's interval for a weighted sum of rare events, with `tail` left out at each end.

    The upper end allows for one more event of the largest size, `step`, so it is never [0, 0].
    """
    return Interval(_quantile(value, variance, tail), _quantile(value + step, variance + step**2, 1 - tail))


def reward_interval(
    value: float, variance: float, weight: float, possible: Interval, tail: float
) -> Interval:
    """For a mean reward in which one request has at most `weight`."""
    low, high = possible
    step = weight * (high - low)
    if value - low <= high - value:
        lower, upper = gamma_interval(max(0.0, value - low), variance, step, tail)
        return Interval(low + lower, min(high, low + upper))
    # Near the top of the range, the rare event is the miss.
    lower, upper = gamma_interval(max(0.0, high - value), variance, step, tail)
    return Interval(max(low, high - upper), high - lower)


def robust_interval(
    moments: Moments, value: float, variance: float, possible: Interval, tail: float
) -> Interval:
    """For DR, whose correction is the clicks that the model did not expect less the misses that it did not.

    Each of the two is a weighted sum of rare events, and gets a gamma interval.
    """
    (low, high), total_weight = possible, moments.by_u[0, 0]
    totals, squares = np.transpose(
        [moments.weighted((high, -1), (-low, 1)), moments.weighted((-low, 1), (high, -1))]
    )
    totals, shares = totals / total_weight / (high - low), squares / (squares.sum() or 1.0)
    # An unseen event weighs more than the usual one, and seldom as much as the largest.
    noise, squared_noise = moments.by_u[-1, 0], moments.by_uu[-1, 0]
    usual = squared_noise / noise / moments.largest_weight if noise > 0 else 1.0
    # The binomial bound over the Poisson one: three rows cannot hide four events.
    rows = moments.by_uu[0, 0] / moments.largest_weight**2
    few_rows = rows * math.expm1(math.log(tail) / rows) / math.log(tail)
    steps = moments.largest[1:] / total_weight * usual ** (2 / 3) * few_rows
    gain, loss = (gamma_interval(totals[at], variance * shares[at], steps[at], tail) for at in (0, 1))
    lower, upper = np.add(
        difference_interval(totals[0], gain, totals[1], loss), value - totals[0] + totals[1]
    )
    # A log that was unlucky with its heavy rows shows too little variance. The model knows how much.
    hidden = ndtri(tail) ** 2 * max(0.0, squared_noise / total_weight**2 - variance)
    if value - low <= high - value:
        upper = value + math.sqrt((upper - value) ** 2 + hidden)
    else:
        lower = value - math.sqrt((lower - value) ** 2 + hidden)
    # A value out of range is clipped, and keeps its margin.
    shift = min(max(value, low), high) - value
    return Interval(float(max(low, lower + shift)), float(min(high, upper + shift)))


def difference_interval(
    first: float, around_first: Interval, second: float, around_second: Interval, correlation: float = 0.0
) -> Interval:
    """For `first - second`. Zou and Donner's MOVER, which keeps each end's skew."""

    def margin(one: float, other: float) -> float:
        return math.sqrt(max(0.0, one**2 + other**2 - 2 * correlation * one * other))

    return Interval(
        first - second - margin(first - around_first.lower, around_second.upper - second),
        first - second + margin(around_first.upper - first, second - around_second.lower),
    )


def _quantile(mean: float, variance: float, chance: float) -> float:
    if mean <= 0 or variance <= (mean * 1e-9) ** 2:
        return mean
    if mean**2 <= variance * 1e-9:  # all the mass is at zero, and scipy would give nan
        return 0.0
    return float(gammaincinv(mean**2 / variance, chance) * variance / mean)
