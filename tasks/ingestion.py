"""Tasks that bring events into the warehouse."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from banditops.database import connect
from banditops.logs.parsing import RawTable
from banditops.simulation import simulate_day
from banditops.tasks.common import report, task
from banditops.workspace import plan
from banditops.workspace.bandits import live_before, new_bandit
from banditops.workspace.days import commit_days, events_record
from banditops.workspace.events import store_parts
from banditops.workspace.manifest import Source
from banditops.workspace.sources import adopt_sources, read_source
from banditops.workspace.warehouse import Warehouse


@task
def read_file(warehouse: Warehouse, name: str, path: Path) -> Source:
    return read_source(warehouse, name, path)


@task
def replace_days(warehouse: Warehouse, fresh: dict[str, Source], named: Sequence[date]) -> list[date]:
    adopt_sources(warehouse, fresh)
    days = commit_days(warehouse, named)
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
    with connect(settings.timezone) as connection:
        connection.register("raw", frame)
        table = RawTable("the simulator", list(frame.columns), lambda row: f"row {row}")
        parts = store_parts(connection, warehouse, table, table.name)
    record = events_record(plan.inputs(warehouse, "ingest", day), parts)
    warehouse.manifest.timezone = settings.timezone
    warehouse.record("ingest", day, record)
    report(day, "ingest", record.checks[0].message)
