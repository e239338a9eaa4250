"""Tasks that bring events into the warehouse."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from banditops.database import connect
from banditops.logs.raw import RawTable
from banditops.simulation import simulate_day
from banditops.tasks.common import report, task
from banditops.workspace import plan
from banditops.workspace.assembly import events_record
from banditops.workspace.bandits import live_before, new_bandit
from banditops.workspace.days import commit_days
from banditops.workspace.events import store_parts
from banditops.workspace.manifest import Feed, Source
from banditops.workspace.sources import adopt_sources, read_finished
from banditops.workspace.warehouse import Warehouse


@task
def read_file(warehouse: Warehouse, feed: Feed, name: str, path: Path) -> Source | None:
    source = read_finished(warehouse, feed, name, path)
    if isinstance(source, str):
        report(warehouse.today, "ingest", source)
        return None
    return source


@task
def replace_days(
    warehouse: Warehouse, fresh: dict[Feed, dict[str, Source | None]], named: Sequence[date]
) -> list[date]:
    for feed, sources in fresh.items():
        adopt_sources(warehouse, feed, {name: source for name, source in sources.items() if source})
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
        table = RawTable("the simulator", list(frame.columns))
        parts, _ = store_parts(connection, warehouse, table, settings.columns, table.name)
    record = events_record(plan.inputs(warehouse, "ingest", day), parts, parts)
    warehouse.manifest.timezone = settings.timezone
    warehouse.record("ingest", day, record)
    report(day, "ingest", record.checks[0].message)
