"""Times five policies and four estimators with intervals, beside Open Bandit Pipeline.

Run: OBP_PYTHON=... python benchmarks/evaluation_speed.py [--rows N] [--no-peer]

Each measurement has a process of its own. Both sides start from the same DataFrame, and their imports
are in the memory but not in the time.
"""

import argparse
import time

import numpy as np

import banditops as bo

from timing import LEVELS, NUMBERS, alone, make_log, peak_gigabytes

ARMS = 10
BOOTSTRAP_DRAWS = 100  # a hundredth of OBP's default


def make_rules(kind: str, count: int) -> list[tuple[str, str, object, int, int]]:
    """Each is a feature, a comparison, a value, and the arms for true and for false."""
    random = np.random.default_rng(1)
    return [
        (f"x{index % len(LEVELS)}", "=", f"v{random.integers(LEVELS[index % len(LEVELS)])}", *arms)
        if kind == "categorical"
        else (f"x{index % NUMBERS}", "<", round(random.normal(), 3), *arms)
        for index, arms in enumerate(np.random.default_rng(2).integers(ARMS, size=(count, 2)).tolist())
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
    return seconds, peak_gigabytes(), value


def theirs(kind: str, rows: int) -> tuple[float, float, float]:
    from rivals import ask_open_bandit  # here, to keep its imports out of our memory

    draw = make_log(kind, rows)
    start = time.perf_counter()
    policies = [np.full((rows, ARMS), 1 / ARMS)]
    for name, test, value, then, otherwise in make_rules(kind, 4):
        holds = draw.frame[name] == value if test == "=" else draw.frame[name] < value
        policies.append(np.eye(ARMS)[np.where(holds, then, otherwise)])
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
            seconds, gigabytes, value = alone(job, kind, options.rows, *arguments)
            print(f"| {kind} | {name} | {seconds:.2f} | {gigabytes:.2f} | {value:.5f} |", flush=True)


if __name__ == "__main__":
    main()
