"""Times the search for heterogeneity, beside EconML's CausalForestDML on rows.

Run: python benchmarks/heterogeneity_speed.py [--rows N] [--no-peer]

Both start from the same DataFrame of two arms, and their imports are in the memory but not in the time.
"""

import argparse
import time

import econml.dml  # noqa: F401

import banditops as bo

from forests import fit_econml
from timing import alone, make_log, peak_gigabytes

# Far quicker than its defaults, which are 100 trees with leaves of 5.
PEER_TREES, PEER_LEAF = 48, 1000


def ours(kind: str, rows: int, arms: int = 2, days: int = 7) -> tuple[float, float, str]:
    draw, heterogeneity = make_log(kind, rows, arms, days), bo.heterogeneity
    start = time.perf_counter()
    features = heterogeneity(draw.logs()).features
    return time.perf_counter() - start, peak_gigabytes(), features["feature"][0]


def theirs(kind: str, rows: int) -> tuple[float, float, str]:
    draw = make_log(kind, rows, 2)
    start = time.perf_counter()
    forest, inputs = fit_econml(draw, PEER_LEAF, PEER_TREES)
    top = inputs.columns[forest.feature_importances_.argmax()].split(".")[0]
    return time.perf_counter() - start, peak_gigabytes(), top


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    tools = {"banditops": ours} | ({} if options.no_peer else {"CausalForestDML": theirs})
    jobs = [
        (name, job, kind, options.rows) for kind in ("categorical", "numeric") for name, job in tools.items()
    ]
    jobs.append(("banditops, 80 arms and 28 days", ours, "categorical", 10 * options.rows, 80, 28))
    print("| Features | Rows | Tool | Seconds | GB | Top feature |\n|---|---|---|---|---|---|")
    for name, job, kind, rows, *more in jobs:
        seconds, gigabytes, top = alone(job, kind, rows, *more)
        print(f"| {kind} | {rows:,} | {name} | {seconds:.1f} | {gigabytes:.2f} | {top} |", flush=True)


if __name__ == "__main__":
    main()
