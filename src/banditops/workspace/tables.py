"""DataFrames in the warehouse: each day's counts, and each day's results."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from functools import partial

import pandas as pd

from banditops.analysis.candidates import needed_detail
from banditops.analysis.preparation import prepare
from banditops.database import Connection, connect, exact_path
from banditops.health import Check
from banditops.logs.bins import choose_bins, sample_events
from banditops.logs.counts import Counts, count_events
from banditops.workspace.candidates import candidates
from banditops.workspace.events import define_events
from banditops.workspace.manifest import Record, Step
from banditops.workspace.plan import earlier_bins, inputs, is_current, side_files
from banditops.workspace.warehouse import Warehouse


def settle_bins(warehouse: Warehouse, last: date) -> None:
    """Each day starts from the bins of the day before. The next commit stores them."""
    features, records = warehouse.settings.columns.features, warehouse.manifest.steps["bin"]
    numbers = {name: kind for name, kind in features.items() if kind == "number"}
    for day in sorted(warehouse.manifest.steps["ingest"]):
        if day <= last and not is_current(warehouse, "bin", day):
            bins = {}
            if numbers:
                with _events(warehouse, day) as connection:
                    sample, _ = sample_events(connection, numbers)
                bins = choose_bins(sample, numbers, earlier_bins(warehouse, day))
            records[day] = Record(inputs=inputs(warehouse, "bin", day), files={}, bins=bins)


def count_day(warehouse: Warehouse, day: date) -> pd.DataFrame:
    """All that later steps need of a day, so that no report reads events again."""
    features, analysis = warehouse.settings.columns.features, warehouse.settings.analysis
    detail = needed_detail([*candidates(warehouse, ["any"]).values(), *analysis.segments], features)
    bins = warehouse.manifest.steps["bin"][day].bins
    with _events(warehouse, day) as connection:
        return prepare(
            partial(count_events, connection, features, bins=bins), detail, analysis.propensity_model
        ).counts.cells


def read_counts(warehouse: Warehouse, days: Sequence[date]) -> Counts:
    records, features = warehouse.manifest.steps["count"], warehouse.settings.columns.features
    paths = [exact_path(warehouse.root / file) for day in days for file in records[day].files["counts"]]
    with connect() as connection:
        return Counts(
            connection.read_parquet(paths, hive_partitioning=False, union_by_name=True).df(), features
        )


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
    with connect() as connection:
        for name, table in tables.items():
            path = warehouse.new_path("counts" if step == "count" else "results", ".parquet")
            connection.from_df(table).write_parquet(str(path))
            files[name] = [warehouse.relative(path)]
    made_from, read = inputs(warehouse, step, day), side_files(warehouse, step)
    warehouse.record(step, day, Record(inputs=made_from, side_files=read, files=files, checks=list(checks)))


@contextmanager
def _events(warehouse: Warehouse, day: date) -> Iterator[Connection]:
    files = warehouse.manifest.steps["ingest"][day].files["events"]
    with connect() as connection:
        define_events(connection, warehouse, files, warehouse.settings.columns.features)
        yield connection
