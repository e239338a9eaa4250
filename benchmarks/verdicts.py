"""How often a month of daily looks at 20 candidates gives a wrong verdict, and how often a right one.

Run: python benchmarks/verdicts.py [--runs N] [--only TEXT]

Each day is scored once, and a look adds up the sums of the 28 days in its window.
"""

import argparse
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from banditops.analysis.candidates import needed_detail
from banditops.analysis.estimators import Evidence
from banditops.analysis.fixed import rule_policy
from banditops.analysis.scoring import score_policies
from banditops.analysis.verdicts import judge
from banditops.analysis.window import Window

from worlds import REGIONS, World, draw_world

LOOKS, WINDOW = 30, 28
SUGGESTED_AND_UNIFORM = 3
EQUAL = World(days=LOOKS, requests=1000, effect="none")
CELLS = {
    "equal arms, 3% CTR": EQUAL,
    "equal arms, 0.3% CTR": replace(EQUAL, ctr=0.003),
    "equal arms, no floor": replace(EQUAL, ctr=0.1, exploration=0),
    "equal arms, candidates close to production": replace(EQUAL, ctr=0.1, fixed=True),
    "real lifts, 3% CTR": replace(EQUAL, effect="crossing", exploration=0.5, requests=2000),
    "real lifts, 30% CTR": replace(EQUAL, effect="crossing", ctr=0.3, requests=200),
}
# Each is a condition, with the arms for true and for false.
RULES = [("wide", then, otherwise) for then in range(4) for otherwise in range(3)] + [
    (f"wide and region = '{region}'", then, 0) for region in REGIONS for then in (2, 3)
]


def added(days: list[Evidence]) -> Evidence:
    moments = reduce(add, (day.moments for day in days))
    return replace(
        days[0], moments=moments, original=days[0].original and added([day.original for day in days])
    )


def history(world: World, seed: int) -> pd.DataFrame:
    draw = draw_world(world, seed)
    frame, rates, logs = draw.frame, draw.rates.to_numpy(), draw.logs()
    rules = [f"case when {test} then 'a{then}' else 'a{otherwise}' end" for test, then, otherwise in RULES]
    window = Window(logs.counts(needed_detail(rules, logs.features)))
    days = [lambda counts, day=day: counts.day == day for day in range(LOOKS)]
    policies = {
        (index, day): replace(policy, scope=days[day])
        for index, policy in enumerate(map(rule_policy, rules))
        for day in range(LOOKS)
    }
    scores, _ = score_policies(window, policies)
    earned = rates[np.arange(len(frame)), draw.rates.columns.get_indexer(frame["arm"])]
    rows = []
    for index, (test, then, otherwise) in enumerate(RULES):
        holds = frame.eval(test.replace("=", "=="))
        lift = (np.where(holds, rates[:, then], rates[:, otherwise]) - earned).reshape(LOOKS, -1).mean(axis=1)
        for look in range(LOOKS):
            covered = range(max(0, look + 1 - WINDOW), look + 1)
            evidence = added([scores[index, day]["estimated"] for day in covered])
            verdict = judge(evidence, len(RULES) + SUGGESTED_AND_UNIFORM, assumed=False)["verdict"]
            truth = lift[covered].mean()
            rows.append(
                (seed, index, look, verdict, truth, evidence.value("dr") - evidence.production()[0] - truth)
            )
    return pd.DataFrame(rows, columns=["seed", "candidate", "look", "verdict", "truth", "error"])


def summarise(looks: pd.DataFrame) -> dict[str, float | None]:
    promoted, rejected = looks["verdict"] == "promote", looks["verdict"] == "reject"
    # The standard error is measured: the spread of DR's error over the histories.
    errors = looks["truth"] / looks.groupby(["candidate", "look"])["error"].transform("std")
    five = errors.between(4.75, 5.25)
    return {
        "histories with a wrong promote": (promoted & (looks["truth"] < 1e-12))
        .groupby(looks["seed"])
        .any()
        .mean(),
        "histories with a wrong reject": (rejected & (looks["truth"] > -1e-12))
        .groupby(looks["seed"])
        .any()
        .mean(),
        "promoted at a lift of 5 SE": promoted[five].mean() if five.any() else None,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--only", default="", help="run the cells whose name holds this text")
    options = parser.parse_args()
    rows = {
        name: summarise(
            pd.concat(
                Parallel(-1)(delayed(history)(world, seed) for seed in range(options.runs)), ignore_index=True
            )
        )
        for name, world in CELLS.items()
        if options.only in name
    }
    print(pd.DataFrame(rows, dtype=object).T.rename_axis("Logs").to_markdown(floatfmt=".3f"))


if __name__ == "__main__":
    main()
