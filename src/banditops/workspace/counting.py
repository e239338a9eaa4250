"""Each day's counts in the warehouse."""

from collections.abc import Sequence
from datetime import date

from banditops.analysis.candidates import needed_detail
from banditops.analysis.sharding import prepare_files
from banditops.analysis.window import Window
from banditops.logs.bins import choose_bins
from banditops.logs.reduction import glimpse_events
from banditops.logs.shards import StoredCounts
from banditops.logs.stored import StoredEvents
from banditops.simulation import expected_ctr
from banditops.spread import Spread
from banditops.workspace.candidates import candidates
from banditops.workspace.manifest import Record
from banditops.workspace.plan import earlier_bins, inputs, is_current
from banditops.workspace.tables import store_tables
from banditops.workspace.warehouse import Warehouse


def settle_bins(warehouse: Warehouse, last: date) -> None:
    """Each day starts from the bins of the day before. The next commit stores them."""
    features = warehouse.settings.columns.features
    numbers = {name: kind for name, kind in features.items() if kind == "number"}
    for day in sorted(warehouse.manifest.steps["ingest"]):
        if day <= last and not is_current(warehouse, "bin", day):
            bins = {}
            if numbers:
                with _stored_events(warehouse, day).open() as connection:
                    sample = glimpse_events(connection, numbers).sample
                bins = choose_bins(sample, numbers, earlier_bins(warehouse, day))
            warehouse.put("bin", day, Record(inputs=inputs(warehouse, "bin", day), files={}, bins=bins))


def count_day(warehouse: Warehouse, day: date, spread: Spread) -> None:
    """Stores all that later steps need of a day, so that no report reads events again."""
    features, analysis = warehouse.settings.columns.features, warehouse.settings.analysis
    detail = needed_detail([*candidates(warehouse, ["any"]).values(), *analysis.segments], features)
    events, bins = _stored_events(warehouse, day), warehouse.manifest.steps["bin"][day].bins
    files = prepare_files(events, bins, detail, analysis.propensity_model, warehouse.folder("counts"), spread)
    store_tables(warehouse, "count", day, {}, other_files={"counts": list(map(warehouse.relative, files))})


def open_window(warehouse: Warehouse, days: Sequence[date], spread: Spread) -> Window:
    records, settings = warehouse.manifest.steps["count"], warehouse.settings
    files = [warehouse.root / file for day in days for file in records[day].files["counts"]]
    stored = StoredCounts(files, settings.columns.features)
    opened = Window.of_files(stored, settings.analysis.propensity_model, spread)
    opened.truth = expected_ctr if settings.simulation else None
    return opened


def _stored_events(warehouse: Warehouse, day: date) -> StoredEvents:
    files = [warehouse.root / file for file in warehouse.manifest.steps["ingest"][day].files["events"]]
    return StoredEvents(files, warehouse.settings.columns.features, warehouse.folder("scratch"))
