"""Fits the model that a bandit's strategy acts on."""

from collections.abc import Sequence

import numpy as np

from banditops.arrays import Floats, Integers, Mask
from banditops.logs.counts import Counts, positions
from banditops.models.bases import INTERCEPT
from banditops.models.contextual import MOST_FIRST_COLUMNS, fit_contextual
from banditops.models.encoding import Contexts, Encoder
from banditops.models.model import ArmModel, Term
from banditops.models.rewards import drawing_noise
from banditops.models.sample import draw_sample
from banditops.models.sampling import smoothed_rate
from banditops.models.strategies import Strategy

MOST_LEVELS = 1000  # of all features together, for a model that chooses among them
MOST_NUMBERS = 12_000_000  # in a design


def train(
    strategy: Strategy, counts: Counts, cells: Mask | None, arms: Sequence[str], features: Sequence[str]
) -> ArmModel | None:
    """Cells of other arms are passed over."""
    kinds, arm = counts.kinds(features), positions(counts.cells["arm"], arms)
    cells = arm >= 0 if cells is None else cells & (arm >= 0)
    if not cells.any():
        return None
    if strategy.learns_until < np.inf:
        by_day = np.bincount(counts.day, counts["n"] * cells)
        cells = cells & (np.cumsum(by_day) - by_day < max(1, strategy.learns_until))[counts.day]
    trials = np.bincount(arm[cells], counts["n"][cells], len(arms))
    if strategy.model == "logistic":
        encoder, contexts = counts.encoded(features, MOST_LEVELS)
        most = MOST_NUMBERS // min(MOST_FIRST_COLUMNS, encoder.width + 20)
        return fit_contextual(encoder, draw_sample(counts, contexts, cells, arm, len(arms), most), trials)
    encoder, contexts = counts.encoded(list(kinds) if strategy.model == "linear" else [])
    penalty = 1.0 if strategy.model == "linear" else 1e-12
    return _ridge(counts, encoder, contexts, np.where(cells, arm, -1), trials, penalty)


def _ridge(
    counts: Counts, encoder: Encoder, contexts: Contexts, arm: Integers, trials: Floats, penalty: float
) -> ArmModel:
    """A regression for each arm. Without features it is the arm's mean."""
    (low, high), rows, width = counts.reward_range, counts["n"], encoder.width
    gram, totals = np.zeros((len(trials), width, width)), np.zeros((len(trials), width))
    for at in range(len(trials)):
        for chunk, codes, found_at in contexts.chunks(np.flatnonzero(arm == at)):
            design = encoder.design(codes)
            gram[at] += design.T @ (design * np.bincount(found_at, rows[chunk])[:, None])
            totals[at] += (
                np.bincount(found_at, (counts["r"][chunk] - low * rows[chunk]) / (high - low)) @ design
            )
    inverse = np.linalg.inv(gram + np.eye(width) * penalty)
    rate = smoothed_rate(trials, totals[:, 0])
    terms = [INTERCEPT, *(Term((at,), np.eye(feature.size)) for at, feature in enumerate(encoder.features))]
    mean = np.einsum("aij,aj->ai", inverse, totals)
    noise = 1 + drawing_noise(counts)  # a sample is worth fewer trials than it stands for
    return ArmModel(encoder, terms, mean, inverse * rate * (1 - rate) * noise, trials / noise)
