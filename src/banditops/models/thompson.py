"""The chance that Thompson sampling picks each arm."""

import numpy as np

from banditops.arrays import Floats

# Finer at the start, which is where any narrow distribution that can win lies.
GRID = np.linspace(0, 1, 33) ** 2


def chance_of_best(mean: Floats, deviation: Floats) -> Floats:
    """For independent normal scores, one row a context: the chance that each is the highest.

    Integrated on a grid, not sampled, so a context always gets the same probabilities.
    """
    reach = 4 * deviation
    start, end = (mean - reach).max(axis=1, keepdims=True), (mean + reach).max(axis=1, keepdims=True)
    grid = start + (end - start) * GRID
    below = _normal_cdf((grid[:, None, :] - mean[:, :, None]) / deviation[:, :, None])
    # The maximum's chance of falling in a step of the grid is shared by how fast each arm's CDF rises there.
    logs = np.log(np.maximum(below, 1e-300))
    rise, all_below = logs[..., 1:] - logs[..., :-1], below.prod(axis=1)
    steps = (all_below[:, 1:] - all_below[:, :-1]) / np.maximum(rise.sum(axis=1), 1e-300)
    chance = np.einsum("cag,cg->ca", rise, steps)
    return chance / chance.sum(axis=1, keepdims=True)


def _normal_cdf(z: Floats) -> Floats:
    """Within 0.0002, and without scipy, which a server should not have to load."""
    return 0.5 + 0.5 * np.tanh(0.7978845608 * z * (1 + 0.044715 * z * z))
