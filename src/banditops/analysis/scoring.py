"""Scores policies against a window's cells, in chunks of bounded size."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from banditops.analysis.estimators import HEADLINE, Evidence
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
    tallies = {name: Tally(len(KINDS)) for name in policies}
    errors: dict[Name, str] = {}
    by_scope = defaultdict(list)
    for name, policy in policies.items():
        by_scope[policy.scope].append(name)
    for past, cells, batch, outlook in _batches(window):
        eligible = window.counts.eligible(cells)
        for scope, names in by_scope.items():
            rows = np.arange(len(cells)) if scope is None else np.flatnonzero(scope(cells))
            if len(rows) == 0:
                continue
            part, inside = batch if len(rows) == len(cells) else batch.take(rows), cells[rows]
            for name in (name for name in names if name not in errors):
                try:
                    decision = policies[name].decide(past, inside)
                except CandidateError as error:
                    errors[name] = str(error)
                else:
                    tallies[name].add(part, *_follow(decision, part.shown, rows, eligible, outlook))
    scored = (name for name in policies if name not in errors and tallies[name].rows)
    return {name: _scores(window, policies[name], tallies[name]) for name in scored}, errors


def _batches(window: Window) -> Iterator[tuple[Past, Integers, Batch, Floats]]:
    """With each cell and arm's outlook: its reward by the past, by hindsight, and its lack of support."""
    counts, model = window.counts, None
    (low, high), spread = counts.reward_range, dispersion(counts)
    for known, present in window.splits():
        if not present.any():
            continue
        # Starting from the last fit saves steps, if that fit knew nothing that this one may not.
        model = window.fit_rewards(known, start=model if window.period[present].any() else None)
        past = Past(window, known)
        for cells, codes, found_at in window.contexts.chunks(np.flatnonzero(present)):
            layers = model.rewards(codes)[found_at], window.hindsight(cells), window.support.lacking(cells)
            shown = counts.arm[cells]
            predicted = layers[0][np.arange(len(cells)), shown]
            room = np.column_stack([high - predicted, predicted - low])
            noise = spread * room[:, 0] * room[:, 1]
            batch = Batch(shown, *window.weights(cells), predicted, room, noise, counts["shared_luck"][cells])
            yield past, cells, batch, np.stack(layers)


def _follow(
    decision: Integers | Floats, shown: Integers, rows: Integers, eligible: Mask | None, outlook: Floats
) -> tuple[Floats, Floats, Mask]:
    """The policy's chance of the shown arm, the outlook of its choice, and where it defers to production.

    Probabilities are rescaled over the eligible arms. A policy that wants none of them defers.
    """
    deferred = np.zeros(len(shown), bool)
    if decision.ndim == 1:
        if eligible is not None:
            deferred = ~eligible[rows, decision]
            decision = np.where(deferred, shown, decision)
        chosen = outlook.reshape(len(outlook), -1).take(rows * outlook.shape[2] + decision, axis=1)
        return (decision == shown).astype(float), chosen, deferred
    if eligible is not None:
        decision = decision * eligible[rows]
        deferred = decision.sum(axis=1) == 0
        decision[deferred, shown[deferred]] = 1
        decision /= decision.sum(axis=1, keepdims=True)
    chosen = np.einsum("mca,ca->mc", outlook if len(rows) == outlook.shape[1] else outlook[:, rows], decision)
    return decision[np.arange(len(shown)), shown], chosen, deferred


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
