"""Bandits as policies. Each is retrained before a day is scored, so its own training does not count."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from banditops.analysis.fixed import as_probabilities, require_logged
from banditops.analysis.forecasts import HALVES, splits
from banditops.analysis.policies import Decide, Policy
from banditops.arrays import Floats, Integers, Mask
from banditops.errors import CandidateError, LogError
from banditops.logs.counts import Counts
from banditops.models.bandit import Bandit
from banditops.models.model import ArmModel

Act = Callable[[Bandit, Counts, Integers, Mask | None], Integers | Floats]


class LearnedPolicies:
    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._models: dict[object, dict[int, ArmModel | None]] = {}  # the bandits of a grid share them

    def bandit(self, bandit: Bandit) -> Policy:
        return self._retrained(bandit, _probabilities)

    def greedy(self, bandit: Bandit) -> Policy:
        """The arm with the highest expected reward. The second slot gets the second best, and so on."""
        logged = [arm for arm in bandit.arms if arm in self._counts.arms]
        return self._retrained(Bandit(**{**bandit.settings, "arms": logged or self._counts.arms}), _best)

    def _retrained(self, bandit: Bandit, act: Act) -> Policy:
        counts = self._counts
        try:
            counts.kinds(bandit.features)
        except LogError as error:
            raise CandidateError(str(error).rstrip(".")) from None
        require_logged(counts, bandit.arms)
        key = tuple(bandit.arms), tuple(bandit.features), bandit.strategy.model, bandit.strategy.learns_until
        if key not in self._models:
            self._models[key] = {
                split: Bandit(**bandit.settings).fit(counts, known).model
                for split, (known, _) in enumerate(splits(counts))
                if split >= HALVES or counts.days == 1
            }
        return Policy(partial(_follow, bandit.settings, self._models[key], act), _scored, learned=True)


def serving_policy(bandit: Bandit) -> Policy:
    """The bandit as it is, among the logged arms. It must not have seen the counts."""

    def on(counts: Counts) -> Decide:
        logged = np.isin(bandit.arms, counts.arms)
        return lambda _, cells: _probabilities(bandit, counts, cells, np.tile(logged, (len(cells), 1)))

    return Policy(on)


def _scored(counts: Counts) -> Mask:
    """On the first of several days it would have seen half the day, which production had not."""
    return counts.day >= (counts.days > 1)


def _follow(settings: dict[str, Any], models: dict[int, ArmModel | None], act: Act, counts: Counts) -> Decide:
    bandit = Bandit(**settings)
    place = pd.Index(counts.arms).get_indexer(bandit.arms)

    def decide(split: int, cells: Integers) -> Integers | Floats:
        eligible = counts.eligible(cells)
        if eligible is not None:
            # With none of its arms eligible it picks one anyway, and the scorer defers to production.
            eligible = eligible[:, place] | ~eligible[:, place].any(axis=1, keepdims=True)
        return act(bandit.adopt(models[split]), counts, cells, eligible)

    return decide


def _probabilities(bandit: Bandit, counts: Counts, cells: Integers, eligible: Mask | None) -> Floats:
    return as_probabilities(counts, bandit.probabilities(counts.contexts.iloc[cells], eligible))


def _best(bandit: Bandit, counts: Counts, cells: Integers, eligible: Mask | None) -> Integers:
    place, rewards = (
        pd.Index(counts.arms).get_indexer(bandit.arms),
        bandit.scores(counts.contexts.iloc[cells]),
    )
    if eligible is not None:
        rewards = np.where(eligible, rewards, -np.inf)
    if not counts.has_slots:
        return place[rewards.argmax(axis=1)]
    order = np.argsort(-rewards, axis=1, kind="stable")
    return place[order[np.arange(len(cells)), counts.slot[cells] % len(place)]]
