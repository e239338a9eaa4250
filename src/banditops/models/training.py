"""Fits the model that a bandit's strategy acts on."""

from collections.abc import Sequence

import numpy as np

from banditops.arrays import Mask
from banditops.logs.counts import Counts, positions
from banditops.models.encoding import Encoder
from banditops.models.model import RewardModel
from banditops.models.rewards import fit_rewards
from banditops.models.strategies import Strategy


def train(
    strategy: Strategy, counts: Counts, cells: Mask | None, arms: Sequence[str], features: Sequence[str]
) -> RewardModel | None:
    """Cells of other arms are passed over."""
    kinds, arm = counts.kinds(features), positions(counts.cells["arm"], arms)
    cells = arm >= 0 if cells is None else cells & (arm >= 0)
    if not cells.any():
        return None
    if strategy.learns_until < np.inf and "day" in counts.cells:
        by_day = np.bincount(counts.day, counts["n"] * cells)
        cells = cells & (np.cumsum(by_day) - by_day < max(1, strategy.learns_until))[counts.day]
    encoder = Encoder.fit(counts.contexts, {} if strategy.model == "means" else kinds, counts["n"])
    contexts = encoder.encode(counts.contexts)
    if strategy.model == "logistic":
        return fit_rewards(counts, encoder, contexts, cells=cells, arms=arms)

    # A ridge regression for each arm. Without features it is the arm's mean.
    (low, high), rows = counts.reward_range, counts["n"]
    gram, totals = np.zeros((len(arms), encoder.width, encoder.width)), np.zeros((len(arms), encoder.width))
    for at in range(len(arms)):
        for chunk, codes, found_at in contexts.chunks(np.flatnonzero(cells & (arm == at))):
            design = encoder.design(codes)
            gram[at] += design.T @ (design * np.bincount(found_at, rows[chunk])[:, None])
            totals[at] += (
                np.bincount(found_at, (counts["r"][chunk] - low * rows[chunk]) / (high - low)) @ design
            )
    trials = gram[:, 0, 0]
    inverse = np.linalg.inv(gram + np.eye(encoder.width) * (1.0 if strategy.model == "linear" else 1e-12))
    rate = (totals[:, 0].sum() + 0.5) / (trials.sum() + 1)
    mean = np.einsum("aij,aj->ai", inverse, totals)
    return RewardModel(encoder, mean, inverse * rate * (1 - rate), trials, low, high, linear=True)
