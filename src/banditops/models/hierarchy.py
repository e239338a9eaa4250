"""A normal posterior for shared coefficients, and each arm's own deviations from some of them."""

from typing import NamedTuple

import numpy as np

from banditops.arrays import Floats, Integers


class Estimates(NamedTuple):
    """`score` and `information` are what the data say about a coefficient, without its own prior."""

    mean: Floats
    score: Floats
    information: Floats


class Solution(NamedTuple):
    shared: Estimates
    own: Estimates  # by arm and column
    covariance: Floats  # of each arm's own coefficients, given the shared ones


def solve(
    gram: Floats, pull: Floats, shared_variance: Floats, own: Integers, own_variance: Floats
) -> Solution:
    """`gram` and `pull` are each arm's normal equations. The work is linear in the arms."""
    crossed = gram[:, own]
    covariance = np.linalg.inv(crossed[:, :, own] + np.diag(1 / own_variance))
    gives_way = covariance @ crossed
    alone = np.einsum("aij,aj->ai", covariance, pull[:, own])
    stacked = crossed.reshape(-1, gram.shape[1]).T
    uncertainty = np.linalg.inv(
        gram.sum(axis=0) + np.diag(1 / shared_variance) - stacked @ gives_way.reshape(stacked.T.shape)
    )
    shared = uncertainty @ (pull.sum(axis=0) - stacked @ alone.ravel())
    mean = alone - gives_way @ shared
    variance = np.diagonal(covariance, axis1=1, axis2=2) + (gives_way @ uncertainty * gives_way).sum(axis=2)
    return Solution(
        _estimates(shared, np.diag(uncertainty), shared_variance),
        _estimates(mean, variance, own_variance),
        covariance,
    )


def _estimates(mean: Floats, variance: Floats, prior_variance: Floats) -> Estimates:
    return Estimates(mean, mean / variance, np.maximum(1 / variance - 1 / prior_variance, 0))
