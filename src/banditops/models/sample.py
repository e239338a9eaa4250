"""Counts as a contextual model learns from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from banditops.arrays import Floats, Integers, Mask
from banditops.logs.counts import Counts
from banditops.models.encoding import Contexts, distinct_rows
from banditops.models.rewards import dispersion, drawing_noise
from banditops.models.sampling import keep_rewarded, sampling_noise

MOST_DAYS = 28  # any before these count as one
MOST_SLOTS = 20  # and so do any after these


@dataclass(frozen=True)
class Sample:
    """One row a day, slot, context and arm, in order of arms. Rewards are scaled to act as clicks."""

    codes: Integers
    day: Integers
    slot: Integers
    arm: Integers
    trials: Floats
    successes: Floats
    arms: int

    @cached_property
    def day_and_arm(self) -> Integers:
        return self.day * self.arms + self.arm

    @cached_property
    def days(self) -> int:
        return int(self.day.max()) + 1

    @cached_property
    def rows_by_arm(self) -> list[slice]:
        bounds = np.searchsorted(self.arm, np.arange(self.arms + 1))
        return [slice(*bounds[arm : arm + 2]) for arm in range(self.arms)]


def draw_sample(
    counts: Counts, contexts: Contexts, cells: Mask, arm: Integers, arms: int, most: int
) -> Sample:
    day = np.cumsum(np.bincount(counts.day[cells]) > 0)[counts.day[cells]] - 1
    day = np.maximum(day - max(0, day.max() + 1 - MOST_DAYS), 0)
    slot = np.zeros_like(day)
    if counts.has_slots:
        slot = np.minimum(counts.slot[cells], MOST_SLOTS - 1)
    arm, context = arm[cells], contexts.index[cells]
    keys = (arm, arms), (context, len(contexts.codes)), (day, MOST_DAYS), (slot, MOST_SLOTS)
    example, index = distinct_rows(len(arm), keys)

    low, high = counts.reward_range
    trials = np.bincount(index, counts["n"][cells])
    reward = np.bincount(index, counts["r"][cells])
    successes = (reward - low * trials) / (high - low)
    kept, weight = keep_rewarded(trials, reward, most)
    order = np.argsort(arm[example[kept]], kind="stable")
    kept, weight = kept[order], weight[order]
    rows, trials, successes = example[kept], trials[kept] * weight, successes[kept] * weight

    noise = dispersion(counts) + drawing_noise(counts) + sampling_noise(trials, successes, 1 / weight)
    codes = np.asfortranarray(contexts.codes[context[rows]])
    return Sample(codes, day[rows], slot[rows], arm[rows], trials / noise, successes / noise, arms)
