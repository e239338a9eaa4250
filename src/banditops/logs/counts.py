"""Counts: events that share day, fold, context and arm, collapsed to sums."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from banditops.arrays import Floats, Integers
from banditops.database import Connection, render
from banditops.errors import LogError, NoDataError, suggestion
from banditops.logs.columns import Kind, require_few_arms
from banditops.models.encoding import BINS, bin_edges

SAMPLE_ROWS = 50_000
# A forest samples whole cells, so a log with few contexts is spread over more folds.
FEWEST_CELLS = 256
MOST_FOLDS = 64


@dataclass(frozen=True, eq=False)
class Counts:
    """`cells` has the columns that `count_events.sql` describes. Counts of different days concatenate."""

    cells: pd.DataFrame
    features: Mapping[str, Kind]
    rules: Sequence[str] = ()
    _sums: dict[str, Floats] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def contexts(self) -> pd.DataFrame:
        """Each cell's features under their own names, and its slot."""
        columns = {name: self.cells[f"feature_{index}"] for index, name in enumerate(self.features)}
        return pd.DataFrame({**columns, "slot": self.cells["slot"]}, copy=False)

    @cached_property
    def arms(self) -> list[str]:
        arms = sorted(self.cells["arm"].unique())
        require_few_arms(len(arms), "The log")
        return arms

    @cached_property
    def arm(self) -> Integers:
        """Each cell's position in `arms`."""
        return positions(self.cells["arm"], self.arms)

    @cached_property
    def day(self) -> Integers:
        """Each cell's day, numbered in order from 0."""
        return pd.factorize(self.cells["day"], sort=True, use_na_sentinel=False)[0]

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        """The rewards thought possible: from 0 or the lowest seen, to the highest seen."""
        low, high = min(0.0, self.cells["min_r"].min()), max(0.0, self.cells["max_r"].max())
        return float(low), float(high if high > low else 1.0)

    def __getitem__(self, column: str) -> Floats:
        if column not in self._sums:
            self._sums[column] = self.cells[column].to_numpy(dtype=float)
        return self._sums[column]

    def kinds(self, features: Sequence[str]) -> dict[str, Kind]:
        for name in features:
            if name not in self.features:
                raise LogError(f"The logs lack feature {name!r}. {suggestion(name, self.features)}")
        return {name: self.features[name] for name in features}

    @property
    def context_kinds(self) -> dict[str, Kind]:
        return {**self.features, "slot": "category"}

    def pooled(self, features: Sequence[str], earlier: "Counts | None") -> "Counts":
        """The reward sums by arm and these features alone, added to an earlier pool."""
        kinds = self.kinds(features)
        if earlier is not None and earlier.features != kinds:
            raise LogError(f"The features are now {kinds}, but were {dict(earlier.features)} before.")
        keys = {f"feature_{index}": self.contexts[name] for index, name in enumerate(features)}
        totals = {"n": "sum", "r": "sum", "rr": "sum", "min_r": "min", "max_r": "max"}
        cells = pd.concat([self.cells[["arm", *totals]].assign(**keys), earlier and earlier.cells])
        pool = cells.groupby(["arm", *keys], dropna=False, as_index=False).agg(totals)
        return Counts(pool.assign(slot=None), kinds)


def positions(values: pd.Series, known: Sequence[str]) -> Integers:
    """Where each value stands in `known`, or -1."""
    codes, found = pd.factorize(values)
    return np.append(pd.Index(known).get_indexer(found), -1)[codes]


def count_events(
    connection: Connection,
    features: Mapping[str, Kind],
    rules: Sequence[str] = (),
    *,
    bin_numbers: bool = True,
) -> Counts:
    """Reduces the table or view `events`. Rules and logged weights see the exact values."""
    [(rows, ids, times)] = connection.execute(render("event_keys")).fetchall()
    if rows == 0:
        raise NoDataError("The log has no rows.")
    # Folds must not depend on the outcome, and should keep the slots of one request together.
    key = "request_id" if ids == rows else "time" if times >= min(rows / 2, 1000) else "row_number() over ()"
    sample = connection.execute(
        render("sample_features", features=features, key=key), {"every": math.ceil(rows / SAMPLE_ROWS)}
    ).df()
    numbers = [name for name, kind in features.items() if kind == "number" and bin_numbers]
    bins = {name: _bins(sample[name].dropna().to_numpy(float)) for name in numbers}
    contexts = math.prod(max(1, min(BINS, sample[name].nunique())) for name in features)
    folds = min(MOST_FOLDS, 2 * math.ceil(FEWEST_CELLS / 2 / contexts))
    query = render("count_events", features=features, bins=bins, rules=rules, key=key)
    cells = connection.execute(query, {"folds": folds}).df()
    # Candidates are written for plain text, whatever type the events had.
    return Counts(cells.astype(dict.fromkeys(cells.select_dtypes("category"), object)), features, rules)


def _bins(values: Floats) -> list[tuple[float, float]]:
    """Each bin's upper edge, and the median that stands for its values."""
    if len(values) == 0:
        return [(math.inf, 0.0)]
    edges = bin_edges(values, np.ones(len(values)))
    which = np.searchsorted(edges, values)
    return [(edge, float(np.median(values[which == index]))) for index, edge in enumerate([*edges, math.inf])]
