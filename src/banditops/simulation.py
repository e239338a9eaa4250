"""An ad-template world whose truth is known.

Interstitial ads are clicked three times as often as others, and video suits them. A bandit learns that, so
video's logged CTR is far the highest. Yet over all requests the four templates are exactly equal.
"""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from scipy.special import betainc

from banditops.arrays import Floats
from banditops.logs.counts import Counts
from banditops.models.bandit import Bandit, draw
from banditops.workspace.settings import SIMULATED_ARMS

INTERSTITIAL_SHARE = 0.25
# A quarter of the requests at three times the rate: both formats bring the same number of clicks.
BASE_RATE = {False: 0.02, True: 0.06}
# What each template gains on interstitial ads and loses on the others.
INTERSTITIAL_GAIN = dict(zip(SIMULATED_ARMS, (-0.1, 0.1, -0.4, 0.4), strict=True))
# These move every template's rate alike, and average to no change.
OS_FACTOR = {"android": 0.9, "ios": 1.2, "web": 0.8}
OS_SHARE = (0.4, 0.4, 0.2)
VIEWABILITY_SLOPE = 0.8
VIEWABILITY_SHAPE = 2  # of its symmetric Beta distribution
ROUNDING = 0.0005

FEATURE_TRUTH = {
    "interstitial": "changes which arm is best",
    "os": "moves all arms alike",
    "viewability": "moves all arms alike",
    "user_age": "has no effect",
}


def draw_contexts(random: np.random.Generator, requests: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "interstitial": random.random(requests) < INTERSTITIAL_SHARE,
            "os": pd.Categorical.from_codes(random.choice(3, requests, p=OS_SHARE), list(OS_FACTOR)),
            "viewability": random.beta(VIEWABILITY_SHAPE, VIEWABILITY_SHAPE, requests).round(3),
            "user_age": random.integers(18, 70, requests).astype(float),
        }
    )


def true_ctr(contexts: pd.DataFrame) -> pd.DataFrame:
    """Each template's chance of a click in each context."""
    interstitial = contexts["interstitial"].to_numpy(dtype=bool)
    base = (
        np.where(interstitial, BASE_RATE[True], BASE_RATE[False])
        * contexts["os"].map(OS_FACTOR).to_numpy(dtype=float)
        * (1 + VIEWABILITY_SLOPE * (contexts["viewability"].to_numpy() - 0.5))
    )
    sign = np.where(interstitial, 1, -1)
    rates = {arm: base * (1 + sign * gain) for arm, gain in INTERSTITIAL_GAIN.items()}
    return pd.DataFrame(rates, index=contexts.index)


def expected_ctr(counts: Counts) -> Floats:
    """By cell and logged arm. The rate is linear in viewability, so a bin's mean stands for the bin."""
    contexts, middles = counts.contexts, np.empty(len(counts.cells))
    for day in np.unique(counts.day):
        cells = counts.day == day
        tops, place = np.unique(contexts["viewability"][cells], return_inverse=True)
        ends = np.concatenate([[0], tops[:-1] + ROUNDING, [1]])
        shape = VIEWABILITY_SHAPE
        middles[cells] = (
            np.diff(betainc(shape + 1, shape, ends)) / np.diff(betainc(shape, shape, ends)) / 2
        )[place]
    return true_ctr(contexts.assign(viewability=middles))[counts.arms].to_numpy()


def simulate_day(bandit: Bandit, day: date, requests: int, seed: int, timezone: str = "UTC") -> pd.DataFrame:
    """One day's log as `bandit` serves it, with the columns of `events` but for `day` and `slot`."""
    random = np.random.default_rng([seed, day.toordinal()])
    start, end = (
        int(datetime.combine(midnight, time(), ZoneInfo(timezone)).timestamp() * 1e6)
        for midnight in (day, day + timedelta(days=1))
    )
    contexts = draw_contexts(random, requests)
    chances = bandit.probabilities(contexts).to_numpy()
    each, arm = np.arange(requests), draw(chances, random.random(requests))
    rate = true_ctr(contexts)[bandit.arms].to_numpy()[each, arm]
    return contexts.assign(
        time=pd.to_datetime(np.sort(random.integers(start, end, requests)), unit="us", utc=True),
        request_id=int(f"{day:%Y%m%d}") * 10**9 + each,
        arm=pd.Categorical.from_codes(arm, bandit.arms),
        reward=(random.random(requests) < rate).astype(np.int8),
        propensity=chances[each, arm],
    )
