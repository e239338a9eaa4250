"""Times an update beside Vowpal Wabbit's own driver, and serving.

Run: python benchmarks/bandit_speed.py [--rows N]

Ours starts from a DataFrame. VW starts from its own text file, whose writing is not timed.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np

import banditops as bo

from players import VowpalWabbit
from timing import make_log

ARMS, CALLS = 10, 5000
FIVE_ARMS = "epsilon-greedy:0.2 epsilon-greedy:0.5 softmax:0.2 ucb1 thompson --rates .1,.3,.5,.7,.9"


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def measure(kind: str, rows: int) -> dict[str, str]:
    draw = make_log(kind, rows, ARMS, days=1)
    frame, contexts = draw.frame, draw.frame[draw.features]
    bandit = bo.Bandit(draw.rates.columns, draw.features)
    bo.Bandit(bandit.arms, draw.features).update(make_log(kind, 100, ARMS).logs())  # loads the libraries
    update = seconds(lambda: bandit.update(draw.logs()))

    peer = VowpalWabbit(contexts, ARMS, 0)
    peer.write(np.arange(rows), draw.rates.columns.get_indexer(frame["arm"]), frame["click"].to_numpy())
    theirs = seconds(peer.train)

    def choose(remembering: bool) -> float:
        times = []
        for at, request in enumerate(contexts[:CALLS].to_dict("records")):
            if not remembering:
                bandit.adopt(bandit.model).version  # noqa: B018
            times.append(seconds(lambda: bandit.choose(request, str(at))))  # noqa: B023
        return float(np.median(times)) * 1e6

    scoring = seconds(lambda: bandit.probabilities(contexts))
    return {
        "Features": kind,
        "Update, s": f"{update:.2f}",
        "VW, s": f"{theirs:.1f}",
        "`choose`, µs": f"{choose(True):.0f}",
        "for a new context": f"{choose(False):.0f}",
        "`probabilities`, million rows/s": f"{rows / scoring / 1e6:.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    for kind in ("categorical", "numeric"):
        row = measure(kind, rows)
        if kind == "categorical":
            print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
        print("|", " | ".join(row.values()), "|", flush=True)
    command = [
        sys.executable,
        "-m",
        "banditops",
        "compare",
        *FIVE_ARMS.split(),
        "--rounds=1000",
        "--runs=1000",
    ]
    racing = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"\nThe five-arm experiment: {racing:.1f} s")


if __name__ == "__main__":
    main()
