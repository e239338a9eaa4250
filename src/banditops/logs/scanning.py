"""Opens a DataFrame as a table of raw values."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd

from banditops.database import Connection
from banditops.logs.raw import RawTable
from banditops.models.encoding import label

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def open_columns(
    connection: Connection, columns: Mapping[str, pd.Series], index: pd.Index, name: str
) -> RawTable:
    """Defines the view `raw` on columns that are `scannable`."""
    renamed = {f"column_{at}": column for at, column in enumerate(columns.values())}
    connection.register("raw", pd.DataFrame(renamed, copy=False))
    return RawTable(name, list(columns), lambda rows: [index[row - 1] for row in rows], "index")


def scannable(column: pd.Series) -> pd.Series:
    """Numbers, booleans and times as they are, and the rest as categories, which DuckDB scans quickly."""
    column = column.reset_index(drop=True)
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        column = column.convert_dtypes()
        if column.dtype == object:
            column = column.map(lambda value: tuple(value) if isinstance(value, COLLECTIONS) else value)
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column):
        return column
    # pandas takes twice as long over Python strings in a Series as over the bare array.
    in_python = getattr(column.dtype, "storage", None) == "python"
    codes, values = pd.factorize(np.asarray(column) if in_python else column)
    if len(values) == 0:
        return pd.Series(float("nan"), index=column.index)
    texts = [
        json.dumps([*map(label, value)], ensure_ascii=False) if isinstance(value, tuple) else label(value)
        for value in values
    ]
    # Two values, such as 1 and "1", can share a label.
    merged, labels = pd.factorize(pd.Index([*texts, None], dtype=object), sort=True)
    narrow = merged.astype(np.min_scalar_type(-len(merged)))
    return pd.Series(pd.Categorical.from_codes(narrow[codes], labels, validate=False))
