"""Groups of requests in which each arm's weights must add up to the group's size, and their sums."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from banditops.arrays import Floats, Integers
from banditops.logs.counts import Counts, concatenate
from banditops.logs.shards import Shard
from banditops.models.encoding import BINS, Encoder

MOST_PAIRED_FEATURES = 25
MOST_PAIRED_CELLS = 50_000
ROWS, WEIGHT, SQUARES, SHOWN = range(4)  # the layers of a table. ROWS are those that could get the arm


@dataclass(frozen=True)
class Survey:
    """What a pass over every cell finds. Those of shards add up."""

    tables: list[Floats]  # for no feature and then for each: by layer, day, level and arm
    glance: pd.DataFrame  # the cells of a few whole contexts
    patterns: Integers  # for each arm, the first that is eligible on the same requests

    def __add__(self, other: "Survey") -> "Survey":
        tables = [one + another for one, another in zip(self.tables, other.tables, strict=True)]
        return Survey(
            tables,
            concatenate([self.glance, other.glance]),
            _patterns(np.stack([self.patterns, other.patterns])),
        )


def survey_shard(encoder: Encoder, cells: int, numbered: tuple[int, Shard]) -> Survey:
    """`cells` are those of all the shards together."""
    # Shards are sorted alike, so with one seed they would all favour the same arms.
    seed, counts = numbered[0], numbered[1]()
    contexts, sums = counts.codes(encoder), [counts[name] for name in ("w", "ww", "n")]
    drawn = np.random.default_rng(seed).random(len(contexts.codes)) < MOST_PAIRED_CELLS / cells
    return Survey(
        [tabulate(counts, level, size, sums) for level, size in levels(counts, encoder)],
        counts.cells[drawn[contexts.index]],
        _patterns(counts.eligibility[0]),
    )


def levels(counts: Counts, encoder: Encoder) -> Iterator[tuple[Integers, int]]:
    """Each cell's level, and how many there are: for no feature, then for each."""
    contexts = counts.codes(encoder)
    yield np.zeros(len(counts.cells), dtype=np.uint8), 1
    for at, feature in enumerate(encoder.features):
        yield contexts.column(at), feature.size


def tabulate(counts: Counts, level: Integers, size: int, sums: Sequence[Floats]) -> Floats:
    """The rows, and then each of these sums, by day, level and arm."""
    (sets, index), arms, groups = counts.eligibility, len(counts.arms), counts.days * size
    group = counts.day * size + level
    if len(sets) == 1:
        rows = np.bincount(group, counts["n"], groups)[:, None] * sets[0]
    else:
        rows = coo_array((counts["n"], (group, index)), shape=(groups, len(sets))) @ sets.astype(float)
    place = group * arms + counts.arm
    layers = [rows.ravel(), *(np.bincount(place, each, groups * arms) for each in sums)]
    return np.reshape(layers, (len(layers), counts.days, size, arms))


def paired_tables(glance: Counts, encoder: Encoder) -> Iterator[tuple[tuple[str, ...], Floats]]:
    """By two features at once. They are many, so each is made when it is asked for."""
    contexts, sums = glance.codes(encoder), [glance["w"], glance["ww"]]
    codes = np.minimum(contexts.codes[contexts.index, :MOST_PAIRED_FEATURES], BINS).T
    for one, other in combinations(range(len(codes)), 2):
        names = encoder.features[one].name, encoder.features[other].name
        yield names, tabulate(glance, codes[one] * (BINS + 1) + codes[other], (BINS + 1) ** 2, sums)


def _patterns(table: Integers) -> Integers:
    """For each column, the first that equals it."""
    _, first, kind = np.unique(table, axis=1, return_index=True, return_inverse=True)
    return first[kind]
