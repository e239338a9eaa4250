"""One arm's effect over another's at any context, from an honest forest on the features that matter."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

from banditops.analysis.estimators import TAIL
from banditops.analysis.forest import CLICKS_PER_LEAF, grow_forest
from banditops.analysis.residuals import DIFFERENCES, find_residuals
from banditops.analysis.window import Window
from banditops.arrays import Floats, Integers, Mask
from banditops.errors import LogError, SettingsError, suggestion
from banditops.models.encoding import Contexts, Encoder, cut_number, label
from banditops.models.sampling import keep_rewarded

TREES = 120
SMALLEST_SPLIT = 4.0  # as a chi-square
FINE_BINS = 64
FEWEST_GROUPS = 2000
MOST_GROUPS = 50_000
FEWEST_CLICKS = 10
# Effects that vary by this many of the mean effect's standard errors can pass the tests unseen.
UNSEEN = 2.5


class Effects:
    def __init__(self, window: Window, strengths: Mapping[str, float], patchy: Sequence[str]) -> None:
        """`strengths` has the features to follow, with their chi-squares. `patchy` arms miss some traffic."""
        self._patchy = patchy
        counts, self._window, self._residuals = window.counts, window, find_residuals(window)
        features = [feature for feature in window.encoder.features if feature.name in strengths]
        numbers = [feature.name for feature in features if counts.features[feature.name] == "number"]
        self._encoder = Encoder(
            [
                cut_number(each.name, counts.unbinned[each.name], counts["n"], FINE_BINS)
                if each.name in numbers
                else each
                for each in features
            ]
        )
        self._contexts = self._encoder.encode(counts.unbinned)
        self._leaf = 1.0
        for at, feature in enumerate(self._encoder.features):
            shares = np.bincount(self._contexts.column(at), counts["n"], feature.size)
            shares = shares / shares.sum()
            if feature.name in numbers:
                # A curve is best cut into about the cube root of its chi-square in pieces.
                self._leaf *= min(0.5 / max(strengths[feature.name], 1) ** (1 / 3), shares[-1] / 2 or 1.0)
            else:
                self._leaf *= shares[shares > 0].min() / 2
        # A forest samples whole groups, so each context's cells are dealt into several.
        buckets = -(-FEWEST_GROUPS // len(self._contexts.codes))
        keys = np.column_stack([window.contexts.index, counts["fold"], counts.day]).astype(np.int64)
        bucket = pd.util.hash_pandas_object(pd.DataFrame(keys), index=False).to_numpy() % np.uint64(buckets)
        self._group, found = pd.factorize(self._contexts.index * buckets + bucket.astype(int), sort=True)
        self._group_codes = self._contexts.codes[found // buckets]

    def at(self, contexts: pd.DataFrame, baseline: str | None) -> pd.DataFrame:
        arms = self._window.counts.arms
        baseline = arms[0] if baseline is None else label(baseline) or ""
        if baseline not in arms:
            raise SettingsError(f"{baseline!r} is not a logged arm. {suggestion(baseline, arms)}")
        for name in self._window.counts.features:
            if name not in contexts:
                raise LogError(f"The contexts lack feature {name!r}. {suggestion(name, map(str, contexts))}")
        asked = self._encoder.encode(contexts)
        everything = self._window.encoder.encode(contexts.assign(slot=None))
        tables = [pd.DataFrame(columns=["arm", "baseline", "effect", "ci_lower", "ci_upper"])] * (
            len(arms) == 1
        )
        for arm in (arm for arm in arms if arm != baseline):
            pair = arms.index(arm), arms.index(baseline)
            rows = self._rows(*pair)
            known = self._compares(rows, asked, everything)
            effect, lower, upper = np.where(
                known, self._pair(*pair, rows, asked.codes)[:, asked.index], self._unknown
            )
            columns = {
                "arm": arm,
                "baseline": baseline,
                "effect": effect,
                "ci_lower": lower,
                "ci_upper": upper,
            }
            tables.append(pd.DataFrame(columns, index=contexts.index))
        return pd.concat(tables)

    @property
    def _unknown(self) -> Floats:
        low, high = self._window.counts.reward_range
        return np.array([[np.nan], [low - high], [high - low]])

    def _rows(self, arm: int, baseline: int) -> Floats:
        """Each cell's requests, counted by how well its day compares the two, as in an R-learner."""
        one, other = self._residuals.precision[:, [arm, baseline]].T
        return (one * other / np.maximum(one + other, 1e-300))[self._residuals.stratum] * self._window.counts[
            "n"
        ]

    def _compares(self, rows: Floats, asked: Contexts, everything: Contexts) -> Mask:
        """Not at a value of a followed feature that the two never met on, or any other that the log has."""
        window, known = self._window, np.ones(len(asked.index), dtype=bool)
        for at, feature in enumerate(self._encoder.features):
            met = np.bincount(self._contexts.column(at), rows, feature.size) > 0
            known &= met[asked.column(at)]
        for at, feature in enumerate(window.encoder.features):
            codes = window.contexts.column(at)
            met = (np.bincount(codes, rows, feature.size) > 0) | (
                np.bincount(codes, minlength=feature.size) == 0
            )
            known &= met[everything.column(at)]
        return known

    def _pair(self, arm: int, baseline: int, rows: Floats, codes: Integers) -> Floats:
        counts, residuals = self._window.counts, self._residuals
        sign = rows / counts["n"] * ((counts.arm == arm) * 1.0 - (counts.arm == baseline))
        clicks, unknown = residuals.clicks[[arm, baseline]].min(), self._unknown.repeat(len(codes), axis=1)
        patchy = counts.arms[arm] in self._patchy or counts.arms[baseline] in self._patchy
        if not rows.any() or clicks < FEWEST_CLICKS or patchy or self._window.deterministic:
            return unknown
        scores = sign * residuals.totals[DIFFERENCES]
        error = np.sqrt(sign**2 @ residuals.variances[DIFFERENCES]) / rows.sum()
        effect, variance = np.full(len(codes), scores.sum() / rows.sum()), error**2

        weight = np.bincount(self._group, rows)
        kept, sampling = keep_rewarded(
            weight, np.bincount(self._group, np.abs(sign) * counts["r"]), MOST_GROUPS
        )
        kept, sampling = kept[weight[kept] > 0], sampling[weight[kept] > 0]
        if self._encoder.features and len(kept) >= 16 and len(codes):
            grow = partial(
                grow_forest,
                np.hstack(self._encoder.tree_blocks(self._group_codes[kept])),
                np.bincount(self._group, scores)[kept] / weight[kept] / error,
                weight[kept] * sampling,
                leaf=float(np.clip(max(self._leaf, CLICKS_PER_LEAF / 2 / clicks), 0.002, 0.2)),
                n_estimators=TREES,
            )
            inputs = np.hstack(self._encoder.tree_blocks(codes))
            # Variances need trees on half samples. Trees on all the data place a jump better.
            variance = grow().predict_var(inputs)[:, 0, 0] * error**2
            forest = grow(inference=False, max_samples=1.0, min_impurity_decrease=SMALLEST_SPLIT)
            effect = forest.predict(inputs)[:, 0] * error
        effect = effect + residuals.arm_means[arm] - residuals.arm_means[baseline]
        margin = -ndtri(TAIL) * np.sqrt(
            variance + (UNSEEN * error) ** 2 * bool(self._window.encoder.features)
        )
        # Requests that could never get one of the two may have any effect.
        lacks = self._window.support.lacking(self._window.weights)
        lacking = sum(
            rows[cells] @ lacks(cells)[:, [arm, baseline]].any(axis=1)
            for cells, *_ in self._contexts.chunks()
        )
        return (
            unknown if lacking > 0.01 * rows.sum() else np.array([effect, effect - margin, effect + margin])
        )
