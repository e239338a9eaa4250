"""Counts: events that share day, fold, context and arm, collapsed to sums."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from banditops.arrays import Floats, Integers, Mask
from banditops.database import Connection, render
from banditops.errors import LogError, suggestion
from banditops.logs.bins import Bins, choose_bins, sample_events
from banditops.logs.choices import Choices
from banditops.logs.columns import Kind, require_few_arms
from banditops.logs.rules import Rule
from banditops.models.encoding import BINS, MOST_COLUMNS, Contexts, Encoder

# A forest samples whole cells, so a log with few contexts is spread over more folds.
FEWEST_CELLS = 256
MOST_FOLDS = 64


@dataclass(frozen=True)
class Detail:
    """What candidates tell apart within a bin, and so must not collapse."""

    rules: tuple[Rule, ...] = ()  # those that read numbers
    every_number: bool = False
    for_fitting: bool = False  # keeps every number apart under the key `numbers`, which can be dropped again
    tables: tuple[Choices, ...] = ()


NO_DETAIL = Detail()


@dataclass(frozen=True, eq=False)
class Counts:
    """`cells` has the columns that `count_events.sql` describes. Counts of different days concatenate."""

    cells: pd.DataFrame
    features: Mapping[str, Kind]
    _sums: dict[str, Floats] = field(default_factory=dict, init=False, repr=False)
    _encodings: dict[object, tuple[Encoder, Contexts]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def contexts(self) -> pd.DataFrame:
        """Each cell's features under their own names, and its slot."""
        columns = {name: self.cells[f"feature_{index}"] for index, name in enumerate(self.features)}
        return pd.DataFrame({**columns, "slot": self.cells["slot"]}, copy=False)

    @cached_property
    def unbinned(self) -> pd.DataFrame:
        """The contexts with one event's exact numbers, where a candidate or a fit asked for those."""
        exact = {name: self.cells.get(f"exact_{index}") for index, name in enumerate(self.features)}
        columns = {
            name: self.contexts[name] if exact.get(name) is None else exact[name] for name in self.contexts
        }
        return pd.DataFrame(columns, copy=False)

    @cached_property
    def has_slots(self) -> bool:
        return bool(self.cells["slot"].nunique() > 1)

    @cached_property
    def slot_ranks(self) -> tuple[list[str], Integers]:
        """The slots in order, as numbers if they are, and each cell's place in that order."""
        slots = sorted(self.cells["slot"].dropna().unique())
        numbers = pd.to_numeric(pd.Series(slots, dtype=object), errors="coerce")
        ordered = [slots[at] for at in np.argsort(numbers.to_numpy(float), kind="stable")]
        return ordered, np.maximum(positions(self.cells["slot"], ordered), 0)

    @cached_property
    def eligibility(self) -> tuple[Mask, Integers]:
        """The distinct sets of eligible arms, one row a set and one column an arm, and each cell's set."""
        index, lists = pd.factorize(self.cells["eligible"])
        named = [set(self.arms), *(set(text.split("\x1f")) for text in lists)]
        return np.array([[arm in names for arm in self.arms] for names in named]), index + 1

    def eligible(self, cells: Integers) -> Mask | None:
        """One row a cell and one column an arm, unless every request could get every arm."""
        sets, index = self.eligibility
        return None if sets.all() else sets[index[cells]]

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
    def days(self) -> int:
        return int(self.day.max()) + 1

    @cached_property
    def half(self) -> Integers:
        """0 or 1 for each cell, at random."""
        return self.cells["fold"].to_numpy() % 2

    @cached_property
    def are_clicks(self) -> bool:
        """Within this range, only 0 and 1 equal their squares."""
        return self.reward_range == (0, 1) and self["rr"].sum() == self["r"].sum()

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        """The rewards thought possible: those seen, stretched towards 0 by as much again."""
        lowest, highest = self.cells["min_r"].min(), self.cells["max_r"].max()
        reach = highest - lowest or math.inf
        low, high = min(lowest, max(0.0, lowest - reach)), max(highest, min(0.0, highest + reach))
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

    def encoded(self, features: Sequence[str], most: int = MOST_COLUMNS) -> tuple[Encoder, Contexts]:
        if (key := (tuple(features), most)) not in self._encodings:
            encoder = Encoder.fit(self.contexts, self.kinds(features), self["n"], most)
            encoder = Encoder([feature.widened() for feature in encoder.features])
            self._encodings[key] = encoder, encoder.encode(self.contexts)
        return self._encodings[key]

    @property
    def context_kinds(self) -> dict[str, Kind]:
        return {**self.features, "slot": "category"}


def positions(values: pd.Series, known: Sequence[str]) -> Integers:
    """Where each value stands in `known`, or -1."""
    codes, found = pd.factorize(values)
    return np.append(pd.Index(known).get_indexer(found), -1)[codes]


def count_events(
    connection: Connection, features: Mapping[str, Kind], detail: Detail = NO_DETAIL, bins: Bins | None = None
) -> Counts:
    """Reduces the table or view `events`. Candidates and logged weights see the exact values."""
    sample, key = sample_events(connection, features)
    bins = bins or choose_bins(sample, features, {})
    contexts = math.prod(max(1, min(BINS, sample[name].nunique())) for name in features)
    folds = min(MOST_FOLDS, 2 * math.ceil(FEWEST_CELLS / 2 / contexts))
    for index, table in enumerate(detail.tables):
        connection.register(f"choices_{index}", table.rows)
    read = {name for rule in detail.rules for name in rule.reads}
    query = render(
        "count_events",
        features=features,
        bins=bins,
        key=key,
        detail=detail,
        exact=[name for name in bins if detail.every_number or detail.for_fitting or name in read],
        eligible="eligible_arms" in connection.table("events").columns,
    )
    counts = Counts(connection.execute(query, {"folds": folds}).df(), features)
    counts.cells["shared_luck"] = 0.0
    if counts.has_slots and key in ("request_id", "time"):
        by_day = connection.execute(render("shared_luck", request=key)).df()
        counts.cells["shared_luck"] = by_day["shared_luck"].to_numpy()[counts.day]
    return counts
