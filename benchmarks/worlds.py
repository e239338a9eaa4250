"""Logs with known truth, from a logger that shares no code with banditops. The tests use them too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

import banditops as bo

FEATURES = ["wide", "region", "size"]
REGIONS = np.array(["east", "north", "south", "west"])
POSTERIOR_DRAWS = 2000
# For a workspace that reads such logs from its folder `logs`.
LOG_SETTINGS = """
name = "world"
[logs]
path = "logs"
settle_seconds = 0
time = "ts"
arm = "arm"
reward = "click"
propensity = "p"
features = { wide = "boolean", region = "category", size = "number" }
[candidates]
by_width = "case when wide then 'a3' else 'a0' end"
"""


@dataclass(frozen=True)
class World:
    """Beta-Bernoulli Thompson sampling for each `wide` and `region`, updated once a day.

    All three features move the base rate. `effect` says how the arms differ: "crossing" reverses their order
    where `wide` is true, "ratio" scales the base rate, "difference" adds to it, and "none" leaves them equal.
    "tangled" draws a factor for each arm, `wide` and `region`, which no additive model can follow.
    """

    ctr: float = 0.03
    arms: int = 4
    days: int = 7
    requests: int = 5000
    exploration: float = 0.1
    effect: str = "crossing"
    drift: float = 0.0  # the rates' growth from the first day to the last
    swap: bool = False  # whether the arms' order reverses halfway through
    fixed: bool = False  # whether the logger always favours the first arm instead of learning


@dataclass(frozen=True)
class Draw:
    frame: pd.DataFrame
    rates: pd.DataFrame  # each arm's true rate for each request
    features: Sequence[str] = tuple(FEATURES)

    def logs(self, propensity: str | None = "p", reward: str = "click") -> bo.Logs:
        return bo.Logs(
            self.frame, time="ts", arm="arm", reward=reward, propensity=propensity, features=self.features
        )

    @property
    def production(self) -> float:
        shown = self.rates.columns.get_indexer(self.frame["arm"])
        return float(self.rates.to_numpy()[np.arange(len(shown)), shown].mean())


def draw_arms(random: np.random.Generator, chances: np.ndarray) -> np.ndarray:
    return (np.log(chances + 1e-300) + random.gumbel(size=chances.shape)).argmax(axis=1)


def draw_world(world: World, seed: int) -> Draw:
    random = np.random.default_rng(seed)
    names = np.array([f"a{index}" for index in range(world.arms)])
    tangle = np.random.default_rng([seed, 1]).uniform(0.5, 1.5, (8, world.arms))
    wins, losses = np.ones((2, 8, world.arms))
    losses *= 1 / world.ctr
    frames, truths = [], []
    for day in range(world.days):
        size = world.requests
        gain = np.linspace(-0.4, 0.4, world.arms) * (-1 if world.swap and day >= world.days / 2 else 1)
        wide, region, number = random.random(size) < 0.3, random.integers(4, size=size), random.random(size)
        base = world.ctr * (0.7 + wide) * (0.7 + 0.2 * region) * (0.75 + 0.5 * number)
        base = base[:, None] * (1 + world.drift * day / max(1, world.days - 1))
        rates = {
            "crossing": base * (1 + np.where(wide, 1, -1)[:, None] * gain),
            "ratio": base * (1 + gain),
            "difference": base + world.ctr * (gain + 0.4),
            "none": base + 0 * gain,
            "tangled": base * tangle[wide * 4 + region],
        }[world.effect].clip(0, 1)

        best = random.beta(wins, losses, (POSTERIOR_DRAWS, 8, world.arms)).argmax(axis=2)
        thompson = (best[:, :, None] == np.arange(world.arms)).mean(axis=0)
        if world.fixed:
            thompson[:] = np.arange(world.arms) == 0
        context = wide * 4 + region
        chances = ((1 - world.exploration) * thompson + world.exploration / world.arms)[context]
        arm = draw_arms(random, chances)
        click = random.random(size) < rates[np.arange(size), arm]
        np.add.at(wins, (context, arm), click)
        np.add.at(losses, (context, arm), ~click)

        seconds = day * 86400 + np.sort(random.random(size)) * 86399
        columns = {
            "ts": pd.Timestamp("2026-03-01") + pd.to_timedelta((seconds * 1e6).astype(int), unit="us"),
            "arm": names[arm],
            "click": click.astype(int),
            "p": chances[np.arange(size), arm].clip(max=1),
            "wide": wide,
            "region": REGIONS[region],
            "size": number.round(4),
        }
        frames.append(pd.DataFrame(columns))
        truths.append(rates)
    return Draw(pd.concat(frames, ignore_index=True), pd.DataFrame(np.vstack(truths), columns=names))
