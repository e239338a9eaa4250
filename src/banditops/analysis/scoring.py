"""Scores policies against a window's cells, in chunks of bounded size."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from banditops.analysis.estimators import Evidence
from banditops.analysis.intervals import Interval
from banditops.analysis.moments import Moments
from banditops.analysis.policies import Policy
from banditops.analysis.window import Propensity, Window
from banditops.errors import CandidateError

HEADLINE = "dr"
FEWEST_EFFECTIVE_ROWS = 100

Scores = dict[Propensity, Evidence]


def score_policies(
    window: Window, policies: Mapping[str, Policy]
) -> tuple[dict[str, Scores], dict[str, str]]:
    """The evidence on each policy, and why each of the others could not be scored."""
    counts = window.counts
    kinds: list[Propensity] = ["none", *window.propensities]
    weights = {kind: window.weights(kind) for kind in kinds}
    moments = {name: {kind: Moments() for kind in kinds} for name in policies}
    errors: dict[str, str] = {}
    for past, present in window.splits():
        scored = np.flatnonzero(present)
        if len(scored) == 0:
            continue
        model = window.fit_rewards(past)
        deciders = {name: policies[name].trained(past) for name in moments}
        for cells, codes, found_at in window.contexts.chunks(scored):
            rewards = model.rewards(codes)[found_at]
            each, shown = np.arange(len(cells)), counts.arm[cells]
            for name in list(moments):
                try:
                    decision = deciders[name](cells)
                except CandidateError as error:
                    errors[name] = str(error)
                    del moments[name]
                    continue
                if decision.ndim == 1:
                    chance, expected = (decision == shown).astype(float), rewards[each, decision.astype(int)]
                else:
                    chance, expected = decision[each, shown].astype(float), (decision * rewards).sum(axis=1)
                for kind, total in moments[name].items():
                    total.add(weights[kind], cells, chance, rewards[each, shown], expected)
    possible = Interval(*counts.reward_range)
    scores = {
        name: {kind: Evidence(total, kind, possible) for kind, total in by_kind.items()}
        for name, by_kind in moments.items()
    }
    return scores, errors


def weighted_rows(window: Window, scores: Scores) -> Iterator[dict[str, Any]]:
    """A report row for each weighted estimator under each kind of propensity."""
    for kind in window.propensities:
        for estimator in ("ipw", "snipw", "dr"):
            headline = estimator == HEADLINE and kind == window.trusted
            yield estimate_row(scores[kind], estimator) | {"headline": headline}


def estimate_row(evidence: Evidence, estimator: str) -> dict[str, Any]:
    lower, upper = evidence.interval(estimator)
    return {
        "estimator": estimator,
        "propensity": evidence.propensity,
        "headline": False,
        "estimate": evidence.value(estimator),
        "ci_lower": lower,
        "ci_upper": upper,
        "impressions": int(evidence.moments.impressions),
        "clicks": float(evidence.moments.clicks),
        "ess": evidence.moments.ess,
        "unsupported": evidence.unsupported,
    }
