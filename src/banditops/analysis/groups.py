"""Groups of requests in which each arm's weights must add up to the group's size."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array

from banditops.arrays import Floats, Integers
from banditops.logs.counts import Counts
from banditops.models.encoding import Contexts, Encoder


def groupings(counts: Counts, encoder: Encoder, contexts: Contexts) -> Iterator[tuple[str, Integers, int]]:
    """A feature's name or nothing, each cell's group, and the number of groups. The day varies slowest."""
    days = int(counts.day.max()) + 1
    yield "", counts.day, days
    for at, feature in enumerate(encoder.features):
        yield (
            feature.name,
            counts.day * feature.size + contexts.codes[contexts.index, at],
            days * feature.size,
        )


def by_arm(counts: Counts, group: Integers, groups: int, values: Floats) -> Floats:
    """Totals of the cells' `values`, one row a group and one column an arm."""
    arms = len(counts.arms)
    return np.bincount(group * arms + counts.arm, values, groups * arms).reshape(groups, arms)


def eligible_rows(counts: Counts, group: Integers, groups: int) -> Floats:
    """The requests that could get each arm, one row a group and one column an arm."""
    sets, index = counts.eligibility
    return coo_array((counts["n"], (group, index)), shape=(groups, len(sets))) @ sets.astype(float)
