"""How often the reports are right, on logs whose truth is known.

Run: python benchmarks/accuracy.py [--runs N] [--only TEXT]
"""

import argparse
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import banditops as bo

from worlds import Draw, World, draw_world

USUAL = World()


def as_logged(draw: Draw) -> bo.Logs:
    return draw.logs()


def without_propensities(draw: Draw) -> bo.Logs:
    return draw.logs(propensity=None)


def logging_one_over_k(draw: Draw) -> bo.Logs:
    return Draw(draw.frame.assign(p=1 / draw.rates.shape[1]), draw.rates).logs()


CASES: dict[str, tuple[World, Callable[[Draw], bo.Logs]]] = {
    "3% CTR, 4 arms": (USUAL, as_logged),
    "30% CTR": (replace(USUAL, ctr=0.3), as_logged),
    "0.4% CTR, 300 requests a day": (replace(USUAL, ctr=0.004, requests=300), as_logged),
    "20 arms": (replace(USUAL, arms=20), as_logged),
    "10% CTR, no floor": (replace(USUAL, ctr=0.1, exploration=0), as_logged),
    "one day": (replace(USUAL, days=1, requests=30_000), as_logged),
    "no propensities": (replace(USUAL, ctr=0.1), without_propensities),
    "1/K logged by mistake": (replace(USUAL, ctr=0.1), logging_one_over_k),
    "equal arms": (replace(USUAL, effect="none"), as_logged),
    "equal arms, rates that double": (replace(USUAL, effect="none", drift=1), as_logged),
    "equal arms, no propensities": (replace(USUAL, ctr=0.1, effect="none"), without_propensities),
    "constant ratios": (replace(USUAL, ctr=0.1, effect="ratio"), as_logged),
    "constant differences": (replace(USUAL, ctr=0.1, effect="difference"), as_logged),
}


def one_run(world: World, read: Callable[[Draw], bo.Logs], seed: int) -> dict[str, float]:
    draw = draw_world(world, seed)
    logs, truth = read(draw), draw.rates.mean()
    first, last = draw.rates.columns[[0, -1]]

    arms = bo.arm_ctr(logs)
    true_ctr = arms["arm"].map(truth)
    arms["covers"] = (arms["ci_lower"] <= true_ctr) & (true_ctr <= arms["ci_upper"])
    headline = arms[arms["headline"]].set_index("arm")
    ipw = arms[arms["estimator"] == "ipw"].groupby("propensity")["covers"].mean()

    result = bo.evaluate(logs, {"rule": f"case when wide then '{last}' else '{first}' end"})
    rule = np.where(draw.frame["wide"], draw.rates[last], draw.rates[first]).mean()
    lift = pd.Series({"uniform": truth.mean(), "rule": rule}) - draw.production
    verdict = result.verdicts.set_index("policy")["verdict"]
    wrong = ((verdict == "promote") & (lift < 1e-12)) | ((verdict == "reject") & (lift > -1e-12))

    confirmed = bo.heterogeneity(logs).features.set_index("feature")["confirmed"]
    real = (confirmed.index == "wide") & (world.effect == "crossing")
    return {
        "naive covers": arms.loc[arms["estimator"] == "naive", "covers"].mean(),
        "IPW covers": ipw.get("logged", np.nan),
        "estimated IPW covers": ipw["estimated"],
        "headline covers": headline["covers"].mean(),
        "headline width": ((headline["ci_upper"] - headline["ci_lower"]) / truth).median(),
        "wrong verdict": wrong.any(),
        "driver found": confirmed[real].all() if real.any() else np.nan,
        "false feature": confirmed[~real].any(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    options = parser.parse_args()
    header_printed = False
    for name, (world, read) in CASES.items():
        if options.only not in name:
            continue
        runs = pd.DataFrame(Parallel(-1)(delayed(one_run)(world, read, seed) for seed in range(options.runs)))
        if not header_printed:
            print("| Logs |", " | ".join(runs.columns), "|\n" + "|---" * (len(runs.columns) + 1) + "|")
            header_printed = True
        summary = runs.astype(float).mean()
        summary["headline width"] = runs["headline width"].median()
        cells = ("" if np.isnan(value) else f"{value:.3f}" for value in summary)
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
