"""Logs held in a DataFrame."""

from collections.abc import Sequence
from functools import cached_property

import duckdb
import pandas as pd
from pydantic import ValidationError

from banditops.database import connect
from banditops.errors import NoDataError, SettingsError
from banditops.logs.bins import Bins
from banditops.logs.columns import Columns, Kind, locate
from banditops.logs.counts import Counts
from banditops.logs.parsing import consume_events
from banditops.logs.reduction import NO_DETAIL, Detail, Recipe, count_events, plan_counts, require_few_cells
from banditops.logs.scanning import open_columns, scannable
from banditops.models.encoding import label

WHERE = "the frame"


class Logs:
    """One row an impression. The arguments name columns of `frame`, which is checked and copied.

    A feature's dtype decides its kind: numbers are binned, anything else is a category. Times without an
    offset are read in `timezone`, which also decides where a day ends.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        *,
        arm: str,
        reward: str,
        time: str | None = None,
        propensity: str | None = None,
        slot: str | None = None,
        id: str | None = None,
        eligible: str | None = None,
        features: Sequence[str] = (),
        timezone: str = "UTC",
        time_format: str | None = None,
    ) -> None:
        if isinstance(features, str):
            features = [features]
        header = [str(title) for title in frame.columns]
        roles = {"time": time, "id": id, "slot": slot, "propensity": propensity, "eligible": eligible}
        names = [name for name in (arm, reward, *roles.values(), *features) if name is not None]
        given = {name: frame.iloc[:, locate(name, header, WHERE)] for name in names}
        used = {name: scannable(column) for name, column in given.items()}
        if frame.empty:
            raise NoDataError("The frame has no rows.")
        self.features: dict[str, Kind] = {name: _kind(used[name]) for name in features}
        try:
            self.columns = Columns.model_validate(
                roles | {"arm": arm, "reward": reward, "features": self.features, "time_format": time_format}
            )
            self.connection = connect(timezone)
        except ValidationError as error:
            raise SettingsError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
        except duckdb.Error:
            raise SettingsError(f"{timezone!r} is not a time zone such as 'Asia/Tokyo'.") from None
        table = open_columns(self.connection, used, frame.index, WHERE)
        consume_events(
            self.connection,
            table,
            self.columns,
            lambda _: self.connection.execute("create table events as from parsed"),
        )
        self.connection.unregister("raw")
        self._plain_counts: Counts | None = None
        self._originals = {
            name: {label(value): value for value in given[name].dropna().unique()}
            for name, kind in self.features.items()
            if kind == "category" and not pd.api.types.is_string_dtype(given[name])
        }

    def as_given(self, contexts: pd.DataFrame) -> pd.DataFrame:
        """Categories are held as text. This gives back those that were numbers or other things."""
        return contexts.assign(
            **{name: contexts[name].map(values) for name, values in self._originals.items()}
        )

    def counts(self, detail: Detail = NO_DETAIL) -> Counts:
        """Raises `TooManyCells` if they cannot be held."""
        if detail == NO_DETAIL and self._plain_counts:
            return self._plain_counts
        require_few_cells(self.connection, self._recipe.at(detail))
        counts = count_events(self.connection, self._recipe.at(detail))
        self._plain_counts = counts if detail == NO_DETAIL else self._plain_counts
        return counts

    def counts_like(self, earlier: Bins) -> tuple[Counts, Bins]:
        """With the cut points of earlier logs where they still fit, and the cut points used."""
        recipe = plan_counts(self.connection, self.features, earlier, in_order=True)
        return count_events(self.connection, recipe), recipe.bins

    @cached_property
    def _recipe(self) -> Recipe:
        return plan_counts(self.connection, self.features, {}, in_order=True)


def _kind(column: pd.Series) -> Kind:
    if pd.api.types.is_bool_dtype(column):
        return "boolean"
    return "number" if pd.api.types.is_numeric_dtype(column) else "category"
