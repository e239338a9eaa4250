"""Finds the effects that a fit's residuals ask for, without fitting them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from banditops.arrays import Floats
from banditops.models import relevance
from banditops.models.effects import FEATURE_CHANCE, Effect
from banditops.models.model import Term
from banditops.models.sample import Sample

# Prior chances: for some pair to matter, for a pair of features that both do, and for an effect to change.
SOME_PAIR_CHANCE, OWN_PAIR_CHANCE, CHANGE_CHANCE = 0.5, 0.3, 0.5


def propose(
    sample: Sample, chance: Floats, shapes: Floats, terms: Sequence[Term], effects: Sequence[Effect]
) -> Iterator[tuple[float, Effect]]:
    """Each term and its likeliest change, unless arms deviate by them already, with their log-odds."""
    residual, weight = sample.successes - sample.trials * chance, sample.trials * chance * (1 - chance)
    present = {(effect.term, effect.shape): effect.belief for effect in effects if effect.variance}
    pairs = sum(len(term.features) == 2 for term in terms)
    for term in terms:
        constant = FEATURE_CHANCE
        if len(term.features) == 2:
            parents = math.prod(feature_belief(effects, at) for at in term.features)
            constant = SOME_PAIR_CHANCE / pairs + OWN_PAIR_CHANCE * parents
        # A drift is as likely as all the steps together.
        chances = np.full(len(shapes), CHANGE_CHANCE / 2 * max(present.get((term, 0), 0), constant / 3))
        chances[0], chances[2:] = constant, chances[2:] / max(1, len(shapes) - 2)
        score, information = _evidence(sample, residual, weight, shapes, term)
        evidence = relevance.log_evidence(score, information).sum(axis=1)
        odds = relevance.log_factor(evidence) + np.log(chances)
        odds[[(term, shape) in present for shape in range(len(shapes))]] = -np.inf
        for shape in {0, int(np.append(-np.inf, odds[1:]).argmax())}:
            posterior = relevance.posterior(evidence[shape], relevance.prior(np.array(1.0)))
            variance = relevance.matched_variance(posterior, information[shape].mean())
            yield odds[shape], Effect(term, shape, chances[shape], variance=float(variance))


def feature_belief(effects: Sequence[Effect], position: int) -> float:
    return max((effect.belief for effect in effects if effect.term.features == (position,)), default=0.0)


def _evidence(
    sample: Sample, residual: Floats, weight: Floats, shapes: Floats, term: Term
) -> tuple[Floats, Floats]:
    """The score and information by time shape, arm and column."""
    key, basis = sample.day_and_arm, term.basis.reshape(-1, term.width)
    for at, size in zip(term.features, term.basis.shape, strict=False):
        key = key * size + sample.codes[:, at]
    shape = sample.days, sample.arms, len(basis)
    residual, weight = (
        np.bincount(key, each, math.prod(shape)).reshape(shape) for each in (residual, weight)
    )
    # What the day's own effect would absorb is no information.
    information = weight @ basis**2 - (weight @ basis) ** 2 / (weight.sum(axis=(1, 2), keepdims=True) + 1e-9)
    scores, totals = np.tensordot(shapes, residual @ basis, 1), np.tensordot(shapes, information, 1)
    squares = np.tensordot(shapes**2, information, 1)
    # A change counts only for what a constant effect could not explain.
    centre = totals[1:] / (totals[0] + 1e-12)
    scores[1:] -= centre * scores[0]
    squares[1:] -= centre * totals[1:]
    return scores, np.maximum(squares, 0)
