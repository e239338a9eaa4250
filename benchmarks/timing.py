"""Large logs for the speed comparisons, and a process for each measurement."""

import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd

from worlds import Draw, draw_arms

LEVELS = (2, 3, 4, 5, 8)
NUMBERS = 20


def make_log(kind: str, rows: int, arms: int = 10, days: int = 7) -> Draw:
    random = np.random.default_rng(0)
    if kind == "categorical":
        names = np.array([f"v{level}" for level in range(max(LEVELS))], dtype=object)
        codes = [random.integers(levels, size=rows, dtype=np.int8) for levels in LEVELS]
        features = {f"x{at}": names[code] for at, code in enumerate(codes)}
        first, second = codes[0] - 0.5, codes[1] - 1.0
    else:
        features = {f"x{at}": random.normal(size=rows) for at in range(NUMBERS)}
        first, second = features["x0"], features["x1"]
    gain, frames = np.linspace(-0.3, 0.3, arms), []
    names_of_arms = np.array([f"a{index}" for index in range(arms)], dtype=object)
    for day, part in enumerate(np.array_split(np.arange(rows), days)):
        chances = np.exp(np.outer(first[part], gain) * day * 7 / days)
        chances = 0.9 * chances / chances.sum(axis=1, keepdims=True) + 0.1 / arms
        arm = draw_arms(random, chances)
        rate = 0.03 * np.exp(first[part] * gain[arm] + 0.2 * second[part])
        columns = {
            "ts": pd.Timestamp("2026-03-01") + pd.to_timedelta(day * 86_400_000 + part - part[0], "ms"),
            "arm": names_of_arms[arm],
            "click": (random.random(len(part)) < rate).astype(int),
            "p": chances[np.arange(len(part)), arm],
        }
        frames.append(pd.DataFrame(columns))
    frame = pd.concat([pd.concat(frames, ignore_index=True), pd.DataFrame(features, copy=False)], axis=1)
    return Draw(frame, pd.DataFrame(columns=names_of_arms), list(features))


def alone(job: Callable[..., object], *arguments: object):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
