"""Scores policies against a window's cells, in chunks of bounded size."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from banditops.analysis.estimators import HEADLINE, Evidence
from banditops.analysis.hindsight import Hindsight
from banditops.analysis.intervals import Interval
from banditops.analysis.moments import Batch, Tally
from banditops.analysis.policies import Past, Policy
from banditops.analysis.window import KINDS, Propensity, Window
from banditops.arrays import Floats, Integers, Mask
from banditops.errors import CandidateError
from banditops.models.rewards import dispersion

Name = TypeVar("Name", bound=Hashable)
Scores = dict[Propensity, Evidence]


def score_policies(
    window: Window, policies: Mapping[Name, Policy]
) -> tuple[dict[Name, Scores], dict[Name, str]]:
    """The evidence on each policy, and why each of the others could not be scored."""
    counts, hindsight, model = window.counts, Hindsight(window), None
    tallies = {name: Tally(len(KINDS)) for name in policies}
    errors: dict[Name, str] = {}
    (low, high), spread = counts.reward_range, dispersion(counts)
    for known, present in window.splits():
        if not present.any():
            continue
        # Starting from the last fit saves steps, if that fit knew nothing that this one may not.
        model = window.fit_rewards(known, start=model if window.period[present].any() else None)
        past = Past(window, known, model)
        for cells, codes, found_at in window.contexts.chunks(np.flatnonzero(present)):
            rewards = np.stack([model.rewards(codes)[found_at], hindsight.rewards(cells)])
            shown, eligible = counts.arm[cells], counts.eligible(cells)
            predicted = rewards[0, np.arange(len(cells)), shown]
            room = np.array([high - predicted, predicted - low])
            batch = Batch(*window.weights(cells), predicted, room, spread * room.prod(axis=0))
            for name, tally in list(tallies.items()):
                policy = policies[name]
                inside = np.ones(len(cells), bool) if policy.scope is None else policy.scope[cells]
                if not inside.any():
                    continue
                try:
                    decision = policy.decide(past, cells)
                except CandidateError as error:
                    errors[name] = str(error)
                    del tallies[name]
                    continue
                chance, expected, deferred = _follow(decision, shown, eligible, rewards)
                tally.add(batch, inside, chance, expected[0], expected[1], deferred)
    return {name: _scores(window, policies[name], tally) for name, tally in tallies.items()}, errors


def _follow(
    decision: Integers | Floats, shown: Integers, eligible: Mask | None, rewards: Floats
) -> tuple[Floats, Floats, Mask]:
    """The policy's chance of the shown arm, its reward by each model, and where it defers to production.

    Probabilities are rescaled over the eligible arms. A policy that wants none of them defers.
    """
    each, deferred = np.arange(len(shown)), np.zeros(len(shown), bool)
    if decision.ndim == 1:
        if eligible is not None:
            deferred = ~eligible[each, decision]
            decision = np.where(deferred, shown, decision)
        chosen = rewards.reshape(len(rewards), -1).take(each * rewards.shape[2] + decision, axis=1)
        return (decision == shown).astype(float), chosen, deferred
    if eligible is not None:
        decision = decision * eligible
        deferred = decision.sum(axis=1) == 0
        decision[deferred, shown[deferred]] = 1
        decision /= decision.sum(axis=1, keepdims=True)
    return decision[each, shown], np.einsum("mca,ca->mc", rewards, decision), deferred


def _scores(window: Window, policy: Policy, tally: Tally) -> Scores:
    possible = Interval(*window.counts.reward_range)
    scores = {
        kind: Evidence(tally.moments(at), kind, possible, policy.learned, window.deterministic)
        for at, kind in enumerate(KINDS)
        if kind != "logged" or window.has_logged
    }
    if window.audit.sound.all():
        scores["estimated"] = replace(scores["estimated"], original=scores["logged"])
    return scores


def weighted_rows(scores: Scores) -> Iterator[dict[str, Any]]:
    """A report row for each weighted estimator under each kind of propensity."""
    for estimator in ("ipw", "snipw", "dr", HEADLINE):
        row = estimate_row(scores["estimated"], estimator) | {"headline": estimator == HEADLINE}
        if "logged" in scores:
            logged = estimate_row(scores["logged"], estimator)
            if width := logged["ci_upper"] - logged["ci_lower"]:
                row["width_change"] = (row["ci_upper"] - row["ci_lower"]) / width - 1
            yield logged
        yield row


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
        "clicks": evidence.moments.clicks,
        "ess": evidence.moments.ess,
        "unsupported": evidence.unsupported,
        "width_change": math.nan,
    }
