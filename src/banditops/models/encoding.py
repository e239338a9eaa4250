"""Gives every feature a few levels, so that models see small integers and contexts repeat.

A server that only calls `choose` must not have to load pandas.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from banditops.arrays import Floats, Integers
from banditops.errors import LogError

if TYPE_CHECKING:
    import pandas as pd

    from banditops.logs.columns import Kind

BINS = 8
LEVEL_LIMITS = (48, 24, 12, 6, 3, 2)
MOST_COLUMNS = 320
CHUNK_ROWS = 20_000


def is_missing(value: Any) -> bool:
    """None, NaN, or one of pandas' own."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def label(value: Any) -> str | None:
    """A value as the text that it has in `events`."""
    if isinstance(value, str):
        return value.strip() or None
    if is_missing(value):
        return None
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value).removesuffix(".0")


@dataclass(frozen=True)
class Feature:
    """A number cut at `edges`, or a category with `levels`. The last code is for missing values."""

    name: str
    edges: Sequence[float] | None = None
    levels: Sequence[str] = ()

    @cached_property
    def size(self) -> int:
        # Categories have one more code, which rare and unseen values share.
        return len(self.levels if self.edges is None else self.edges) + 2

    @cached_property
    def _level_codes(self) -> dict[str | None, int]:
        codes: dict[str | None, int] = {level: code for code, level in enumerate(self.levels)}
        # A server passes 17.0 or True, which its log has written out as text.
        written = {
            label({"True": True, "False": False}.get(level, level.removesuffix(".0"))): code
            for code, level in enumerate(self.levels)
        }
        return {**written, None: self.size - 1, **codes}

    def widened(self) -> Feature:
        """0.7 in single precision is a little under 0.7, and a request may bring either."""
        if self.edges is None:
            return self
        with np.errstate(over="ignore"):
            singles = np.array(self.edges, dtype=np.float32)
        pairs = zip(self.edges, singles, strict=True)
        return Feature(
            self.name,
            [max(edge, float(str(single))) if edge == float(single) else edge for edge, single in pairs],
        )

    def code(self, value: Any) -> int:
        if self.edges is None:
            return self._level_codes.get(label(value), self.size - 2)
        number = math.nan if is_missing(value) else float(_numbers(self.name, value))
        return self.size - 1 if math.isnan(number) else bisect_left(self.edges, number)

    def codes(self, values: pd.Series) -> Integers:
        if self.edges is None:
            found_at, found = values.factorize()
            return np.array([*map(self.code, found), self.size - 1])[found_at]
        return self._bins(_numbers(self.name, values))

    def _bins(self, values: Floats) -> Integers:
        # With so few edges, counting is several times faster than a binary search.
        below = sum((values > edge for edge in self.edges or ()), np.zeros(values.shape, dtype=np.uint8))
        return np.where(np.isnan(values), self.size - 1, below)


@dataclass(frozen=True)
class Contexts:
    """The distinct rows of codes, and which of them each input row has."""

    codes: Integers
    index: Integers

    def chunks(self, rows: Integers | None = None) -> Iterator[tuple[Integers, Integers, Integers]]:
        """Input rows in chunks of bounded size, each with its distinct codes and which of them a row has."""
        rows = np.arange(len(self.index)) if rows is None else rows
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = rows[start : start + CHUNK_ROWS]
            yield chunk, *self.distinct(chunk)

    def column(self, at: int) -> Integers:
        """Each input row's code for one feature."""
        return self.codes[:, at][self.index]

    def distinct(self, rows: Integers) -> tuple[Integers, Integers]:
        found_at, found = _factorize(self.index[rows])
        return self.codes[found], found_at


@dataclass(frozen=True, eq=False)
class Encoder:
    features: Sequence[Feature]

    @classmethod
    def fit(
        cls, frame: pd.DataFrame, kinds: Mapping[str, Kind], weights: Floats, most: int = MOST_COLUMNS
    ) -> Encoder:
        """Looks at no reward. Features that do not vary are left out."""
        for limit in LEVEL_LIMITS:
            fitted = (_fit_feature(name, kind, frame[name], weights, limit) for name, kind in kinds.items())
            encoder = cls([each for each in fitted if each.edges or np.ptp(each.codes(frame[each.name])) > 0])
            if encoder.width <= most:
                break
        return encoder

    @cached_property
    def owner(self) -> Integers:
        """For each column of the design, 0 for the intercept or its feature's position from 1."""
        sizes = [1, *(feature.size for feature in self.features)]
        return np.repeat(np.arange(len(sizes)), sizes)

    @property
    def width(self) -> int:
        return len(self.owner)

    def encode(self, frame: pd.DataFrame) -> Contexts:
        codes = np.empty((len(frame), len(self.features)), dtype=np.uint8, order="F")
        for position, feature in enumerate(self.features):
            codes[:, position] = feature.codes(frame[feature.name])
        sizes = (feature.size for feature in self.features)
        example, index = distinct_rows(len(frame), zip(codes.T, sizes, strict=True))
        return Contexts(codes[example], index)

    def design(self, codes: Integers) -> Floats:
        """One column for the intercept and one for each level."""
        design = np.zeros((len(codes), self.width))
        design[:, 0] = 1
        np.put_along_axis(design, self.columns(codes), 1, axis=1)
        return design

    def columns(self, codes: Integers) -> Integers:
        """The column of the design that each code sets."""
        return codes + (np.flatnonzero(np.diff(self.owner)) + 1)

    def tree_blocks(self, codes: Integers) -> list[Floats]:
        """Each feature's columns for a tree: a number keeps its order, a category has one for each level."""
        return [
            np.eye(feature.size)[codes[:, at]] if feature.edges is None else codes[:, [at]].astype(float)
            for at, feature in enumerate(self.features)
        ]


def distinct_rows(rows: int, columns: Iterable[tuple[Integers, int]]) -> tuple[Integers, Integers]:
    """For columns of codes, each with its size: one row of each distinct kind, and every row's kind."""
    key, span = np.zeros(rows, dtype=np.int64), 1
    for codes, size in columns:
        if span * size > 2**62:
            key, span = _factorize(key)[0], rows
        key, span = key * size + codes, span * size
    index, keys = _factorize(key)
    example = np.empty(len(keys), dtype=np.intp)
    example[index] = np.arange(rows)
    return example, index


def bin_edges(values: Floats, weights: Floats, bins: int = BINS) -> list[float]:
    """The values that end a bin: all if they are few, else those nearest to the quantiles."""
    found_at, distinct = _factorize(values, sort=True)
    below = np.cumsum(np.bincount(found_at, weights))[:-1]
    total = weights.sum()
    cuts = np.arange(len(below))
    if len(distinct) > bins:
        quantiles = total * np.arange(1, bins) / bins
        cuts = np.unique(np.rint(np.interp(quantiles, below, cuts)).astype(int))
    cuts = cuts[np.minimum(below[cuts], total - below[cuts]) >= _fewest_rows(total)]
    return [float(edge) for edge in distinct[cuts]]


def _factorize(keys: Any, sort: bool = False) -> tuple[Integers, Any]:
    import pandas as pd  # several times faster than numpy's `unique`

    return pd.factorize(keys, sort=sort)


def _fewest_rows(total: float) -> float:
    """Rows that earn a level a code of its own."""
    return min(50.0, total / 100)


def _numbers(name: str, values: Any) -> Floats:
    try:
        if hasattr(values, "to_numpy"):
            values = values.to_numpy(dtype=float, na_value=np.nan)
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise LogError(f"Feature {name!r} must be a number or a boolean: {error}.") from None


def _fit_feature(name: str, kind: Kind, values: pd.Series, weights: Floats, limit: int) -> Feature:
    if kind == "category":
        found_at, found = values.factorize(sort=True)
        rows = np.bincount(found_at + 1, weights, minlength=len(found) + 1)[1:]
        common = np.argsort(-rows, kind="stable")[:limit]
        return Feature(name, levels=[found[at] for at in common if rows[at] >= _fewest_rows(weights.sum())])
    return cut_number(name, values, weights, min(BINS, limit))


def cut_number(name: str, values: pd.Series, weights: Floats, bins: int) -> Feature:
    numbers = _numbers(name, values)
    known = ~np.isnan(numbers)
    return Feature(name, edges=bin_edges(numbers[known], weights[known], bins))
