"""EconML's honest forest on doubly robust scores: grown on the earlier half, and tested on the later."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from banditops.analysis.interaction import NO_EVIDENCE, Test, as_test
from banditops.analysis.residuals import DIFFERENCES, Residuals
from banditops.analysis.window import Window
from banditops.arrays import Floats, Integers
from banditops.models.sampling import keep_rewarded

TREES = 48
MOST_ARMS = 10  # EconML's memory grows with the square of the number of outcomes
MOST_GROUPS = 20_000
CLICKS_PER_LEAF = 40
SHUFFLES = 2


def grow_forest(inputs: Floats, scores: Floats, weight: Floats, leaf: float, **settings: Any) -> Any:
    """Each row is a group of requests. A leaf holds at least the share `leaf` of the weight."""
    from econml.grf import RegressionForest  # takes seconds to load

    forest = RegressionForest(
        min_samples_split=2,
        min_samples_leaf=1,
        min_weight_fraction_leaf=leaf / 2,  # asked of each honest half, as a share of both
        min_balancedness_tol=0.5,
        random_state=0,
        n_jobs=1,  # threads would add the trees up in a different order each time
        **settings,
    )
    return forest.fit(inputs, scores, sample_weight=weight)


class HeldOutForest:
    """Features are named by their positions in the window's encoder."""

    def __init__(self, window: Window, residuals: Residuals, positions: Sequence[int]) -> None:
        self._window, self._residuals, self._positions = window, residuals, positions
        counts, early = window.counts, np.flatnonzero(window.early)
        rows = np.bincount(residuals.stratum[early], counts["n"][early], len(residuals.precision))
        usual = rows @ residuals.compared / rows.sum()
        self._arms = np.argsort(-usual, kind="stable")[: min(MOST_ARMS, np.count_nonzero(usual))]
        self._scale = np.sqrt(usual[self._arms])

        later = np.flatnonzero(~window.early)
        kept, self._weight = keep_rewarded(counts["n"][later], counts["r"][later], MOST_GROUPS)
        self._cells = later[kept]
        self._codes, self._found_at = window.contexts.distinct(self._cells)
        self._forest = self._grow(early) if len(self._arms) > 1 and len(later) else None
        self._effects = self._predict(self._codes)

    def calibration(self) -> Test:
        """Whether the later rewards follow the forest's predictions."""
        return self._test(self._effects, ())

    def contribution(self, at: int, given: Sequence[int]) -> Test:
        """Whether they follow the part of those that one feature adds, within the levels of those `given`."""
        random, codes = np.random.default_rng(at), self._codes.copy()
        rows = self._weight * self._window.counts["n"][self._cells]
        without = np.zeros_like(self._effects)
        for _ in range(SHUFFLES):
            codes[:, at] = self._codes[random.choice(self._found_at, len(codes), p=rows / rows.sum()), at]
            without += self._predict(codes) / SHUFFLES
        return self._test(self._effects - without, given)

    def _against_others(self, cells: Integers) -> Floats:
        """How a residual in each cell counts for each arm: for its own, and against the others."""
        precision = self._residuals.compared[:, self._arms][self._residuals.stratum[cells]]
        own = precision * (self._window.counts.arm[cells, None] == self._arms)
        others = precision / np.maximum(precision.sum(axis=1, keepdims=True), 1e-300)
        return own - own.sum(axis=1, keepdims=True) * others

    def _inputs(self, codes: Integers) -> Floats:
        blocks = self._window.encoder.tree_blocks(codes)
        return np.hstack([blocks[at] for at in self._positions])

    def _grow(self, cells: Integers) -> Any:
        counts, contexts = self._window.counts, self._window.contexts
        folds = int(counts["fold"].max()) + 1
        group, keys = pd.factorize(
            contexts.index[cells] * folds + counts["fold"][cells].astype(int), sort=True
        )
        rows = np.bincount(group, counts["n"][cells])
        kept, weight = keep_rewarded(rows, np.bincount(group, counts["r"][cells]), MOST_GROUPS)
        if len(kept) < 8:
            return None
        sampled = np.isin(group, kept)
        cells, group = cells[sampled], np.searchsorted(kept, group[sampled])
        counted = self._against_others(cells) * self._residuals.totals[DIFFERENCES, cells, None]
        scores = (
            np.column_stack([np.bincount(group, arm) for arm in counted.T]) / rows[kept, None] / self._scale
        )
        clicks = self._residuals.clicks[self._arms].sum() * rows.sum() / counts["n"].sum()
        return grow_forest(
            self._inputs(contexts.codes[keys[kept] // folds]),
            scores / (scores.std() or 1.0),
            weight * rows[kept],
            leaf=float(np.clip(len(self._arms) * CLICKS_PER_LEAF / 2 / clicks, 0.01, 0.2)),
            n_estimators=TREES,
            max_depth=6,
            max_samples=0.5,
            inference=False,
        )

    def _predict(self, codes: Integers) -> Floats:
        if self._forest is None:
            return np.zeros((len(codes), len(self._arms)))
        return self._forest.predict_tree_average(self._inputs(codes)) / self._scale

    def _test(self, effects: Floats, given: Sequence[int]) -> Test:
        if self._forest is None:
            return NO_EVIDENCE
        cells, weight, effects = self._cells, self._weight, effects[self._found_at]
        rows = weight * self._window.counts["n"][cells]
        for level in (*self._codes[self._found_at][:, list(given)].T, self._residuals.stratum[cells]):
            totals = np.column_stack([np.bincount(level, rows * arm) for arm in effects.T])
            effects = effects - totals[level] / np.bincount(level, rows)[level, None]
        direction = (effects * self._against_others(cells)).sum(axis=1)
        if np.abs(effects).max() < 1e-9 or not direction.any():
            return NO_EVIDENCE
        totals = self._residuals.totals[:, cells]
        variances = weight * self._residuals.variances[:, cells] + (weight**2 - weight) * totals**2
        z = totals @ (weight * direction) / np.sqrt(variances @ direction**2)
        return as_test(ndtr(-z), np.maximum(z, 0) ** 2, 1)
