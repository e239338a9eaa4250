"""Each day's results in the warehouse."""

from collections.abc import Mapping, Sequence
from datetime import date

import pandas as pd

from banditops.database import borrow
from banditops.health import Check
from banditops.workspace.manifest import Record, Step
from banditops.workspace.plan import inputs, side_files, window
from banditops.workspace.warehouse import Warehouse


def store_tables(
    warehouse: Warehouse,
    step: Step,
    day: date,
    tables: Mapping[str, pd.DataFrame],
    checks: Sequence[Check] = (),
    other_files: Mapping[str, list[str]] | None = None,
) -> None:
    """Replaces all that the step had made for the day."""
    files = dict(other_files or {})
    with borrow() as connection:
        for name, table in tables.items():
            path = warehouse.new_path("results", ".parquet")
            connection.from_df(table).write_parquet(str(path))
            files[name] = [warehouse.relative(path)]
    record = Record(inputs=inputs(warehouse, step, day), files=files, checks=list(checks))
    record.side_files, record.first_day = side_files(warehouse, step), window(warehouse, step, day)[0]
    warehouse.put(step, day, record)
    warehouse.commit()
