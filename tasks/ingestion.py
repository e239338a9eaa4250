"""Tasks that bring events into the warehouse."""

from collections.abc import Sequence
from copy import deepcopy
from datetime import date
from functools import partial

from banditops.logs.raw import RawTable
from banditops.simulation import simulate_day
from banditops.spread import Spread
from banditops.tasks.common import report, task
from banditops.workspace import plan
from banditops.workspace.assembly import events_record
from banditops.workspace.bandits import live_before, new_bandit
from banditops.workspace.days import commit_days
from banditops.workspace.events import store_parts
from banditops.workspace.manifest import Feed, Source
from banditops.workspace.reading import read_finished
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
    """Serves a day's requests with the model that was live the day before."""
    settings, simulation = warehouse.settings, warehouse.settings.simulation
    assert simulation is not None
    bandit = live_before(warehouse, day) or new_bandit(settings, ())
    frame = simulate_day(bandit, day, simulation.requests_per_day, simulation.seed, settings.timezone)
    with warehouse.connect(settings.timezone) as connection:
        connection.register("raw", frame)
        table = RawTable("the simulator", list(frame.columns))
        parts, _ = store_parts(connection, warehouse, table, settings.columns, table.name)
    record = events_record(plan.inputs(warehouse, "ingest", day), parts, parts)
    warehouse.manifest.timezone = settings.timezone
    warehouse.put("ingest", day, record)
    warehouse.commit()
    report(day, "ingest", record.checks[0].message)
