"""Asks the other causal forests: R's grf and EconML's CausalForestDML. Both get the true propensities."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from drivers import draw_driver
from worlds import Draw

TREES = 200
QUERIES = 1000


class KnownPropensity(ClassifierMixin, BaseEstimator):
    """Returns the second arm's propensity, which is passed as the last column."""

    def fit(self, inputs, shown, sample_weight=None):
        self.classes_ = np.unique(shown)
        return self

    def predict_proba(self, inputs):
        return np.column_stack([1 - inputs[:, -1], inputs[:, -1]])

    def predict(self, inputs):
        return self.classes_[self.predict_proba(inputs).argmax(axis=1)]


def as_matrices(draw: Draw) -> tuple[pd.DataFrame, pd.DataFrame]:
    frame = draw.frame
    second = (frame["arm"] == "a1").astype(int)
    outcomes = pd.DataFrame(
        {"Y": frame["click"], "W": second, "W.hat": frame["p"].where(second == 1, 1 - frame["p"])}
    )
    return outcomes, pd.get_dummies(frame[list(draw.features)], prefix_sep=".").astype(float)


def fit_econml(draw: Draw, leaf: int, trees: int = TREES):
    from econml.dml import CausalForestDML
    from sklearn.linear_model import LinearRegression

    outcomes, inputs = as_matrices(draw)
    forest = CausalForestDML(
        model_y=LinearRegression(),
        model_t=KnownPropensity(),
        discrete_treatment=True,
        n_estimators=trees,
        min_samples_leaf=leaf,
        random_state=0,
    )
    return forest.fit(outcomes["Y"], outcomes["W"], X=inputs, W=outcomes[["W.hat"]]), inputs


def econml_effects(pattern: str, size: float, seed: int, leaf: int) -> pd.DataFrame:
    forest, inputs = fit_econml(draw_driver(pattern, size, seed), leaf)
    lower, upper = forest.effect_interval(inputs[:QUERIES], alpha=0.05)
    return pd.DataFrame({"effect": forest.effect(inputs[:QUERIES]), "ci_lower": lower, "ci_upper": upper})


def grf_answer(pattern: str, size: float, seed: int, leaf: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Effects at the first rows, and tests by feature."""
    with tempfile.TemporaryDirectory() as folder:
        pd.concat(as_matrices(draw_driver(pattern, size, seed)), axis=1).to_csv(
            f"{folder}/log.csv", index=False
        )
        script = Path(__file__).parent / "peers/grf.R"
        command = [os.environ["RSCRIPT"], script, f"{folder}/log.csv", f"{folder}/", str(TREES), str(leaf)]
        subprocess.run(command, check=True)
        effects, features = (
            pd.read_csv(f"{folder}/{leaf}{name}.csv", index_col=0) for name in ("effects", "features")
        )
    effect, margin = (
        effects["predictions"].to_numpy(),
        1.96 * np.sqrt(effects["variance.estimates"].to_numpy()),
    )
    return pd.DataFrame(
        {"effect": effect, "ci_lower": effect - margin, "ci_upper": effect + margin}
    ), features
