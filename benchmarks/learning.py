"""Clicks lost to the oracle, as a share of what uniform choices lose, beside the peers.

Run: python benchmarks/learning.py [--seeds N] [--cache DIR]

Only banditops has an exploration floor. The peers are tuned on these very worlds.
"""

import argparse
import sys
import warnings
from functools import partial

import pandas as pd
from joblib import Memory, Parallel, delayed

from arenas import ARENAS, lost_clicks
from players import BayesianBandits, LinTS, Ours, Uniform, VowpalWabbit

DEFAULTS = {
    "VW": VowpalWabbit,
    "VW SquareCB": partial(VowpalWabbit, flags="--squarecb"),
    "LinTS": LinTS,
    "bayesianbandits": BayesianBandits,
}
TUNED = {
    "SquareCB 100": partial(VowpalWabbit, flags="--squarecb --gamma_scale 100"),
    "SquareCB 100, slower": partial(VowpalWabbit, flags="--squarecb --gamma_scale 100 -l 0.1"),
    **{f"LinTS {alpha}": partial(LinTS, alpha=alpha) for alpha in (0.01, 0.03, 0.1, 0.3)},
    "bayesianbandits, empirical Bayes": partial(BayesianBandits, learner="EmpiricalBayesGLM"),
    "bayesianbandits, forgetting": partial(BayesianBandits, decay=0.85),
}
PLAYERS = {"banditops": Ours, "uniform": Uniform} | DEFAULTS | TUNED


def play(arena: int, player: str, seed: int) -> float:
    warnings.simplefilter("ignore")  # the peers' own, about convergence
    return lost_clicks(ARENAS[arena], PLAYERS[player], seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cache", help="keep the peers' answers in this folder")
    options = parser.parse_args()
    remembered, rows = Memory(options.cache, verbose=0).cache(play), []
    for at, arena in enumerate(ARENAS):
        games = [(player, seed) for player in PLAYERS for seed in range(options.seeds)]
        lost = Parallel(-1)(
            delayed(play if player == "banditops" else remembered)(at, player, seed) for player, seed in games
        )
        totals = pd.Series(lost).groupby([player for player, _ in games], sort=False).sum()
        rows.append((totals / totals["uniform"]).rename(arena.kind.split(",")[0]))
        print(arena, rows[-1].round(3).to_dict(), file=sys.stderr)
    worlds = pd.DataFrame(rows).drop(columns="uniform")
    table = worlds.groupby(level=0, sort=False).mean()
    table.loc["all 13"] = worlds.mean()
    peers = table.drop(columns="banditops")
    shown = table[["banditops", *DEFAULTS]].assign(
        **{
            "best tuned": peers.min(axis=1),
            "which": peers.idxmin(axis=1),
            "ours / best default": table["banditops"] / table[list(DEFAULTS)].min(axis=1),
            "ours / best tuned": table["banditops"] / peers.min(axis=1),
        }
    )
    print(shown.rename_axis("Worlds").to_markdown(floatfmt=".2f"))


if __name__ == "__main__":
    main()
