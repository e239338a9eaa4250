"""Scores policies against every cell of a window, a shard at a time and in chunks of bounded size."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from banditops.analysis.estimators import HEADLINE, Evidence
from banditops.analysis.forecasts import Hindsight, periods, splits
from banditops.analysis.intervals import Interval
from banditops.analysis.moments import Batch, Tally
from banditops.analysis.policies import Decide, Policy
from banditops.analysis.support import Support
from banditops.analysis.weights import KINDS, Propensity, Weigher
from banditops.analysis.window import Scope, Truth, Window
from banditops.arrays import Floats, Integers, Mask
from banditops.errors import CandidateError
from banditops.logs.counts import Counts
from banditops.logs.shards import Shard
from banditops.models.rewards import RewardModel, dispersion

Name = TypeVar("Name", bound=Hashable)
Scores = dict[Propensity, Evidence]


@dataclass(frozen=True)
class Scorer:
    """All that has been learned of a window. With it, any machine can score any shard."""

    weigher: Weigher
    support: Support
    forecasts: Sequence[RewardModel]
    hindsight: Hindsight
    truth: Truth | None

    def batches(self, counts: Counts) -> Iterator[tuple[int, Integers, Batch, Floats]]:
        """With each cell and arm's outlook: its reward by the past, by hindsight, and its lack of support.

        In a simulation, its true reward is a fourth layer.
        """
        weights, period = self.weigher.weigh(counts), periods(counts)[counts.day]
        lacking, contexts = self.support.lacking(weights), counts.codes(self.weigher.encoder)
        (low, high), spread = counts.reward_range, dispersion(counts)
        truth = [self.truth(counts)] if self.truth else []
        for split, (model, (_, present)) in enumerate(zip(self.forecasts, splits(counts), strict=True)):
            for cells, codes, found_at in contexts.chunks(np.flatnonzero(present)):
                expected = model.rewards(codes)[found_at]
                layers = expected, self.hindsight.rewards(counts, cells, period[cells]), lacking(cells)
                shown = counts.arm[cells]
                predicted = expected[np.arange(len(cells)), shown]
                room = np.column_stack([high - predicted, predicted - low])
                batch = Batch(
                    shown,
                    counts.day[cells],
                    *weights.of(cells),
                    predicted,
                    room,
                    noise=spread * room[:, 0] * room[:, 1],
                    shared_luck=counts["shared_luck"][cells],
                    truly_earned=truth[0][cells, shown] if truth else np.full(len(cells), np.nan),
                )
                yield split, cells, batch, np.stack([*layers, *(each[cells] for each in truth)])


def score_policies(
    window: Window, policies: Mapping[Name, Policy]
) -> tuple[dict[Name, Scores], dict[Name, str]]:
    """The evidence on each policy, and why each of the others could not be scored."""
    scorer = Scorer(window.weigher, window.support, window.forecasts, window.hindsight, window.truth)
    tallies = {name: Tally(len(KINDS)) for name in policies}
    errors: dict[Name, str] = {}
    for tallied, failed in window.spread(partial(score_shard, scorer, policies), window.shards):
        errors = failed | errors
        for name, tally in tallied.items():
            tallies[name].merge(tally)
    scored = (name for name in policies if name not in errors and tallies[name].rows)
    return {name: _scores(window, policies[name], tallies[name]) for name in scored}, errors


def score_shard(
    scorer: Scorer, policies: Mapping[Name, Policy], shard: Shard
) -> tuple[dict[Name, Tally], dict[Name, str]]:
    counts, tallies = shard(), {name: Tally(len(KINDS)) for name in policies}
    errors: dict[Name, str] = {}
    covered: dict[Scope | None, Mask] = {None: np.ones(len(counts.cells), dtype=bool)}
    by_scope: dict[Scope | None, dict[Name, Decide]] = defaultdict(dict)
    for name, policy in policies.items():
        try:
            if policy.scope is not None and policy.scope not in covered:
                covered[policy.scope] = policy.scope(counts)
            by_scope[policy.scope][name] = policy.on(counts)
        except CandidateError as error:
            errors[name] = str(error)
    for split, cells, batch, outlook in scorer.batches(counts):
        eligible = counts.eligible(cells)
        for scope, deciders in by_scope.items():
            rows = np.flatnonzero(covered[scope][cells])
            if len(rows) == 0:
                continue
            part, inside = batch if len(rows) == len(cells) else batch.take(rows), cells[rows]
            arms = {
                name: arm for name in deciders if (arm := policies[name].arm) is not None and eligible is None
            }
            if arms:
                seen = outlook if part is batch else outlook[:, rows]
                Tally.add_arms(((arm, tallies[name]) for name, arm in arms.items()), part, seen)
            for name in (name for name in deciders if name not in errors and name not in arms):
                try:
                    decision = deciders[name](split, inside)
                except CandidateError as error:
                    errors[name] = str(error)
                else:
                    tallies[name].add(part, *_follow(decision, part.shown, rows, eligible, outlook))
    return tallies, errors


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
        kind: Evidence(
            tally.moments(at),
            kind,
            possible,
            policy.learned,
            window.deterministic,
            window.counts.larger is not None,
        )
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
    } | known(truth=evidence.moments.truth)


def known(**truths: float) -> dict[str, float]:
    """Columns that only a simulation has."""
    return {name: value for name, value in truths.items() if not math.isnan(value)}
