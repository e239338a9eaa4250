"""Learns the logging policy from one day's choices. A bandit changes daily, so a pooled fit is biased."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from banditops.arrays import Floats, Integers
from banditops.defaults import CERTAIN_CHOICE, CERTAIN_SHARE, PropensityModel
from banditops.logs.counts import Counts
from banditops.models.encoding import Encoder, Feature, cut_number
from banditops.models.sampling import keep_rewarded

MOST_CELLS = 20_000
MOST_TILT = 2.0
FINE_BINS = 128


class Sample(NamedTuple):
    codes: Integers
    shown: Integers
    weight: Floats


def from_features(counts: Counts, cells: Integers, model: PropensityModel) -> Floats:
    """Each cell's fitted chance of the arm that was shown."""
    rows = counts["n"][cells]
    chances = _chance_of_shown(counts, cells, rows, model)
    # A deterministic policy looks random near its boundaries, where the fit is only unsure.
    if rows[chances > CERTAIN_CHOICE].sum() > CERTAIN_SHARE * rows.sum():
        return np.ones(len(cells))
    # These events did happen, which a model fitted on a sample may deny.
    return np.maximum(chances, rows / rows.sum())


def relative_to_logged(counts: Counts, cells: Integers, model: PropensityModel) -> Floats:
    """Each cell's fitted chance of the shown arm over the logged one.

    Weighted by right propensities, the arms are equally likely in every context. So the truth is the
    simplest member of every learner's family.
    """
    weights, eligible = counts["w"][cells], counts.eligible(cells)
    choices = len(np.unique(counts.arm[cells])) if eligible is None else eligible.sum(axis=1)
    fitted = _chance_of_shown(counts, cells, weights * weights.sum() / counts["ww"][cells].sum(), model)
    return np.clip(fitted * choices, 1 / MOST_TILT, MOST_TILT)


def _chance_of_shown(counts: Counts, cells: Integers, rows: Floats, model: PropensityModel) -> Floats:
    """Half the day picks a learner by its fit to the other half. That learner then fits the whole day."""
    half, eligible = counts.half[cells], counts.eligible(cells)
    frame = (counts.unbinned if "numbers" in counts.cells else counts.contexts).iloc[cells]
    arm, present = pd.factorize(counts.arm[cells], sort=True)
    arms, encoder = len(present), Encoder.fit(frame, counts.context_kinds, counts["n"][cells])
    # Each number comes a second time, finely cut, for trees and as a straight line.
    lines = {}
    for feature in list(encoder.features):
        if counts.context_kinds[feature.name] == "number":
            fine, line = _finely(feature.name, frame[feature.name], counts["n"][cells])
            lines[len(encoder.features)] = line
            encoder = Encoder([*encoder.features, fine])
    offered: dict[int, int] = {}  # for each arm that some requests could not get, its column of codes
    if eligible is not None:
        for index in np.flatnonzero(~eligible[:, present].all(axis=0)).tolist():
            offered[index], name = len(encoder.features), f"\0{index}"
            frame = pd.concat([frame, pd.Series(eligible[:, present[index]], frame.index, name=name)], axis=1)
            encoder = Encoder([*encoder.features, Feature(name, edges=[0.0])])
    contexts, shares = encoder.encode(frame), np.bincount(arm, rows) / rows.sum()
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

    def chances(learner: Pipeline, codes: Integers) -> Floats:
        every_arm = np.full((len(codes), arms), 1e-12)
        every_arm[:, learner.classes_] += learner.predict_proba(codes)
        every_arm[:, list(offered)] *= codes[:, list(offered.values())]
        return every_arm / every_arm.sum(axis=1, keepdims=True)

    train, test, whole = sample(half == 0), sample(half == 1), sample(slice(None))

    def held_out_fit(learner: Pipeline) -> float:
        fitted = chances(_fit(learner, train), test.codes)[np.arange(len(test.shown)), test.shown]
        # A little of the overall shares keeps one unseen arm from deciding the contest.
        return float(test.weight @ np.log(0.999 * fitted + 0.001 * shares[test.shown]))

    best = _fit(max(_learners(encoder, lines, whole.weight.sum() / arms, model), key=held_out_fit), whole)
    fitted = np.empty(len(arm))
    for chunk, codes, found_at in contexts.chunks():
        fitted[chunk] = chances(best, codes)[found_at, arm[chunk]]
    return fitted


def _finely(name: str, values: pd.Series, rows: Floats) -> tuple[Feature, Floats]:
    """A number in many bins, and each bin's standardised mean."""
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    known = ~np.isnan(numbers)
    feature = cut_number(name, values, rows, FINE_BINS)
    codes, numbers, rows = feature.codes(values)[known], numbers[known], rows[known]
    scaled = (numbers - numbers.mean()) / (numbers.std() or 1.0)
    totals = np.bincount(codes, rows * scaled, feature.size)
    return feature, totals / np.maximum(np.bincount(codes, rows, feature.size), 1)


def _learners(
    encoder: Encoder, lines: dict[int, Floats], rows_per_arm: float, model: PropensityModel
) -> list[Pipeline]:
    """From no use of the features, through smooth policies, to sharp rules with interactions."""

    def for_regression(codes: Integers) -> csr_matrix:
        values, columns = np.ones(codes.shape), encoder.columns(codes)
        for at, line in lines.items():
            values[:, at], columns[:, at] = line[codes[:, at]], columns[:, at] - codes[:, at]
        starts = np.arange(len(codes) + 1) * codes.shape[1]
        return csr_matrix((values.ravel(), columns.ravel(), starts), (len(codes), encoder.width))

    def for_lines(codes: Integers) -> Floats:
        blocks = encoder.tree_blocks(codes)
        lined = {encoder.features[at].name for at in lines}
        plain = [
            block for block, each in zip(blocks, encoder.features, strict=True) if each.name not in lined
        ]
        return np.column_stack([*plain, *(line[codes[:, at]] for at, line in lines.items())])

    def for_trees(codes: Integers) -> Floats:
        return np.hstack(encoder.tree_blocks(codes))

    def pipelines(inputs: Callable[[Integers], Any] | None, *models: Any) -> list[Pipeline]:
        return [Pipeline([("inputs", FunctionTransformer(inputs)), ("model", each)]) for each in models]

    leaves = sorted({min(0.5, max(1 / 512, each / rows_per_arm)) for each in (50, 200)})
    trees = [
        {"criterion": "log_loss", "min_weight_fraction_leaf": leaf, "random_state": 0} for leaf in leaves
    ]
    boosting = {"min_samples_leaf": 1, "l2_regularization": 10.0, "early_stopping": False, "random_state": 0}
    logistic = pipelines(for_regression, *(LogisticRegression(C=each, max_iter=60) for each in (0.05, 2.0)))
    if lines:  # hardly held back, so that it can follow an argmax of linear scores
        logistic += pipelines(for_lines, LogisticRegression(C=1e4, max_iter=100))
    families = {
        "auto": logistic + pipelines(for_trees, *(DecisionTreeClassifier(**tree) for tree in trees)),
        "logistic": logistic,
        "boosting": pipelines(
            for_trees,
            *(
                HistGradientBoostingClassifier(
                    max_iter=rounds, max_depth=depth, learning_rate=0.3, **boosting
                )
                for rounds, depth in ((10, 2), (25, 4))
            ),
        ),
        # Cells are not rows, so drawing them at random would not be a bootstrap.
        "forest": pipelines(
            for_trees,
            *(RandomForestClassifier(30, max_features=0.7, bootstrap=False, **tree) for tree in trees),
        ),
    }
    return pipelines(None, DummyClassifier()) + families[model]


def _fit(learner: Pipeline, sample: Sample) -> Pipeline:
    with warnings.catch_warnings():
        # The held-out half judges a fit that stopped early like any other.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return learner.fit(sample.codes, sample.shown, model__sample_weight=sample.weight)
