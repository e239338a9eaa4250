"""False findings, power and the error of effects, beside R's grf and EconML's CausalForestDML.

Run: RSCRIPT=... python benchmarks/heterogeneity.py null|power|effects [--runs N] [--cache DIR]

`null` also reads the Open Bandit samples in the folder OPEN_BANDIT_DATA, if that is set.
"""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed

import banditops as bo

from drivers import PATTERNS, draw_driver
from forests import QUERIES, econml_effects, grf_answer
from worlds import World, draw_world

PLANTED = [pattern for pattern in PATTERNS if pattern != "none"]
POWER_SIZES, POWER_LEAF = (0.15, 0.2, 0.3), 200
EFFECT_CELLS = [("none", 0.0), *((pattern, size) for pattern in PLANTED for size in (0.3, 0.6))]


def ten_features(seed: int, **changes: object) -> bo.Logs:
    return draw_driver("none", 0, seed, **changes).logs()


def bandit_log(seed: int, **world: object) -> bo.Logs:
    return draw_world(World(**world), seed).logs()


def shuffled_real_log(seed: int, name: str, copies: int) -> bo.Logs:
    """With `copies` times as many clicks, since the real ones are too few to be tested."""
    frame = pd.read_csv(Path(os.environ["OPEN_BANDIT_DATA"], f"{name}.csv.gz"))
    clicks = np.random.default_rng(seed).permutation(len(frame)) < copies * frame["click"].sum()
    roles = {"time": "timestamp", "arm": "item_id", "propensity": "propensity_score", "slot": "position"}
    features = [f"user_feature_{at}" for at in range(4)]
    return bo.Logs(frame.assign(click=clicks), reward="click", features=features, **roles)


NULLS = {
    "ten features, a constant difference": ten_features,
    "Thompson sampling, 1% CTR, equal arms": partial(bandit_log, ctr=0.01, effect="none"),
    "Thompson sampling, constant ratios": partial(bandit_log, ctr=0.1, effect="ratio", requests=2000),
    "no floor, 12 arms, drift": partial(
        bandit_log, ctr=0.1, effect="none", exploration=0, arms=12, drift=1, requests=2000
    ),
}
REAL_NULLS = {
    "bts_men, clicks shuffled": partial(shuffled_real_log, name="bts_men", copies=1),
    "bts_women, 20 times the clicks, shuffled": partial(shuffled_real_log, name="bts_women", copies=20),
}


def null_run(cell: str, seed: int, memory: Memory) -> dict[str, bool]:
    features = bo.heterogeneity((NULLS | REAL_NULLS)[cell](seed)).features
    return {
        "tested": features["p_value"].notna().any(),
        "something confirmed": features["confirmed"].any(),
        "calibration p < 0.05": features["calibration_p_value"][0] < 0.05,
    }


def power_run(cell: tuple[str, float], seed: int, memory: Memory) -> dict[str, bool]:
    drivers = PATTERNS[cell[0]][0]
    confirmed = bo.heterogeneity(draw_driver(*cell, seed).logs()).features.set_index("feature")["confirmed"]
    _, grf = memory.cache(grf_answer)(*cell, seed, POWER_LEAF)
    return {
        "banditops": confirmed[drivers].any(),
        "grf: projection": (grf["projection"][drivers] < 0.05).any(),
        "grf: calibration and importance": grf["calibration"].iloc[0] < 0.05
        and grf["importance"].idxmax() in drivers,
        "banditops confirms another": confirmed.drop(drivers).any(),
    }


def effects_run(cell: tuple[str, float], seed: int, memory: Memory) -> dict[str, float]:
    draw = draw_driver(*cell, seed)
    truth = (draw.rates["a1"] - draw.rates["a0"])[:QUERIES]
    answers = {"banditops": bo.heterogeneity(draw.logs()).effects(draw.frame[:QUERIES], "a0")}
    for leaf in (50, 200) if cell[1] else (200, 500):
        answers[f"grf {leaf}"] = memory.cache(grf_answer)(*cell, seed, leaf)[0]
        answers[f"EconML {leaf}"] = memory.cache(econml_effects)(*cell, seed, leaf)
    results = {}
    for name, answer in answers.items():
        results[f"{name} error"] = ((answer["effect"] - truth) ** 2).mean()
        results[f"{name} covers"] = truth.between(answer["ci_lower"], answer["ci_upper"]).mean()
        results[f"{name} width"] = (answer["ci_upper"] - answer["ci_lower"]).mean()
    return results


def with_the_best_leaf(means: pd.Series) -> pd.Series:
    """Each peer is tuned by the truth, cell by cell."""
    row = {}
    for tool in ("banditops", "grf", "EconML"):
        best = means.filter(regex=f"^{tool}.* error$").idxmin().removesuffix("error")
        row[f"{tool} RMSE"] = means[best + "error"] ** 0.5
        row |= {f"{tool} {measure}": means[best + measure] for measure in ("covers", "width")}
    return pd.Series(row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["null", "power", "effects"])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--cache", help="keep the peers' answers in this folder")
    options = parser.parse_args()
    run, cells = {
        "null": (null_run, NULLS | (REAL_NULLS if "OPEN_BANDIT_DATA" in os.environ else {})),
        "power": (power_run, [(pattern, size) for pattern in PLANTED for size in POWER_SIZES]),
        "effects": (effects_run, EFFECT_CELLS),
    }[options.part]
    memory, rows = Memory(options.cache, verbose=0), {}
    for cell in cells:
        means = pd.DataFrame(
            Parallel(-1)(delayed(run)(cell, seed, memory) for seed in range(options.runs))
        ).mean()
        name = cell if isinstance(cell, str) else f"{cell[0]}, {cell[1]}"
        rows[name] = with_the_best_leaf(means) if run is effects_run else means
        print(name, rows[name].to_dict(), file=sys.stderr)
    table = pd.DataFrame(rows).T.rename_axis("Logs")
    table.loc["mean"] = table.mean()
    print(table.to_markdown(floatfmt=".4f" if run is effects_run else ".3f"))


if __name__ == "__main__":
    main()
