"""Asks the peers. docs/benchmarks.md says how to install them."""

import json
import os
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from cells import SOUND
from worlds import Draw

PEERS = Path(__file__).parent / "peers"
BOOTSTRAP_DRAWS = 400


@cache
def open_bandit_process() -> subprocess.Popen:
    command = [os.environ["OBP_PYTHON"], "-W", "ignore", PEERS / "open_bandit.py"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask_open_bandit(draw: Draw, policies: np.ndarray, model: str, estimators: list[str], draws: int) -> dict:
    """`policies` is indexed by policy, row and arm. The results are those of the last estimator."""
    frame, process = draw.frame, open_bandit_process()
    start = time.perf_counter()
    context = pd.get_dummies(frame[list(draw.features)], drop_first=True).to_numpy(float)
    encoding = time.perf_counter() - start
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(
            file.name,
            context=context,
            action=draw.rates.columns.get_indexer(frame["arm"]),
            reward=frame["click"].to_numpy(),
            pscore=frame["p"].to_numpy(),
            policies=policies,
        )
        request = {"path": file.name, "model": model, "estimators": estimators, "draws": draws}
        print(json.dumps(request), file=process.stdin, flush=True)
        answer = json.loads(process.stdout.readline())
    return answer | {"seconds": encoding + answer["seconds"]}


def cressie_read(draw: Draw, policy: np.ndarray) -> list[float]:
    """vw-estimators' interval, with its default bounds on the weights."""
    from estimators.bandits.cressieread import Interval

    frame, interval = draw.frame, Interval()
    chances = policy[np.arange(len(frame)), draw.rates.columns.get_indexer(frame["arm"])]
    for row in zip(frame["p"].tolist(), frame["click"].tolist(), chances.tolist(), strict=True):
        interval.add_example(*row)
    return interval.get()


def peers_answer(cell: str, seed: int) -> pd.DataFrame:
    problem = SOUND[cell](seed)
    # On digits OBP gets whichever of its two reward models does better there.
    models = ("logistic", "forest") if cell == "digits" else ("logistic",)
    answers = [
        ask_open_bandit(problem.draw, problem.choices, model, ["dr"], BOOTSTRAP_DRAWS)["policies"]
        for model in models
    ]
    table = pd.DataFrame(answers[0], problem.truth.index)
    table["other value"] = [policy["value"] for policy in answers[-1]]
    table["Cressie-Read"] = [cressie_read(problem.draw, policy) for policy in problem.choices]
    return table
