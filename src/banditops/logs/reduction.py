"""Reduces the table or view `events` to counts. Candidates and logged weights see the exact values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import pandas as pd

from banditops.database import Connection, borrow, render
from banditops.errors import NoDataError
from banditops.logs.bins import Bins, choose_bins
from banditops.logs.choices import Choices
from banditops.logs.columns import Kind
from banditops.logs.counts import SUMS, Counts, concatenate
from banditops.logs.rules import Rule
from banditops.models.encoding import BINS

SAMPLE_ROWS = 50_000
BY_ORDER = "row_number() over ()"
# A forest samples whole cells, so a log with few contexts is spread over more folds.
FEWEST_CELLS = 256
MOST_FOLDS = 64
MOST_HELD_CELLS = 1_200_000  # more are dealt into shards, and never in memory together


@dataclass(frozen=True)
class Detail:
    """What candidates tell apart within a bin, and so must not collapse."""

    rules: tuple[Rule, ...] = ()  # those that read numbers
    every_number: bool = False
    for_fitting: bool = False  # keeps every number apart under the key `numbers`, which can be dropped again
    tables: tuple[Choices, ...] = ()


NO_DETAIL = Detail()


@dataclass(frozen=True)
class Recipe:
    """What a look at all the events settles, so that any part of them can be counted alone."""

    features: Mapping[str, Kind]
    bins: Bins
    key: str  # SQL that decides an event's fold
    folds: int
    rows: int
    has_eligible: bool
    shared_luck: Mapping[date | None, float]  # by day, where requests have slots
    detail: Detail = NO_DETAIL

    def at(self, detail: Detail) -> "Recipe":
        return replace(self, detail=detail)

    @property
    def keeps_every_number(self) -> bool:
        return self.detail.every_number or self.detail.for_fitting

    @property
    def exact(self) -> list[str]:
        """The numbers of which each cell keeps one event's."""
        read = {name for rule in self.detail.rules for name in rule.reads}
        return [name for name in self.bins if self.keeps_every_number or name in read]


class TooManyCells(Exception):
    """They must be counted in shards."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.recipe = recipe


class Glimpse(NamedTuple):
    sample: pd.DataFrame
    key: str
    rows: int
    shares_luck: bool  # whether the key is a request's, and requests have slots


def glimpse_events(connection: Connection, features: Mapping[str, Kind], in_order: bool = False) -> Glimpse:
    """Events are `in_order` if their order is the same on every run."""
    [(rows, ids, times, has_slots)] = connection.execute(render("event_keys")).fetchall()
    if rows == 0:
        raise NoDataError("The log has no rows.")
    # Folds must not follow the outcome, and should keep the slots of one request together.
    request = "request_id" if ids == rows else "time" if times >= min(rows / 2, 1000) else None
    key = request or (BY_ORDER if in_order else render("row_key", features=features))
    every = math.ceil(rows / SAMPLE_ROWS)
    # Where many events share each time, a sample of times could be empty.
    query = render(
        "sample_features", features=features, key=key, is_coarse=key == "time" and times < 1000 * every
    )
    sample = connection.execute(query, {"every": every}).df()
    return Glimpse(sample, key, rows, has_slots and request is not None)


def plan_counts(
    connection: Connection, features: Mapping[str, Kind], earlier: Bins, in_order: bool = False
) -> Recipe:
    """The `earlier` bins stay where they fit."""
    sample, key, rows, shares_luck = glimpse_events(connection, features, in_order)
    contexts = math.prod(max(1, min(BINS, sample[name].nunique())) for name in features)
    folds = min(MOST_FOLDS, 2 * math.ceil(FEWEST_CELLS / 2 / contexts))
    luck = connection.execute(render("shared_luck", request=key)).fetchall() if shares_luck else []
    bins, has_eligible = (
        choose_bins(sample, features, earlier),
        "eligible_arms" in connection.table("events").columns,
    )
    return Recipe(features, bins, key, folds, rows, has_eligible, dict(luck))


def estimate_cells(connection: Connection, recipe: Recipe) -> tuple[int, int]:
    """In all, and on the largest day."""
    return connection.execute(render("estimate_cells", recipe=recipe)).fetchall()[0]


def require_few_cells(connection: Connection, recipe: Recipe) -> None:
    if recipe.rows > MOST_HELD_CELLS and estimate_cells(connection, recipe)[0] > MOST_HELD_CELLS:
        # Dealing events into shards loses their order.
        key = render("row_key", features=recipe.features) if recipe.key == BY_ORDER else recipe.key
        raise TooManyCells(replace(recipe, key=key))


def count_events(connection: Connection, recipe: Recipe) -> Counts:
    for index, table in enumerate(recipe.detail.tables):
        connection.register(f"choices_{index}", table.rows)
    connection.execute(render("count_events", recipe=recipe))
    cells = fetch_cells(connection)
    connection.execute("drop table cells")
    return Counts(cells, recipe.features)


def add_up(one: Counts, other: Counts) -> Counts:
    cells = concatenate([one.cells, other.cells])
    exact = [name for name in cells if name.startswith("exact_")]
    with borrow() as connection:
        connection.register("counted", cells)
        connection.execute(render("merge_cells", columns=list(cells), sums=SUMS, exact=exact))
        return Counts(fetch_cells(connection), one.features)


def fetch_cells(connection: Connection) -> pd.DataFrame:
    """The table or view `cells`."""
    cells = connection.table("cells")
    texts = [name for name, kind in zip(cells.columns, cells.types, strict=True) if str(kind) == "VARCHAR"]
    return connection.execute(render("as_categories", texts=texts)).df()
