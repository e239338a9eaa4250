"""Estimates the logging policy from its choices, one day at a time.

A bandit changes every day, so a model pooled over days is biased.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from banditops.arrays import Floats, Integers
from banditops.logs.counts import Counts
from banditops.models.encoding import Contexts, Encoder
from banditops.models.sampling import keep_rewarded

MOST_CELLS = 20_000


class Sample(NamedTuple):
    codes: Integers
    shown: Integers
    weight: Floats


def add_estimated_propensities(counts: Counts) -> Counts:
    """Gives each cell the fitted chance of the arm that was shown, unless it has one already."""
    if "estimated_propensity" in counts.cells:
        return counts
    chances = np.empty(len(counts.cells))
    for day in range(counts.day.max() + 1):
        cells = np.flatnonzero(counts.day == day)
        frame, rows = counts.contexts.iloc[cells], counts["n"][cells]
        encoder = Encoder.fit(frame, counts.context_kinds, rows)
        arm = pd.factorize(counts.arm[cells], sort=True)[0]
        half = counts["fold"][cells].astype(int) % 2
        chances[cells] = _one_day(encoder, encoder.encode(frame), arm, half, rows)
    counts.cells["estimated_propensity"] = chances
    return counts


def _one_day(encoder: Encoder, contexts: Contexts, arm: Integers, half: Integers, rows: Floats) -> Floats:
    """Half the day picks a learner by its fit to the other half. That learner then fits the whole day."""
    arms = int(arm.max()) + 1
    shares = np.bincount(arm, rows) / rows.sum()
    if not encoder.features or len(np.unique(arm[half == 0])) < 2 or not half.any():
        return shares[arm]

    def sample(cells: Any) -> Sample:
        pair_of_cell, pairs = pd.factorize(contexts.index[cells] * arms + arm[cells], sort=True)
        total = np.bincount(pair_of_cell, rows[cells])
        context, shown = np.divmod(pairs, arms)
        # Rare arms carry the large weights, so they are kept as clicks are elsewhere.
        kept, weight = keep_rewarded(total, total / shares[shown], MOST_CELLS)
        # Scaled to the rows that are really there, or the learners would be too certain.
        weight = total[kept] * weight / np.average(weight, weights=total[kept])
        return Sample(contexts.codes[context[kept]], shown[kept], weight)

    def chances(model: Pipeline, codes: Integers) -> Floats:
        every_arm = np.zeros((len(codes), arms))
        every_arm[:, model.classes_] = model.predict_proba(codes)
        return every_arm

    train, test, whole = sample(half == 0), sample(half == 1), sample(slice(None))

    def held_out_fit(learner: Pipeline) -> float:
        fitted = chances(_fit(learner, train), test.codes)[np.arange(len(test.shown)), test.shown]
        # A little of the overall shares keeps one unseen arm from deciding the contest.
        return float(test.weight @ np.log(0.999 * fitted + 0.001 * shares[test.shown]))

    model = _fit(max(_learners(encoder, whole.weight.sum() / arms), key=held_out_fit), whole)
    fitted = np.empty(len(arm))
    for chunk, codes, found_at in contexts.chunks():
        fitted[chunk] = chances(model, codes)[found_at, arm[chunk]]
    # These events did happen, which a model fitted on a sample may deny.
    return np.maximum(fitted, rows / rows.sum())


def _learners(encoder: Encoder, rows_per_arm: float) -> list[Pipeline]:
    """From no use of the features, through smooth policies, to sharp rules with interactions."""

    def for_regression(codes: Integers) -> csr_matrix:
        starts = np.arange(len(codes) + 1) * codes.shape[1]
        return csr_matrix(
            (np.ones(codes.size), encoder.columns(codes).ravel(), starts), (len(codes), encoder.width)
        )

    def for_trees(codes: Integers) -> Floats:
        return np.hstack(encoder.tree_blocks(codes))

    leaves = sorted({min(0.5, max(1 / 512, each / rows_per_arm)) for each in (50, 200)})
    learners = [
        (None, DummyClassifier()),
        *((for_regression, LogisticRegression(C=strength, max_iter=60)) for strength in (0.05, 2.0)),
        *(
            (
                for_trees,
                DecisionTreeClassifier(criterion="log_loss", min_weight_fraction_leaf=leaf, random_state=0),
            )
            for leaf in leaves
        ),
    ]
    return [
        Pipeline([("inputs", FunctionTransformer(inputs)), ("model", model)]) for inputs, model in learners
    ]


def _fit(learner: Pipeline, sample: Sample) -> Pipeline:
    with warnings.catch_warnings():
        # The held-out half judges a fit that stopped early like any other.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return learner.fit(sample.codes, sample.shown, model__sample_weight=sample.weight)
