"""Simulated traffic in the warehouse."""

from datetime import date

from banditops.logs.raw import RawTable
from banditops.simulation import simulate_day
from banditops.workspace import plan
from banditops.workspace.assembly import events_record
from banditops.workspace.bandits import live_before, new_bandit
from banditops.workspace.events import store_parts
from banditops.workspace.manifest import Record
from banditops.workspace.warehouse import Warehouse


def store_simulated_day(warehouse: Warehouse, day: date) -> Record:
    """Serves a day's requests with the model that was live the day before."""
    settings, simulation = warehouse.settings, warehouse.settings.simulation
    assert simulation is not None
    bandit = live_before(warehouse, day) or new_bandit(settings, ())
    frame = simulate_day(bandit, day, simulation.requests_per_day, simulation.seed, settings.timezone)
    with warehouse.connect(settings.timezone) as connection:
        connection.register("raw", frame)
        table = RawTable("the simulator", list(frame.columns))
        parts, _ = store_parts(connection, warehouse, table, settings.columns, table.name)
    record = events_record(parts, parts)
    record.assembled_from = plan.inputs(warehouse, "ingest", day)
    warehouse.manifest.timezone = settings.timezone
    warehouse.put("ingest", day, record)
    warehouse.commit()
    return record
