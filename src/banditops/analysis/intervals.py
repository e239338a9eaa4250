"""Confidence intervals that hold with few clicks and uneven weights."""

from typing import NamedTuple

from scipy.special import gammaincinv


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


def _quantile(mean: float, variance: float, chance: float) -> float:
    if mean <= 0 or variance <= (mean * 1e-9) ** 2:
        return mean
    if mean**2 <= variance * 1e-9:  # all the mass is at zero, and scipy would give nan
        return 0.0
    return float(gammaincinv(mean**2 / variance, chance) * variance / mean)
