"""DataFrames in the warehouse: each day's counts, and each day's results."""

from collections.abc import Mapping, Sequence
from datetime import date

import pandas as pd

from banditops.analysis.candidates import needed_detail
from banditops.analysis.preparation import prepare_files
from banditops.analysis.window import Window
from banditops.database import borrow
from banditops.health import Check
from banditops.logs.bins import choose_bins
from banditops.logs.reduction import glimpse_events
from banditops.logs.shards import StoredCounts
from banditops.logs.stored import StoredEvents
from banditops.simulation import expected_ctr
from banditops.spread import Spread
from banditops.workspace.candidates import candidates
from banditops.workspace.manifest import Record, Step
from banditops.workspace.plan import earlier_bins, inputs, is_current, side_files, window
from banditops.workspace.warehouse import Warehouse


def settle_bins(warehouse: Warehouse, last: date) -> None:
    """Each day starts from the bins of the day before. The next commit stores them."""
    features = warehouse.settings.columns.features
    numbers = {name: kind for name, kind in features.items() if kind == "number"}
    for day in sorted(warehouse.manifest.steps["ingest"]):
        if day <= last and not is_current(warehouse, "bin", day):
            bins = {}
            if numbers:
                with stored_events(warehouse, day).open() as connection:
                    sample = glimpse_events(connection, numbers).sample
                bins = choose_bins(sample, numbers, earlier_bins(warehouse, day))
            warehouse.put("bin", day, Record(inputs=inputs(warehouse, "bin", day), files={}, bins=bins))


def count_day(warehouse: Warehouse, day: date, spread: Spread) -> None:
    """Stores all that later steps need of a day, so that no report reads events again."""
    features, analysis = warehouse.settings.columns.features, warehouse.settings.analysis
    detail = needed_detail([*candidates(warehouse, ["any"]).values(), *analysis.segments], features)
    events, bins = stored_events(warehouse, day), warehouse.manifest.steps["bin"][day].bins
    files = prepare_files(events, bins, detail, analysis.propensity_model, warehouse.folder("counts"), spread)
    store_tables(warehouse, "count", day, {}, other_files={"counts": list(map(warehouse.relative, files))})


def open_window(warehouse: Warehouse, days: Sequence[date], spread: Spread) -> Window:
    records, settings = warehouse.manifest.steps["count"], warehouse.settings
    files = [warehouse.root / file for day in days for file in records[day].files["counts"]]
    stored = StoredCounts(files, settings.columns.features)
    opened = Window.of_files(stored, settings.analysis.propensity_model, spread)
    opened.truth = expected_ctr if settings.simulation else None
    return opened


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


def stored_events(warehouse: Warehouse, day: date) -> StoredEvents:
    files = [warehouse.root / file for file in warehouse.manifest.steps["ingest"][day].files["events"]]
    return StoredEvents(files, warehouse.settings.columns.features, warehouse.folder("scratch"))
