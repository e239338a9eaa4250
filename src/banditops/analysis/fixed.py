"""Policies that learn nothing from the log: rules, arm shares, functions and tables of choices."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from banditops.analysis.candidates import Function
from banditops.analysis.policies import Past, Policy
from banditops.arrays import Floats, Integers
from banditops.errors import CandidateError, listing
from banditops.logs.choices import Choices
from banditops.logs.contexts import ContextTable
from banditops.logs.counts import Counts, positions
from banditops.models.encoding import label

SUM_TOLERANCE = 1e-6


class FixedPolicies:
    def __init__(self, counts: Counts) -> None:
        self._counts, self._table = counts, ContextTable(counts)

    def rule(self, text: str) -> Policy:
        counts = self._counts
        arm, index = self._table.positions(text, counts.arms), self._table.distinct[1]
        if (arm < 0).any():
            require_logged(counts, self._table.answers(text))
            missing = counts["n"][arm[index] < 0].sum()
            raise CandidateError(
                f"the rule gives no arm for {missing:,.0f} requests. Does it lack an `else`?"
            )
        return Policy(lambda _, cells: arm[index[cells]], rule=text)

    def shares(self, shares: Mapping[str, float]) -> Policy:
        chances = as_probabilities(self._counts, pd.DataFrame([dict(shares)]))
        return Policy(lambda _, cells: np.broadcast_to(chances, (len(cells), chances.shape[1])))

    def function(self, function: Function) -> Policy:
        contexts, index = self._table.distinct
        # Candidates are written for plain text, whatever type the events had.
        contexts = contexts.astype(dict.fromkeys(contexts.select_dtypes("category"), object))
        if contexts["slot"].isna().all():
            contexts = contexts.drop(columns="slot")

        def decide(_: Past, cells: Integers) -> Floats:
            found_at, found = pd.factorize(index[cells])
            try:
                table = function(contexts.iloc[found].reset_index(drop=True))
            except CandidateError:
                raise
            except (Exception, SystemExit) as error:  # the user's code: its failure is this candidate's alone
                raise CandidateError(f"the function raised {error!r}") from error
            if not isinstance(table, pd.DataFrame) or len(table) != len(found):
                raise CandidateError(
                    "the function must return a DataFrame, one row a context and one column an arm"
                )
            labels = table.index
            if pd.api.types.is_integer_dtype(labels) and labels.sort_values().equals(
                pd.RangeIndex(len(found))
            ):
                table = table.sort_index()  # a groupby or a sort moves rows but keeps their labels
            return as_probabilities(self._counts, table)[found_at]

        return Policy(decide)

    def table(self, choices: Choices) -> Policy:
        """Scored on the days that it covers. A gap within a day could depend on the outcome."""
        counts, columns = self._counts, list(choices.columns.values())
        if columns[0] not in counts.cells:
            raise CandidateError("its table changed during the run, and the next run will read it")
        covered = counts.cells[columns].notna().any(axis=1).to_numpy()
        scope = np.isin(counts.day, counts.day[covered])
        if not covered.any() or not covered[scope].all():
            day = counts.cells["day"][~covered & (scope | ~covered.any())].max()
            missing = counts["n"][~covered & (scope | ~covered.any())].sum()
            where = "" if pd.isna(day) else f", the last on {day:%Y-%m-%d}"
            raise CandidateError(
                f"its table has no choice for {missing:,.0f} requests{where}. It must cover whole days, "
                f"matched by {listing(choices.keys)}"
            )
        if choices.arms is None:
            require_logged(counts, list(counts.cells[columns[0]].dropna().unique()))
            arm = positions(counts.cells[columns[0]], counts.arms)
            return Policy(lambda _, cells: arm[cells], scope.take)
        table = counts.cells[columns].set_axis(choices.arms, axis=1).fillna(0.0)
        return Policy(lambda _, cells: as_probabilities(counts, table.iloc[cells]), scope.take)


def as_probabilities(counts: Counts, table: pd.DataFrame) -> Floats:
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
    require_logged(counts, list(used.values()))
    chances = np.zeros((len(table), len(counts.arms)))
    for at, arm in used.items():
        chances[:, counts.arms.index(arm)] += values[:, at] / totals
    return chances


def require_logged(counts: Counts, arms: Sequence[str]) -> None:
    if unknown := sorted(set(arms) - set(counts.arms)):
        raise CandidateError(f"it picks {listing(unknown)}, but the logged arms are {listing(counts.arms)}")
