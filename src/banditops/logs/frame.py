"""Logs held in a DataFrame."""

from collections.abc import Sequence

import duckdb
import pandas as pd
from pydantic import ValidationError

from banditops.database import connect
from banditops.errors import NoDataError, SettingsError
from banditops.logs.columns import Columns, Kind, locate
from banditops.logs.counts import Counts, count_events
from banditops.logs.parsing import RawTable, consume_events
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
        features: Sequence[str] = (),
        timezone: str = "UTC",
        time_format: str | None = None,
    ) -> None:
        if isinstance(features, str):
            features = [features]
        header = [str(title) for title in frame.columns]
        names = [name for name in (time, arm, slot, reward, propensity, *features) if name is not None]
        series = {name: _scannable(frame.iloc[:, locate(name, header, WHERE)]) for name in names}
        if frame.empty:
            raise NoDataError("The frame has no rows.")
        self.features: dict[str, Kind] = {name: _kind(series[name]) for name in features}
        try:
            columns = Columns(
                time=time,
                arm=arm,
                slot=slot,
                reward=reward,
                propensity=propensity,
                features=self.features,
                time_format=time_format,
            )
            self._connection = connect(timezone)
        except ValidationError as error:
            raise SettingsError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
        except duckdb.Error:
            raise SettingsError(f"{timezone!r} is not a time zone such as 'Asia/Tokyo'.") from None
        index = frame.index
        self._connection.register("raw", pd.DataFrame(series, copy=False))
        table = RawTable(WHERE, list(series), lambda row: f"index {index[row - 1]}")
        consume_events(self._connection, table, columns, "create table events as from parsed")
        self._connection.unregister("raw")
        self._plain_counts: Counts | None = None

    def counts(self, rules: Sequence[str] = (), *, bin_numbers: bool = True) -> Counts:
        if rules or not bin_numbers:
            return count_events(self._connection, self.features, rules, bin_numbers=bin_numbers)
        if self._plain_counts is None:
            self._plain_counts = count_events(self._connection, self.features)
        return self._plain_counts


def _scannable(column: pd.Series) -> pd.Series:
    """DuckDB scans categoricals many times faster than Python strings."""
    column = column.reset_index(drop=True)
    if column.dtype == object:
        column = column.convert_dtypes()
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column):
        return column
    codes, values = pd.factorize(column)
    if len(values) == 0:
        return pd.Series(float("nan"), index=column.index)
    # Two values, such as 1 and "1", can share a label.
    merged, labels = pd.factorize(pd.Index([label(value) for value in values] + [None], dtype=object))
    return pd.Series(pd.Categorical.from_codes(merged[codes], labels))


def _kind(column: pd.Series) -> Kind:
    if pd.api.types.is_bool_dtype(column):
        return "boolean"
    return "number" if pd.api.types.is_numeric_dtype(column) else "category"
