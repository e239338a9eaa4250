"""Bandits as policies. Each is retrained before a day is scored, so its own training does not count."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from banditops.analysis.fixed import as_probabilities, require_logged
from banditops.analysis.policies import Past, Policy
from banditops.arrays import Floats, Integers, Mask
from banditops.errors import CandidateError, LogError
from banditops.logs.counts import Counts
from banditops.models.bandit import Bandit


def bandit_policy(counts: Counts, bandit: Bandit) -> Policy:
    def probabilities(trained: Bandit, cells: Integers, eligible: Mask | None) -> Floats:
        return as_probabilities(counts, trained.probabilities(counts.contexts.iloc[cells], eligible))

    return _retrained(counts, bandit, probabilities)


def greedy_policy(counts: Counts, bandit: Bandit) -> Policy:
    """The arm with the highest expected reward. The second slot gets the second best, and so on."""
    logged = [arm for arm in bandit.arms if arm in counts.arms]
    bandit = Bandit(**{**bandit.settings, "arms": logged or counts.arms})
    place, rank = np.array([counts.arms.index(arm) for arm in bandit.arms]), counts.slot_ranks[1]

    def best(trained: Bandit, cells: Integers, eligible: Mask | None) -> Integers:
        rewards = trained.scores(counts.contexts.iloc[cells])
        if eligible is not None:
            rewards = np.where(eligible, rewards, -np.inf)
        if not counts.has_slots:
            return place[rewards.argmax(axis=1)]
        order = np.argsort(-rewards, axis=1, kind="stable")
        return place[order[np.arange(len(cells)), rank[cells] % len(place)]]

    return _retrained(counts, bandit, best)


def serving_policy(counts: Counts, bandit: Bandit) -> Policy:
    """The bandit as it is, among the logged arms. It must not have seen these counts."""
    place = pd.Index(counts.arms).get_indexer(bandit.arms)

    def decide(_: Past, cells: Integers) -> Floats:
        offered = np.tile(place >= 0, (len(cells), 1))
        return as_probabilities(counts, bandit.probabilities(counts.contexts.iloc[cells], offered))

    return Policy(decide)


def _retrained(
    counts: Counts, bandit: Bandit, act: Callable[[Bandit, Integers, Mask | None], Integers | Floats]
) -> Policy:
    try:
        counts.kinds(bandit.features)
    except LogError as error:
        raise CandidateError(str(error).rstrip(".")) from None
    require_logged(counts, bandit.arms)
    place = [counts.arms.index(arm) for arm in bandit.arms]

    def decide(past: Past, cells: Integers) -> Integers | Floats:
        eligible = counts.eligible(cells)
        if eligible is not None:
            # With none of its arms eligible it picks one anyway, and the scorer defers to production.
            eligible = eligible[:, place] | ~eligible[:, place].any(axis=1, keepdims=True)
        return act(past.retrained(bandit), cells, eligible)

    # On the first of several days it would have seen half the day, which production had not.
    return Policy(decide, lambda cells: counts.day[cells] >= (counts.days > 1), learned=True)
