"""Policies to evaluate, and the kinds of candidate that become one."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from banditops.arrays import Floats, Integers, Mask
from banditops.errors import BanditopsError, CandidateError, listing
from banditops.logs.counts import Counts, positions
from banditops.logs.rules import compile_rule
from banditops.models.bandit import Bandit
from banditops.models.encoding import label

Function = Callable[[pd.DataFrame], Any]
Candidate = str | Mapping[str, float] | Function | Bandit

# For some cells, either the arm in each or a row of probabilities for each.
Decide = Callable[[Integers], Integers | Floats]

SUM_TOLERANCE = 1e-6


class Policy(Protocol):
    def trained(self, cells: Mask) -> Decide:
        """The policy as it would act after learning from these cells only."""


@dataclass(frozen=True)
class Fixed:
    decide: Decide

    def trained(self, cells: Mask) -> Decide:
        return self.decide


@dataclass(frozen=True)
class Learner:
    """A bandit's settings. Its own training is ignored, since that may include the cells being scored."""

    counts: Counts
    bandit: Bandit

    def trained(self, cells: Mask) -> Decide:
        fresh = Bandit(**self.bandit.settings).fit(self.counts, cells)
        return _function(self.counts, fresh.probabilities).decide


def always(arm: int) -> Fixed:
    return Fixed(lambda cells: np.full(len(cells), arm))


def as_policy(candidate: Candidate, counts: Counts) -> Policy:
    if isinstance(candidate, str):
        return _rule(counts, candidate)
    if isinstance(candidate, Mapping):
        shares = _probabilities(counts, pd.DataFrame([dict(candidate)]))
        return Fixed(lambda cells: np.broadcast_to(shares, (len(cells), len(counts.arms))))
    if isinstance(candidate, Bandit):
        try:
            counts.kinds(candidate.features)
        except BanditopsError as error:
            raise CandidateError(str(error).rstrip(".")) from None
        return Learner(counts, candidate)
    if callable(candidate):
        return _function(counts, candidate)
    raise CandidateError(f"a {type(candidate).__name__} is not a rule, arm shares, a function or a Bandit")


def _rule(counts: Counts, text: str) -> Fixed:
    choices = counts.cells[f"rule_{counts.rules.index(compile_rule(text, counts.features))}"]
    if missing := counts["n"][choices.isna().to_numpy()].sum():
        raise CandidateError(f"the rule gives no arm for {missing:,.0f} requests. Does it lack an `else`?")
    _require_logged(counts, list(choices.unique()))
    arm = positions(choices, counts.arms)
    return Fixed(lambda cells: arm[cells])


def _function(counts: Counts, function: Function) -> Fixed:
    has_slots = counts.contexts["slot"].notna().any()
    contexts = counts.contexts if has_slots else counts.contexts.drop(columns="slot")

    def decide(cells: Integers) -> Floats:
        try:
            table = function(contexts.iloc[cells].reset_index(drop=True))
        except Exception as error:  # the user's code: its failure is this candidate's alone
            raise CandidateError(f"the function raised {error!r}") from error
        if not isinstance(table, pd.DataFrame) or len(table) != len(cells):
            raise CandidateError(
                "the function must return a DataFrame, one row a context and one column an arm"
            )
        if pd.api.types.is_integer_dtype(table.index) and table.index.sort_values().equals(
            pd.RangeIndex(len(cells))
        ):
            table = table.sort_index()  # a groupby or a sort moves rows but keeps their labels
        return _probabilities(counts, table)

    return Fixed(decide)


def _probabilities(counts: Counts, table: pd.DataFrame) -> Floats:
    """The table's rows with one column for each logged arm."""
    try:
        values = table.to_numpy(dtype=float)
    except (TypeError, ValueError):
        raise CandidateError("its probabilities are not all numbers") from None
    if (values < 0).any():
        raise CandidateError(f"it has a negative probability, {values.min():g}")
    totals = values.sum(axis=1)
    worst = totals[np.abs(totals - 1).argmax()]
    if not math.isclose(worst, 1, abs_tol=SUM_TOLERANCE):
        raise CandidateError(f"its probabilities sum to {worst:.7g}, not to 1")
    used = {at: label(arm) or "" for at, arm in enumerate(table.columns) if values[:, at].any()}
    _require_logged(counts, list(used.values()))
    chances = np.zeros((len(table), len(counts.arms)))
    for at, arm in used.items():
        chances[:, counts.arms.index(arm)] += values[:, at]
    return chances


def _require_logged(counts: Counts, arms: list[str]) -> None:
    if unknown := sorted(set(arms) - set(counts.arms)):
        raise CandidateError(f"it picks {listing(unknown)}, but the logged arms are {listing(counts.arms)}")
