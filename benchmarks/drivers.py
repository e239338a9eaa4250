"""Logs with ten features, of which one or two change how the arms compare. The tests use them too."""

import numpy as np
import pandas as pd

from worlds import Draw, draw_arms

LEVELS = {"c0": 2, "c1": 3, "c2": 4, "c3": 6, "c4": 12}
NUMBERS = ["n0", "n1", "n2", "n3", "n4"]
DAYS = 6
# Each pattern has a standard deviation of 1, and follows the features named.
PATTERNS = {
    "none": ([], lambda x: np.zeros(len(x))),
    "category": (["c2"], lambda x: np.where(x["c2"].isin(["v0", "v3"]), 1.0, -1.0)),
    "threshold": (["n2"], lambda x: ((x["n2"] < 0.3) - 0.3) / 0.21**0.5),
    "slope": (["n2"], lambda x: (x["n2"] - 0.5) * 12**0.5),
    "interaction": (["c0", "n2"], lambda x: np.where((x["c0"] == "v0") == (x["n2"] < 0.5), 1.0, -1.0)),
}


def draw_driver(
    pattern: str,
    size: float,
    seed: int,
    *,
    rows: int = 12_000,
    ctr: float = 0.1,
    arms: int = 2,
    gain: float = 0.1,
) -> Draw:
    """The last arm leads the first by `gain` times the CTR on average, and by `size` times more or less.

    c1 and n0 move the base rate, which also grows by the day. The logger leans on c1 and n1, more each day.
    """
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            name: np.char.add("v", random.integers(levels, size=rows).astype(str))
            for name, levels in LEVELS.items()
        }
        | {name: random.random(rows).round(4) for name in NUMBERS}
    )
    time = np.arange(rows) * DAYS / rows
    order = np.linspace(-0.5, 0.5, arms)
    base = (1 + 0.3 * (frame["c1"] == "v0") + 0.5 * (frame["n0"] - 0.5) + 0.04 * (time // 1 - 5)).to_numpy()
    lead = gain + size * np.asarray(PATTERNS[pattern][1](frame))
    rates = (ctr * (base[:, None] + np.outer(lead, order))).clip(0, 1)
    leaning = (time // 1) * 0.4 * ((frame["c1"] == "v0") + frame["n1"] - 0.7)
    chances = np.exp(np.outer(leaning, order))
    chances = 0.9 * chances / chances.sum(axis=1, keepdims=True) + 0.1 / arms
    arm, each, names = draw_arms(random, chances), np.arange(rows), [f"a{index}" for index in range(arms)]
    log = frame.assign(
        ts=pd.Timestamp("2026-03-01") + pd.to_timedelta((time * 86_400e6).astype(int), "us"),
        arm=np.array(names)[arm],
        click=(random.random(rows) < rates[each, arm]).astype(int),
        p=chances[each, arm],
    )
    return Draw(log, pd.DataFrame(rates, columns=names), list(frame.columns))
