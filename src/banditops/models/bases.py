"""The terms that a contextual model can choose from.

A term's columns are uncorrelated and average to zero over the traffic, so its coefficients can be judged one
by one. Their variances add up to about one, so that one scale of effects suits every term.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from banditops.arrays import Floats
from banditops.models.encoding import Feature
from banditops.models.model import Term

INTERCEPT = Term((), np.ones(1))
MOST_PAIR_COLUMNS = 36
MOST_PAIR_LEVELS = 600
PAIRED_CURVES = 2


def feature_terms(position: int, feature: Feature, shares: Floats) -> list[Term]:
    """A category has one. A number has a line, and a curve whose neighbouring bins are alike."""
    if np.count_nonzero(shares) < 2:
        return []
    if feature.edges is None or np.count_nonzero(shares[:-1]) < 2:
        levels = _centred(np.eye(feature.size), shares)
        return [Term((position,), levels / np.sqrt(1 - 1 / np.count_nonzero(shares)))]
    known = shares[:-1] / shares[:-1].sum()
    ranks = ndtri((np.cumsum(known) - known / 2).clip(1e-3, 1 - 1e-3))
    line = _centred(np.append(ranks, ranks @ known)[:, None], shares)
    steps = np.vstack([np.tri(len(known), k=-1), known @ np.tri(len(known), k=-1)])
    steps[-1, -1] = 1  # the spare column is for missing values
    curve = _centred(steps - line @ (line.T * shares) @ steps / max(1e-9, (shares @ line**2).sum()), shares)
    return [Term((position,), basis) for basis in (line, curve) if basis.size]


def pair_terms(terms_by_feature: Sequence[Sequence[Term]]) -> list[Term]:
    sides = [
        Term(first.features, np.hstack([first.basis, *(term.basis[:, :PAIRED_CURVES] for term in rest)]))
        for first, *rest in terms_by_feature
    ]
    pairs = []
    for one, other in combinations(sides, 2):
        if len(one.basis) * len(other.basis) > MOST_PAIR_LEVELS:
            continue
        basis = np.einsum("ik,jl->ijkl", one.basis, other.basis).reshape(len(one.basis), len(other.basis), -1)
        # Columns come in order of their variance, so those of the commonest levels are kept.
        order = (
            np.outer(np.arange(1, one.width + 1), np.arange(1, other.width + 1)).ravel().argsort(stable=True)
        )
        pairs.append(Term(one.features + other.features, basis[..., order[:MOST_PAIR_COLUMNS]]))
    return pairs


def time_shapes(days: int) -> Floats:
    """How an effect can differ over the days, one row each: not at all, by a drift, or by a step."""
    day = np.arange(days)
    steps = day >= day[1:, None]
    return np.vstack([np.ones(days), *([day / (days - 1) - 0.5, steps - 0.5] if days > 1 else [])])


def _centred(columns: Floats, shares: Floats) -> Floats:
    """A level that was never seen counts as average."""
    centred = (columns - shares @ columns) * (shares > 0)[:, None]
    _, sizes, directions = np.linalg.svd(centred * np.sqrt(shares)[:, None], full_matrices=False)
    return centred @ directions[sizes > 1e-6].T
