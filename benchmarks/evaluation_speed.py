"""Times five policies and four estimators with intervals, beside Open Bandit Pipeline.

Run: OBP_PYTHON=... python benchmarks/evaluation_speed.py [--rows N] [--no-peer]

Each measurement has a process of its own. Both sides start from the same DataFrame, and their imports
are in the memory but not in the time.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd

import banditops as bo

from worlds import Draw, draw_arms

ARMS = np.array([f"a{index}" for index in range(10)], dtype=object)
DAYS = 7
LEVELS = (2, 3, 4, 5, 8)
NUMBERS = 20
BOOTSTRAP_DRAWS = 100  # a hundredth of OBP's default


def make_log(kind: str, rows: int) -> Draw:
    random = np.random.default_rng(0)
    if kind == "categorical":
        names = np.array([f"v{level}" for level in range(max(LEVELS))], dtype=object)
        codes = [random.integers(levels, size=rows, dtype=np.int8) for levels in LEVELS]
        features = {f"x{at}": names[code] for at, code in enumerate(codes)}
        first, second = codes[0] - 0.5, codes[1] - 1.0
    else:
        features = {f"x{at}": random.normal(size=rows) for at in range(NUMBERS)}
        first, second = features["x0"], features["x1"]
    gain, days = np.linspace(-0.3, 0.3, len(ARMS)), []
    for day, part in enumerate(np.array_split(np.arange(rows), DAYS)):
        chances = np.exp(np.outer(first[part], gain) * day)
        chances = 0.9 * chances / chances.sum(axis=1, keepdims=True) + 0.1 / len(ARMS)
        arm = draw_arms(random, chances)
        rate = 0.03 * np.exp(first[part] * gain[arm] + 0.2 * second[part])
        columns = {
            "ts": pd.Timestamp("2026-03-01") + pd.to_timedelta(day * 86_400_000 + part - part[0], "ms"),
            "arm": ARMS[arm],
            "click": (random.random(len(part)) < rate).astype(int),
            "p": chances[np.arange(len(part)), arm],
        }
        days.append(pd.DataFrame(columns))
    frame = pd.concat([pd.concat(days, ignore_index=True), pd.DataFrame(features, copy=False)], axis=1)
    return Draw(frame, pd.DataFrame(columns=ARMS), list(features))


def make_rules(kind: str, count: int) -> list[tuple[str, str, object, int, int]]:
    """Each is a feature, a comparison, a value, and the arms for true and for false."""
    random = np.random.default_rng(1)
    return [
        (f"x{index % len(LEVELS)}", "=", f"v{random.integers(LEVELS[index % len(LEVELS)])}", *arms)
        if kind == "categorical"
        else (f"x{index % NUMBERS}", "<", round(random.normal(), 3), *arms)
        for index, arms in enumerate(np.random.default_rng(2).integers(len(ARMS), size=(count, 2)).tolist())
    ]


def ours(kind: str, rows: int, policies: int, suggest: bool) -> tuple[float, float, float]:
    draw, evaluate = make_log(kind, rows), bo.evaluate
    rules = {
        f"rule {index}": f"case when {name} {test} {value!r} then 'a{then}' else 'a{otherwise}' end"
        for index, (name, test, value, then, otherwise) in enumerate(make_rules(kind, policies - 1))
    }
    if suggest:
        import econml.policy  # noqa: F401
    start = time.perf_counter()
    result = evaluate(draw.logs(), rules, suggest=suggest)
    seconds = time.perf_counter() - start
    assert not result.errors
    value = result.values.query("policy == 'rule 0' and estimator == 'dr'")["estimate"].iloc[0]
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, value


def theirs(kind: str, rows: int) -> tuple[float, float, float]:
    from rivals import ask_open_bandit  # here, to keep its imports out of our memory

    draw = make_log(kind, rows)
    start = time.perf_counter()
    policies = [np.full((rows, len(ARMS)), 1 / len(ARMS))]
    for name, test, value, then, otherwise in make_rules(kind, 4):
        holds = draw.frame[name] == value if test == "=" else draw.frame[name] < value
        policies.append(np.eye(len(ARMS))[np.where(holds, then, otherwise)])
    seconds = time.perf_counter() - start
    answer = ask_open_bandit(
        draw, np.stack(policies), "logistic", ["ipw", "snipw", "dm", "dr"], BOOTSTRAP_DRAWS
    )
    return seconds + answer["seconds"], answer["gigabytes"], answer["policies"][1]["value"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    jobs = {
        "banditops, 5 policies": (ours, 5, False),
        "banditops, 5 and the 2 suggested": (ours, 5, True),
        "banditops, 101 policies": (ours, 101, False),
    } | ({} if options.no_peer else {"OBP, 5 policies": (theirs,)})
    print("| Features | Tool | Seconds | GB | DR of one rule |\n|---|---|---|---|---|")
    for kind in ("categorical", "numeric"):
        for name, (job, *arguments) in jobs.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                seconds, gigabytes, value = process.submit(job, kind, options.rows, *arguments).result()
            print(f"| {kind} | {name} | {seconds:.2f} | {gigabytes:.2f} | {value:.5f} |", flush=True)


if __name__ == "__main__":
    main()
