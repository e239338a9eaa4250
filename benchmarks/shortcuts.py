"""What binning and sampling cost the estimates that rest on a model.

Run: python benchmarks/shortcuts.py [--runs 40]

Each log has 100,000 rows, 8 arms and 8 numbers, of which three move the CTR smoothly. It is analysed whole,
and again with the limits lowered: the sample is a tenth of it, as it is of ten million rows, and a fit a
tenth of that. The floor is DR with the true rates for a model.
"""

import argparse
import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import banditops as bo
from banditops.logs import reduction, shards
from banditops.models import rewards

from worlds import draw_arms

ROWS, ARMS, NUMBERS = 100_000, 8, 8
RULE = "case when x0 < 0.1 then 'a1' else 'a6' end"
USUAL = reduction.MOST_HELD_CELLS, shards.SAMPLE_CELLS, shards.SHARD_CELLS, rewards.MOST_CELLS
LIMITS = {"binned": USUAL, "binned and sampled": (ROWS // 10, ROWS // 10, ROWS // 3, ROWS // 100)}


def one_run(seed: int) -> list[dict[str, object]]:
    random, each, gain = np.random.default_rng(seed), np.arange(ROWS), np.linspace(-1, 1, ARMS)
    x = random.normal(size=(NUMBERS, ROWS))
    rates = (
        0.025
        * np.exp(0.5 * x[1] + 0.3 * np.sin(2 * x[2]))[:, None]
        * (1 + 0.2 * np.outer(np.tanh(x[0]), gain))
    )
    chances = np.exp(np.outer(x[0] + 0.5 * x[1], gain))
    chances = 0.8 * chances / chances.sum(axis=1, keepdims=True) + 0.2 / ARMS
    arm, chosen = draw_arms(random, chances), np.where(x[0] < 0.1, 1, 6)
    click, propensity = random.random(ROWS) < rates[each, arm], chances[each, arm]
    features = {f"x{at}": values for at, values in enumerate(x)}
    frame = pd.DataFrame(
        {"arm": np.char.add("a", arm.astype(str)), "click": click, "p": propensity, **features}
    )
    truth = rates[each, chosen].mean()
    corrections = (arm == chosen) / propensity * (click - rates[each, arm])
    rows = [
        {"Model": "the true rates", "dr": corrections.mean(), "width": 3.92 * corrections.std() / ROWS**0.5}
    ]
    for name, limits in LIMITS.items():
        reduction.MOST_HELD_CELLS, shards.SAMPLE_CELLS, shards.SHARD_CELLS, rewards.MOST_CELLS = limits
        logs = bo.Logs(frame, arm="arm", reward="click", propensity="p", features=list(features))
        values = bo.evaluate(logs, {"rule": RULE}, suggest=False).values
        values = values.query("policy == 'rule' and propensity != 'logged'").set_index("estimator")
        (lower, upper), errors = values.loc["shrunk", ["ci_lower", "ci_upper"]], values["estimate"] - truth
        confirmed = set(bo.heterogeneity(logs).features.query("confirmed")["feature"])
        rows.append(
            {"Model": name, **errors[["dr", "shrunk", "dm"]], "width": upper - lower}
            | {
                "covers": lower <= truth <= upper,
                "driver found": "x0" in confirmed,
                "another confirmed": bool(confirmed - {"x0"}),
            }
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=40)
    runs = Parallel(-1)(delayed(one_run)(seed) for seed in range(parser.parse_args().runs))
    table = pd.DataFrame([row for rows in runs for row in rows]).set_index("Model").astype(float)
    errors = (table[["dr", "shrunk", "dm"]] ** 2).groupby("Model", sort=False).mean() ** 0.5
    means = table.drop(columns=errors.columns).groupby("Model", sort=False).mean()
    means["width"] /= means["width"].iloc[0]
    summary = (errors / errors["dr"].iloc[0]).add_suffix(" RMSE").join(means)
    sys.stdout.write(summary.to_markdown(floatfmt=".2f").replace("nan", "   ") + "\n")


if __name__ == "__main__":
    main()
