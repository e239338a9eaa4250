"""How large an effect is: a posterior over a few variances, of which the first is none at all.

Each coefficient's evidence is a normal likelihood, given as its `score` (slope at zero) and `information`.
Results have one last axis for the variances.
"""

import numpy as np

from banditops.arrays import Floats

VARIANCES = np.array([0, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6]) ** 2  # in log-odds
SIZES = np.array([0.2, 0.3, 0.3, 0.14, 0.05, 0.01])  # their prior, given that there is an effect
PRIOR_TERMS = 3  # how many terms a guess is worth when the prior is learned
LEAST_VARIANCE = 1e-5


def log_evidence(score: Floats, information: Floats) -> Floats:
    """For each column, over the arms on the axis before it."""
    spread = information[..., None] * VARIANCES
    return (score[..., None] ** 2 * VARIANCES / (1 + spread) - np.log1p(spread)).sum(axis=-3) / 2


def log_factor(evidence: Floats) -> Floats:
    """The log Bayes factor for any effect against none."""
    return np.logaddexp.reduce(evidence[..., 1:] + np.log(SIZES), axis=-1)


def prior(chance: Floats) -> Floats:
    return np.concatenate([1 - chance[..., None], chance[..., None] * SIZES], axis=-1)


def learned_prior(evidence: Floats, guess: Floats) -> Floats:
    """From many terms of a kind, one row each: where most matter, the rest probably do too."""
    weights = guess
    for _ in range(10):
        weights = (posterior(evidence, weights).sum(axis=0) + PRIOR_TERMS * guess) / (
            len(evidence) + PRIOR_TERMS
        )
    return weights


def posterior(evidence: Floats, weights: Floats) -> Floats:
    logs = evidence + np.log(weights + 1e-300)
    odds = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def matched_variance(chances: Floats, information: Floats) -> Floats:
    """The one variance that shrinks a typical coefficient as much as all of them do on average."""
    damped = chances / (1 + VARIANCES * information[..., None])
    return np.maximum(LEAST_VARIANCE, damped @ VARIANCES / damped.sum(axis=-1))
