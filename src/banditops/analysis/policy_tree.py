"""A shallow policy tree, grown on the earlier half of a window and scored on the later as a SQL rule."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from banditops.analysis.conditions import at_most, equal_to
from banditops.analysis.fixed import rule_policy
from banditops.analysis.policies import Policy
from banditops.analysis.window import Window
from banditops.arrays import Floats, Integers
from banditops.database import literal
from banditops.models.sampling import keep_rewarded

DEPTH = 2
MOST_CONTEXTS = 10_000
SMALLEST_LEAF = 0.02
# In multiples of a uniform log's weight. Training can afford the bias, since scoring has none.
LARGEST_WEIGHT = 3


def tree_policy(window: Window) -> Policy:
    return replace(rule_policy(_grow(window)), scope=window.later, learned=True)


def _grow(window: Window) -> str:
    codes, scores, weight, error = _scores(window)
    kinds = window.counts.features
    usable = [(at, feature) for at, feature in enumerate(window.encoder.features) if feature.name in kinds]
    if not usable:
        return _leaf(window, weight @ scores)
    from econml.policy import PolicyTree  # takes seconds to load

    blocks = window.encoder.tree_blocks(codes)
    columns = [(feature, code) for at, feature in usable for code in range(blocks[at].shape[1])]
    tree = PolicyTree(
        max_depth=DEPTH,
        honest=False,
        min_samples_split=2,
        min_samples_leaf=1,
        min_weight_fraction_leaf=SMALLEST_LEAF,
        min_balancedness_tol=0.5,
        random_state=0,
    ).fit(np.hstack([blocks[at] for at, _ in usable]), scores, sample_weight=weight)
    nodes: Any = tree.tree_
    totals = nodes.value[:, :, 0] * nodes.weighted_n_node_samples[:, None] / weight.sum()

    def pruned(node: int) -> tuple[str, float]:
        """A node's rule, and its worth less one standard error for each split."""
        plain = _leaf(window, totals[node]), float(totals[node].max())
        if nodes.children_left[node] < 0:
            return plain
        (below, left), (above, right) = pruned(nodes.children_left[node]), pruned(nodes.children_right[node])
        worth = left + right - error * (nodes.weighted_n_node_samples[node] / weight.sum()) ** 0.5
        if worth <= plain[1]:
            return plain
        feature, code = columns[nodes.feature[node]]
        if feature.edges is None:
            condition, then, otherwise = equal_to(feature, code), above, below
        else:
            condition = at_most(feature, kinds[feature.name], int(nodes.threshold[node]))
            then, otherwise = below, above
        rest = (
            otherwise.removeprefix("case ") if otherwise.startswith("case when") else f"else {otherwise} end"
        )
        return f"case when {condition} then {then} {rest}", worth

    return pruned(0)[0]


def _leaf(window: Window, values: Floats) -> str:
    """The best arm, or with slots the best for the first, the next best for the second, and so on."""
    counts = window.counts
    ranked = [literal(counts.arms[arm]) for arm in np.argsort(-values, kind="stable")]
    if not counts.has_slots:
        return ranked[0]
    later = enumerate(counts.slots[1:], start=1)
    choices = " ".join(f"when {literal(slot)} then {ranked[rank % len(ranked)]}" for rank, slot in later)
    return f"case slot {choices} else {ranked[0]} end"


def _scores(window: Window) -> tuple[Integers, Floats, Floats, float]:
    """Contexts of the earlier half, each arm's doubly robust score in them, their weights, and the noise."""
    counts, cells, arms = window.counts, np.flatnonzero(window.early), len(window.counts.arms)
    context, found = pd.factorize(window.contexts.index[cells], sort=True)
    rows = np.bincount(context, counts["n"][cells])
    kept, weight = keep_rewarded(rows, np.bincount(context, counts["r"][cells]), MOST_CONTEXTS)
    place = np.full(len(found), -1)
    place[kept] = np.arange(len(kept))
    cells, context = cells[place[context] >= 0], place[context][place[context] >= 0]

    codes, shown = window.contexts.codes[found[kept]], counts.arm[cells]
    scores = window.fit_rewards(window.early).rewards(codes)
    n, r, rr, predicted = counts["n"][cells], counts["r"][cells], counts["rr"][cells], scores[context, shown]
    clipped = np.minimum(window.weights.estimated(cells)[0, 0] / n, LARGEST_WEIGHT * arms)
    np.add.at(scores, (context, shown), clipped * (r - n * predicted) / rows[kept][context])
    errors = counts.stands_for[cells] * (rr - 2 * predicted * r + n * predicted**2)
    squares = (weight[context] * clipped) ** 2 @ errors
    return codes, scores, weight * rows[kept], float(np.sqrt(2 * max(squares, 0) / arms) / rows.sum())
