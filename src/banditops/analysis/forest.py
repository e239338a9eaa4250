"""For whom the arms differ: a causal forest on earlier days, confirmed on later ones."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from banditops.analysis.interaction import Baseline, baselines, interaction_p_value
from banditops.analysis.window import Window
from banditops.arrays import Floats, Integers, Mask
from banditops.models.sampling import keep_rewarded

if TYPE_CHECKING:
    from banditops.logs.frame import Logs

TREES = 64
MOST_ARMS = 10  # EconML's memory grows with the square of the number of outcomes
MOST_GROUPS = 20_000
CLICKS_PER_LEAF = 40
FEWEST_CLICKS = 30
ERROR_RATE = 0.05


@dataclass(frozen=True)
class Heterogeneity:
    features: pd.DataFrame  # the rows of the `heterogeneity` report


def heterogeneity(logs: "Logs") -> Heterogeneity:
    """Which features change how the arms compare, and whether that holds on unseen data."""
    return Heterogeneity(find_heterogeneity(Window(logs.counts())))


def find_heterogeneity(window: Window) -> pd.DataFrame:
    counts = window.counts
    table = pd.DataFrame(
        {"importance": 0.0, "p_value": np.nan, "confirmed": False, "note": "Not tested: it hardly varies."},
        index=pd.Index(list(counts.features), name="feature", dtype=str),
    )
    varying = {
        feature.name: at for at, feature in enumerate(window.encoder.features) if feature.name in table.index
    }
    early = window.early
    shown = np.bincount(counts.arm[early], counts["n"][early], len(counts.arms))
    arms = np.argsort(-shown, kind="stable")[: min(MOST_ARMS, np.count_nonzero(shown))]
    compared = np.isin(counts.arm, arms)
    train, test = early & compared, ~early & compared
    clicks = min(_clicks(window, train), _clicks(window, test))
    if len(arms) < 2:
        table["note"] = "Not tested: the earlier half of the log shows fewer than two arms."
    elif clicks < FEWEST_CLICKS:
        table["note"] = (
            f"Not tested: each half of the log needs {FEWEST_CLICKS} clicks, and one has {clicks:.0f}."
        )
    elif varying:
        names, positions = list(varying), list(varying.values())
        nulls = baselines(window, arms)
        importance, effects = _grow_forest(window, nulls[0], early, arms, positions)
        p_values = _holm(
            np.array([interaction_p_value(window, nulls, test, at, effects[at]) for at in positions])
        )
        confirmed = p_values < ERROR_RATE
        scope = f" Compares the {len(arms)} arms shown most." if len(arms) < len(counts.arms) else ""
        table.loc[names, "importance"] = importance
        table.loc[names, "p_value"] = p_values
        table.loc[names, "confirmed"] = confirmed
        table.loc[names, "note"] = [
            f"{'Confirmed' if found else 'Not confirmed'} on data that the forest had not seen.{scope}"
            for found in confirmed
        ]
    return window.dated(table.sort_values("importance", ascending=False, kind="stable").reset_index())


def _clicks(window: Window, cells: Mask) -> float:
    """For other rewards, the number of clicks that would carry as much information."""
    counts, low = window.counts, window.counts.reward_range[0]
    rows, total, squares = (counts[name][cells].sum() for name in ("n", "r", "rr"))
    shifted_squares = squares - 2 * low * total + low**2 * rows
    return float((total - low * rows) ** 2 / shifted_squares) if shifted_squares > 0 else 0.0


def _grow_forest(
    window: Window, baseline: Baseline, cells: Mask, arms: Integers, positions: list[int]
) -> tuple[Floats, dict[int, Floats]]:
    """Each feature's importance, and its mean effect by level and arm.

    The forest fits doubly robust scores of each arm against the arms' mean, averaged by context and fold.
    """
    from econml.grf import RegressionForest  # takes seconds to load

    counts, features = window.counts, window.encoder.features
    folds = int(counts["fold"].max()) + 1
    group, keys = pd.factorize(
        window.contexts.index[cells] * folds + counts["fold"][cells].astype(int), sort=True
    )
    rows = np.bincount(group, counts["n"][cells])
    kept, weight = keep_rewarded(rows, np.bincount(group, counts["r"][cells]), MOST_GROUPS)
    residuals = baseline.residuals[cells]
    totals = [np.bincount(group, residuals * (counts.arm[cells] == arm))[kept] for arm in arms]
    scores = np.column_stack(totals) / rows[kept, None]
    scores -= scores.mean(axis=1, keepdims=True)
    codes, weight = window.contexts.codes[keys[kept] // folds], weight * rows[kept]

    every_block = window.encoder.tree_blocks(codes)
    blocks = [every_block[at] for at in positions]
    inputs = np.hstack(blocks)
    owner = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    forest = RegressionForest(
        TREES,
        max_depth=6,
        min_samples_split=2,
        min_samples_leaf=1,
        # Asked of each honest half, as a share of both: 0.1 still lets a fifth of the requests split off.
        min_weight_fraction_leaf=float(np.clip(CLICKS_PER_LEAF / _clicks(window, cells), 0.005, 0.1)),
        max_samples=0.5 if len(inputs) >= 8 else len(inputs),
        inference=False,
        random_state=0,
    ).fit(inputs, scores / (scores.std() or 1.0), sample_weight=weight)
    forest.n_jobs = 1  # threads would add the trees up in a different order each time
    predicted = forest.predict_tree_average(inputs)

    effects = {}
    for at in positions:
        in_level = np.eye(features[at].size)[codes[:, at]].T * weight
        effects[at] = np.zeros((features[at].size, len(counts.arms)))
        effects[at][:, arms] = in_level @ predicted / np.maximum(in_level.sum(axis=1, keepdims=True), 1)
    return np.bincount(owner, np.nan_to_num(forest.feature_importances_)), effects


def _holm(p_values: Floats) -> Floats:
    """Allows for the number of features tried."""
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
