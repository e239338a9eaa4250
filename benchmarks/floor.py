"""What the exploration floor costs in clicks, and what it buys in the width of the arms' intervals.

Run: python benchmarks/floor.py [--seeds N]

Two weeks of the demo's world, with 20,000 requests a day.
"""

import argparse

import pandas as pd
from joblib import Parallel, delayed

import banditops as bo
from banditops.simulation import FEATURE_TRUTH, INTERSTITIAL_GAIN, true_ctr

from story import as_logs, serve

FLOORS = (0.001, 0.01, 0.03, 0.05, 0.1, 0.2)
DAYS, REQUESTS = 14, 20_000


def one_run(floor: float, seed: int) -> dict[str, float]:
    bandit = bo.Bandit(INTERSTITIAL_GAIN, FEATURE_TRUTH, exploration=floor)
    # The first day is uniform whatever the floor.
    frame = pd.concat(serve(bandit, DAYS + 1, REQUESTS, seed)[1:], ignore_index=True)
    rates = true_ctr(frame)[bandit.arms].to_numpy()
    arms = bo.arm_ctr(as_logs(frame)).query("headline and segment == 'all'")
    return {
        "exploration": floor,
        "clicks lost, %": 100
        - 100 * rates[frame.index, frame["arm"].cat.codes].sum() / rates.max(axis=1).sum(),
        "interval / CTR, median arm": (arms["ci_upper"] - arms["ci_lower"]).median() / rates.mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    seeds = range(parser.parse_args().seeds)
    runs = Parallel(-1)(delayed(one_run)(floor, seed) for floor in FLOORS for seed in seeds)
    print(pd.DataFrame(runs).groupby("exploration").mean().to_markdown(floatfmt=("g", ".2f", ".2f")))


if __name__ == "__main__":
    main()
