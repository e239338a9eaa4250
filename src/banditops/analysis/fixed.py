"""Policies that learn nothing from the log: rules, arm shares, functions and tables of choices."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from banditops.analysis.candidates import Function
from banditops.analysis.policies import Decide, Policy
from banditops.arrays import Floats, Integers, Mask
from banditops.errors import CandidateError, listing
from banditops.logs.choices import Choices
from banditops.logs.counts import Counts, positions
from banditops.models.encoding import label

SUM_TOLERANCE = 1e-6


def rule_policy(text: str) -> Policy:
    def on(counts: Counts) -> Decide:
        arm = counts.table.positions(text, counts.arms)
        if (arm < 0).any():
            require_logged(counts, counts.table.answers(text))
            missing = f"{'at least ' * bool(counts.larger)}{counts['n'][arm < 0].sum():,.0f}"
            raise CandidateError(f"the rule gives no arm for {missing} requests. Does it lack an `else`?")
        return lambda _, cells: arm[cells]

    return Policy(on, rule=text)


def shares_policy(shares: Mapping[str, float]) -> Policy:
    def on(counts: Counts) -> Decide:
        chances = as_probabilities(counts, pd.DataFrame([dict(shares)]))
        return lambda _, cells: np.broadcast_to(chances, (len(cells), chances.shape[1]))

    return Policy(on)


def function_policy(function: Function) -> Policy:
    def on(counts: Counts) -> Decide:
        contexts, index = counts.table.distinct
        if not counts.slots:
            contexts = contexts.drop(columns="slot")
        # Candidates are written for plain text, whatever type the events had.
        plain = dict.fromkeys(contexts.select_dtypes("category"), object)

        def decide(_: int, cells: Integers) -> Floats:
            found_at, found = pd.factorize(index[cells])
            table = _call(function, contexts.iloc[found].reset_index(drop=True).astype(plain))
            return as_probabilities(counts, table)[found_at]

        return decide

    return Policy(on)


def _call(function: Function, contexts: pd.DataFrame) -> pd.DataFrame:
    rows = pd.RangeIndex(len(contexts))
    try:
        table = function(contexts)
    except CandidateError:
        raise
    except (Exception, SystemExit) as error:  # the user's code: its failure is this candidate's alone
        raise CandidateError(f"the function raised {error!r}") from error
    if not isinstance(table, pd.DataFrame) or len(table) != len(rows):
        raise CandidateError("the function must return a DataFrame, one row a context and one column an arm")
    if pd.api.types.is_integer_dtype(table.index) and table.index.sort_values().equals(rows):
        return table.sort_index()  # a groupby or a sort moves rows but keeps their labels
    return table


def table_policy(choices: Choices, known: Counts) -> Policy:
    """Scored on the days that it covers among those `known`. A gap in a day could depend on the outcome."""
    columns, arms, keys = list(choices.columns.values()), choices.arms, choices.keys
    if columns[0] not in known.cells:
        raise CandidateError("its table changed during the run, and the next run will read it")

    def covered(counts: Counts) -> Mask:
        return counts.cells[columns].notna().any(axis=1).to_numpy()

    days = np.unique(known.day[covered(known)]) if covered(known).any() else np.arange(known.days)

    def scope(counts: Counts) -> Mask:
        return np.isin(counts.day, days)

    def on(counts: Counts) -> Decide:
        if (gaps := scope(counts) & ~covered(counts)).any():
            day = counts.cells["day"][gaps].max()
            where = "" if pd.isna(day) else f", the last on {day:%Y-%m-%d}"
            raise CandidateError(
                f"its table has no choice for {'at least ' * bool(counts.larger)}"
                f"{counts['n'][gaps].sum():,.0f} requests{where}. It must cover whole days, "
                f"matched by {listing(keys)}"
            )
        if arms is None:
            require_logged(counts, list(counts.cells[columns[0]].dropna().unique()))
            arm = positions(counts.cells[columns[0]], counts.arms)
            return lambda _, cells: arm[cells]
        table = counts.cells[columns].set_axis(arms, axis=1).fillna(0.0)
        return lambda _, cells: as_probabilities(counts, table.iloc[cells])

    return Policy(on, scope)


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
