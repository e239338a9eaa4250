"""Tasks that bring events into the warehouse."""

from collections.abc import Sequence
from copy import deepcopy
from datetime import date
from functools import partial

from banditops.spread import Spread
from banditops.tasks.common import report, task
from banditops.workspace.days import commit_days
from banditops.workspace.manifest import Feed, Source
from banditops.workspace.reading import read_finished
from banditops.workspace.simulated import store_simulated_day
from banditops.workspace.sources import adopt_sources, files_to_read
from banditops.workspace.warehouse import Warehouse


@task
def read_files(warehouse: Warehouse, feed: Feed, named: Sequence[date], spread: Spread) -> dict[str, Source]:
    """Those that are new or changed, or that hold a day that is named."""
    files, sources = files_to_read(warehouse, feed, named), {}
    for name, source in zip(
        files, spread(partial(read_finished, warehouse, feed), files.items()), strict=True
    ):
        if isinstance(source, str):
            report(warehouse.today, "ingest", source)
        else:
            sources[name] = source
            rows = sum(part.rows for part in source.parts)
            report(
                source.parts[-1].day if source.parts else warehouse.today, "read", f"{name}: {rows:,} rows."
            )
    return sources


@task
def replace_days(
    warehouse: Warehouse, fresh: dict[Feed, dict[str, Source]], named: Sequence[date], spread: Spread
) -> list[date]:
    try:
        for feed, sources in fresh.items():
            adopt_sources(warehouse, feed, deepcopy(sources))
        days = commit_days(warehouse, named, spread)
    except Exception:
        warehouse.reload()  # a retry must start from what is stored
        raise
    for day in days:
        report(day, "ingest", warehouse.manifest.steps["ingest"][day].checks[0].message)
    return days


@task
def simulate_traffic(warehouse: Warehouse, day: date) -> None:
    report(day, "ingest", store_simulated_day(warehouse, day).checks[0].message)
