"""Groups of requests in which each arm's weights must add up to the group's size."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.sparse import coo_array

from banditops.arrays import Floats, Integers
from banditops.logs.counts import Counts
from banditops.models.encoding import BINS, Contexts, Encoder

MOST_PAIRED_FEATURES = 25
MOST_PAIRED_CELLS = 50_000


@dataclass(frozen=True)
class Grouping:
    """Splits each day by the levels of some features. Tables are indexed by day, level and arm."""

    counts: Counts
    features: tuple[str, ...]
    cells: Integers | slice
    level: Integers
    levels: int

    @cached_property
    def _group(self) -> tuple[Integers, int]:
        return self.counts.day[self.cells] * self.levels + self.level, self.counts.days * self.levels

    def totals(self, values: Floats) -> Floats:
        (group, groups), arms = self._group, len(self.counts.arms)
        totals = np.bincount(group * arms + self.counts.arm[self.cells], values[self.cells], groups * arms)
        return totals.reshape(-1, self.levels, arms)

    def rows(self) -> Floats:
        """The requests that could get each arm."""
        (group, groups), (sets, index), n = self._group, self.counts.eligibility, self.counts["n"][self.cells]
        if len(sets) == 1:
            return np.bincount(group, n, groups).reshape(-1, self.levels, 1) * sets[0]
        by_set = coo_array((n, (group, index[self.cells])), shape=(groups, len(sets)))
        return (by_set @ sets.astype(float)).reshape(-1, self.levels, sets.shape[1])


def groupings(counts: Counts, encoder: Encoder, contexts: Contexts) -> Iterator[Grouping]:
    """By no feature, then by each."""
    yield Grouping(counts, (), slice(None), np.zeros(len(counts.day), dtype=np.uint8), 1)
    for at, feature in enumerate(encoder.features):
        yield Grouping(counts, (feature.name,), slice(None), contexts.codes[contexts.index, at], feature.size)


def paired_groupings(counts: Counts, encoder: Encoder, contexts: Contexts) -> Iterator[Grouping]:
    """By two features at once, on a sample of whole contexts."""
    share = MOST_PAIRED_CELLS / len(counts.day)
    cells = np.flatnonzero((np.random.default_rng(0).random(len(contexts.codes)) < share)[contexts.index])
    codes = np.minimum(contexts.codes[contexts.index[cells], :MOST_PAIRED_FEATURES], BINS).T
    for one, other in combinations(range(len(codes)), 2):
        names = encoder.features[one].name, encoder.features[other].name
        yield Grouping(counts, names, cells, codes[one] * (BINS + 1) + codes[other], (BINS + 1) ** 2)
