"""The headline's coverage, width and error on logs whose truth is known, beside the peers.

Run: OBP_PYTHON=... python benchmarks/evaluation.py [--runs N] [--only TEXT] [--cache DIR]

A cell has three policies. Coverage is the lowest of the three, and MSE their geometric mean.
"""

import argparse
import sys

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed

import banditops as bo

from cells import OTHERS, SOUND
from rivals import peers_answer

CELLS = SOUND | OTHERS


def one_run(cell: str, seed: int, memory: Memory) -> pd.DataFrame:
    problem = CELLS[cell](seed)
    result = bo.evaluate(problem.draw.logs(problem.propensity), problem.candidates, suggest=False)
    # A log that never shows the first arm gives the candidates that use it an error, not an estimate.
    ours = result.values.query("headline and policy != 'production'").set_index("policy")
    table = pd.DataFrame({"truth": problem.truth, "estimate": ours["estimate"]}).loc[ours.index]
    intervals = {"ours": ours[["ci_lower", "ci_upper"]].to_numpy()}
    if cell in SOUND:
        peers = memory.cache(peers_answer)(cell, seed).loc[ours.index]
        table[["OBP", "OBP, other model"]] = peers[["value", "other value"]]
        intervals["normal"] = peers[["value"]].to_numpy() + np.outer(peers["error"], (-1.96, 1.96))
        intervals |= {name: np.stack(peers[name]) for name in ("bootstrap", "Cressie-Read")}
    for name, bounds in intervals.items():
        table[f"{name} covers"] = table["truth"].between(*bounds.T)
        table[f"{name} width"] = np.diff(bounds)
    return table.rename_axis("policy")


def summarise(runs: pd.DataFrame) -> dict[str, float]:
    by_policy = runs.groupby("policy")
    covers, width = by_policy.mean().filter(like="covers"), by_policy.median().filter(like="width")
    summary = covers.min().to_dict() | {"zero width": (runs["ours width"] <= 0).sum()}
    summary["width / truth"] = (width["ours width"] / by_policy["truth"].mean()).median()
    if "OBP" in runs:
        errors = runs[["estimate", "OBP", "OBP, other model"]].sub(runs["truth"], axis=0) ** 2
        mse = np.exp(np.log(errors.groupby("policy").mean()).mean())
        ratio = width["ours width"] / width["normal width"]
        summary["width / normal's, where it covers"] = ratio[covers["normal covers"] >= 0.93].max()
        summary["width / Cressie-Read's"] = (width["ours width"] / width["Cressie-Read width"]).median()
        summary["MSE / OBP's"] = mse["estimate"] / mse.drop("estimate").min()
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--only", default="", help="run the cells whose name holds this text")
    parser.add_argument("--cache", help="keep the peers' answers in this folder")
    options = parser.parse_args()
    memory, rows = Memory(options.cache, verbose=0), {}
    for cell in (cell for cell in CELLS if options.only in cell):
        runs = Parallel(-1)(delayed(one_run)(cell, seed, memory) for seed in range(options.runs))
        rows[cell] = summarise(pd.concat(runs))
        print(cell, rows[cell], file=sys.stderr)
    table = pd.DataFrame(rows).T.rename_axis("Logs")
    print(table.astype(object).where(table.notna(), None).to_markdown(floatfmt=".3f"))
    if "MSE / OBP's" in table:
        ratios = table["MSE / OBP's"].dropna()
        print(
            f"\nMSE over OBP's: geometric mean {np.exp(np.log(ratios).mean()):.3f}, worst {ratios.max():.3f}"
        )


if __name__ == "__main__":
    main()
