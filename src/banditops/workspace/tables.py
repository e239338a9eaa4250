"""DataFrames in the warehouse: each day's counts, and each day's results."""

from collections.abc import Mapping, Sequence
from datetime import date

import pandas as pd

from banditops.database import connect, exact_path
from banditops.health import Check
from banditops.logs.counts import Counts, count_events
from banditops.logs.rules import usable_rules
from banditops.models.propensity import add_estimated_propensities
from banditops.workspace.events import define_events
from banditops.workspace.manifest import Record, Step
from banditops.workspace.plan import inputs
from banditops.workspace.warehouse import Warehouse


def count_day(warehouse: Warehouse, day: date) -> pd.DataFrame:
    """All that later steps need of a day, so that no report reads events again."""
    features = warehouse.settings.columns.features
    with connect() as connection:
        define_events(
            connection, warehouse, warehouse.manifest.steps["ingest"][day].files["events"], features
        )
        counts = count_events(connection, features, usable_rules(warehouse.settings.rules, features))
    return add_estimated_propensities(counts).cells


def read_counts(warehouse: Warehouse, days: Sequence[date]) -> Counts:
    records, features = warehouse.manifest.steps["count"], warehouse.settings.columns.features
    paths = [exact_path(warehouse.root / file) for day in days for file in records[day].files["counts"]]
    with connect() as connection:
        cells = connection.read_parquet(paths, hive_partitioning=False).df()
    return Counts(cells, features, usable_rules(warehouse.settings.rules, features))


def store_tables(
    warehouse: Warehouse,
    step: Step,
    day: date,
    tables: Mapping[str, pd.DataFrame],
    checks: Sequence[Check] = (),
) -> None:
    """Replaces all that the step had made for the day."""
    files = {}
    with connect() as connection:
        for name, table in tables.items():
            path = warehouse.new_path("counts" if step == "count" else "results", ".parquet")
            connection.from_df(table).write_parquet(str(path))
            files[name] = [warehouse.relative(path)]
    warehouse.record(step, day, Record(inputs=inputs(warehouse, step, day), files=files, checks=list(checks)))
