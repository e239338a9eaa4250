"""Counts: events that share day, fold, context and arm, collapsed to sums."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from banditops.arrays import Floats, Integers, Mask
from banditops.errors import LogError, suggestion
from banditops.logs.columns import Kind, require_few_arms
from banditops.logs.contexts import ContextTable
from banditops.models.encoding import MOST_COLUMNS, Contexts, Encoder

SUMS = ("n", "r", "rr", "w", "wr", "wrr", "ww", "wwr", "wwrr")


@dataclass(frozen=True, eq=False)
class Counts:
    """`cells` has the columns that `count_events.sql` describes. Counts of different days concatenate.

    A shard or a sample of a larger log has `larger`, that log's sums by day, slot and arm. Its arms, days
    and rewards are then those of the whole log.
    """

    cells: pd.DataFrame
    features: Mapping[str, Kind]
    larger: "Counts | None" = None
    _sums: dict[str, Floats] = field(default_factory=dict, init=False, repr=False)
    _encoders: dict[object, Encoder] = field(default_factory=dict, init=False, repr=False)
    _codes: dict[Encoder, Contexts] = field(default_factory=dict, init=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """What is cached does not travel to another process."""
        return Counts, (self.cells, self.features, self.larger)

    @property
    def whole(self) -> "Counts":
        """For totals that must be exact."""
        return self.larger or self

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
    def table(self) -> ContextTable:
        return ContextTable(self.unbinned, self.features)

    @cached_property
    def slots(self) -> list[str]:
        """In order, as numbers if they are."""
        slots = sorted(self.whole.cells["slot"].dropna().unique())
        numbers = pd.to_numeric(pd.Series(slots, dtype=object), errors="coerce")
        return [slots[at] for at in np.argsort(numbers.to_numpy(float), kind="stable")]

    @cached_property
    def slot(self) -> Integers:
        """Each cell's position in `slots`."""
        return np.maximum(positions(self.cells["slot"], self.slots), 0)

    @property
    def has_slots(self) -> bool:
        return len(self.slots) > 1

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
        arms = sorted(self.whole.cells["arm"].unique())
        require_few_arms(len(arms), "The log")
        return arms

    @cached_property
    def arm(self) -> Integers:
        """Each cell's position in `arms`."""
        return positions(self.cells["arm"], self.arms)

    @cached_property
    def dates(self) -> pd.Index:
        """In order. A log without times has one, which is missing."""
        return pd.Index(self.whole.cells["day"].unique()).sort_values()

    @cached_property
    def day(self) -> Integers:
        """Each cell's position in `dates`."""
        return self.dates.get_indexer(self.cells["day"])

    @property
    def days(self) -> int:
        return len(self.dates)

    @property
    def on_last_day(self) -> Mask:
        return self.day == self.days - 1

    @cached_property
    def half(self) -> Integers:
        """0 or 1 for each cell, at random."""
        return self.cells["fold"].to_numpy() % 2

    @cached_property
    def stands_for(self) -> Floats:
        """In a sample, the cells that each was drawn for. Its sums are multiplied by this already."""
        return self["stands_for"] if "stands_for" in self.cells else np.broadcast_to(1.0, len(self.cells))

    @cached_property
    def are_clicks(self) -> bool:
        """Within this range, only 0 and 1 equal their squares."""
        return self.reward_range == (0, 1) and bool(self.whole["rr"].sum() == self.whole["r"].sum())

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        """The rewards thought possible: those seen, stretched towards 0 by as much again."""
        lowest, highest = self.whole.cells["min_r"].min(), self.whole.cells["max_r"].max()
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

    def codes(self, encoder: Encoder) -> Contexts:
        if encoder not in self._codes:
            self._codes[encoder] = encoder.encode(self.contexts)
        return self._codes[encoder]

    def encoded(self, features: Sequence[str], most: int = MOST_COLUMNS) -> tuple[Encoder, Contexts]:
        """For a bandit that knows only these features."""
        if (key := (tuple(features), most)) not in self._encoders:
            encoder = Encoder.fit(self.contexts, self.kinds(features), self["n"], most)
            self._encoders[key] = Encoder([feature.widened() for feature in encoder.features])
        return self._encoders[key], self.codes(self._encoders[key])

    @property
    def context_kinds(self) -> dict[str, Kind]:
        return {**self.features, "slot": "category"}


def positions(values: pd.Series, known: Sequence[str]) -> Integers:
    """Where each value stands in `known`, or -1."""
    codes, found = pd.factorize(values)
    return np.append(pd.Index(known).get_indexer(found), -1)[codes]


def concatenate(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Of cells. pandas alone would turn categories that differ into strings."""
    levels: dict[str, set[str]] = {}
    for frame in frames:
        for name, column in frame.select_dtypes("category").items():
            levels.setdefault(name, set()).update(column.cat.categories)
    types = {name: pd.CategoricalDtype(sorted(values)) for name, values in levels.items()}
    return pd.concat([frame.astype(types) for frame in frames], ignore_index=True)
