"""Estimates the logging policy from its choices, one day at a time.

A bandit changes every day, so a model pooled over days is biased.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from banditops.arrays import Floats, Integers
from banditops.logs.counts import Counts
from banditops.models.encoding import Encoder
from banditops.models.sampling import keep_rewarded

MOST_CELLS = 20_000
CHUNK_ROWS = 50_000


def add_estimated_propensities(counts: Counts) -> Counts:
    """Gives each cell the fitted chance of the arm that was shown, unless it has one already."""
    if "estimated_propensity" in counts.cells:
        return counts
    chances = np.empty(len(counts.cells))
    for day in range(counts.day.max() + 1):
        cells = np.flatnonzero(counts.day == day)
        frame, rows = counts.contexts.iloc[cells], counts["n"][cells]
        encoder = Encoder.fit(frame, counts.context_kinds, rows)
        contexts = encoder.encode(frame)
        arm = pd.factorize(counts.arm[cells], sort=True)[0]
        half = counts["fold"][cells].astype(int) % 2
        chances[cells] = _one_day(encoder, contexts.codes, contexts.index, arm, half, rows)
    counts.cells["estimated_propensity"] = chances
    return counts


def _one_day(
    encoder: Encoder, codes: Integers, context: Integers, arm: Integers, half: Integers, rows: Floats
) -> Floats:
    arms = int(arm.max()) + 1
    shares = np.bincount(arm, rows) / rows.sum()
    if arms == 1 or not encoder.features or half.min() == half.max():
        return shares[arm]

    def training_set(cells: Any) -> tuple[Floats, Integers, Floats]:
        pair_of_cell, pairs = pd.factorize(context[cells] * arms + arm[cells], sort=True)
        total = np.bincount(pair_of_cell, rows[cells])
        pair_context, pair_arm = np.divmod(pairs, arms)
        # Rare arms carry the large weights, so they are kept as clicks are elsewhere.
        kept, weight = keep_rewarded(total, total / shares[pair_arm], MOST_CELLS)
        return _inputs(encoder, codes[pair_context[kept]]), pair_arm[kept], total[kept] * weight

    train, (inputs, shown, weight) = training_set(half == 0), training_set(half == 1)
    if len(np.unique(train[1])) == 1:
        return shares[arm]

    def held_out_fit(learner: Callable[[], Any]) -> float:
        chances = _predict(_fit(learner, *train), inputs, arms)[np.arange(len(shown)), shown]
        # A little of the overall shares keeps one unseen arm from deciding the contest.
        return float(weight @ np.log(0.999 * chances + 0.001 * shares[shown]))

    model = _fit(max(_learners(rows.sum(), arms), key=held_out_fit), *training_set(slice(None)))
    chances = np.empty(len(arm))
    for start in range(0, len(arm), CHUNK_ROWS):
        chunk = slice(start, start + CHUNK_ROWS)
        found_at, found = pd.factorize(context[chunk])
        chances[chunk] = _predict(model, _inputs(encoder, codes[found]), arms)[found_at, arm[chunk]]
    # These events did happen, which a model fitted on a sample may deny.
    return np.maximum(chances, rows / rows.sum())


def _learners(rows: float, arms: int) -> list[Callable[[], Any]]:
    """From no use of the features, through smooth policies, to sharp rules with interactions."""
    leaves = {min(0.5, max(1 / 512, per_arm * arms / rows)) for per_arm in (50, 200)}
    return [
        DummyClassifier,
        *(partial(LogisticRegression, C=strength, max_iter=60) for strength in (0.05, 2.0)),
        *(
            partial(
                DecisionTreeClassifier, criterion="log_loss", min_weight_fraction_leaf=leaf, random_state=0
            )
            for leaf in sorted(leaves)
        ),
    ]


def _inputs(encoder: Encoder, codes: Integers) -> Floats:
    """The levels, and each number's rank, which lets a tree cut at a threshold."""
    ranks = [codes[:, at] / feature.size for at, feature in enumerate(encoder.features) if feature.edges]
    return np.column_stack([encoder.design(codes)[:, 1:], *ranks])


def _fit(learner: Callable[[], Any], inputs: Floats, shown: Integers, weight: Floats) -> Any:
    with warnings.catch_warnings():
        # The held-out half judges a fit that stopped early like any other.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return learner().fit(inputs, shown, sample_weight=weight)


def _predict(model: Any, inputs: Floats, arms: int) -> Floats:
    chances = np.zeros((len(inputs), arms))
    chances[:, model.classes_] = model.predict_proba(inputs)
    return chances
