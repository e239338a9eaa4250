"""Which days each step has to do. A result is pending until it was made from today's inputs and settings."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from pathlib import Path

from banditops.errors import NoDataError, SettingsError
from banditops.workspace.deliveries import stamp
from banditops.workspace.manifest import Step, fingerprint
from banditops.workspace.materials import materials_by_day
from banditops.workspace.reports import is_published
from banditops.workspace.sources import files_to_read
from banditops.workspace.warehouse import Warehouse

ONE_DAY = timedelta(days=1)
MOST_NAMED_DAYS = 3660


def named_days(day: date | None, last_day: date | None) -> list[date]:
    """No day named means all that is pending."""
    if day is None:
        if last_day is not None:
            raise SettingsError(f"The range ends on {last_day} but has no first day.")
        return []
    length = ((last_day or day) - day).days + 1
    if not 0 < length <= MOST_NAMED_DAYS:
        raise SettingsError(f"{day} to {last_day} is not a range of 1 to {MOST_NAMED_DAYS} days.")
    return [day + offset * ONE_DAY for offset in range(length)]


def window(warehouse: Warehouse, step: Step, day: date) -> list[date]:
    """The ingested days that a step reads for its result on `day`."""
    settings = warehouse.settings
    length = {"bin": 1, "count": 1, "update": settings.bandit.window_days}.get(
        step, settings.analysis.window_days
    )
    days = (day - back * ONE_DAY for back in reversed(range(length)))
    return [earlier for earlier in days if earlier in warehouse.manifest.steps["ingest"]]


def inputs(warehouse: Warehouse, step: Step, day: date) -> str:
    """A fingerprint of all that decides a step's result."""
    settings, steps = warehouse.settings, warehouse.manifest.steps
    if step == "ingest":
        assert settings.simulation is not None, "log files have fingerprints of their own"
        serving = steps["update"].get(day - ONE_DAY)
        world = settings.simulation.model_dump(exclude={"last_day"})
        return fingerprint(world, settings.timezone, serving.inputs if serving else settings.bandit)
    events = [(earlier, steps["ingest"][earlier].inputs) for earlier in window(warehouse, step, day)]
    model = settings.analysis.propensity_model
    own: object = {
        "update": settings.bandit,
        "analyze": (model, settings.analysis.segments),
        "evaluate": (model, settings.analysis.suggest, settings.candidates, settings.bandit),
    }.get(step)
    if step == "bin":
        own = earlier_bins(warehouse, day)
    elif step == "count":
        own = model, settings.analysis.segments, settings.candidates, steps["bin"][day].bins
    return fingerprint(events, settings.columns.features, own)


def earlier_bins(warehouse: Warehouse, day: date) -> dict[str, list[float]]:
    records = warehouse.manifest.steps["bin"]
    previous = max((earlier for earlier in records if earlier < day), default=None)
    return {} if previous is None else records[previous].bins


def side_files(warehouse: Warehouse, step: Step) -> dict[str, str]:
    """The candidates' own files that a step reads, each with its stamp."""
    candidates = warehouse.settings.candidates.values()
    names = {"count": [each.table for each in candidates], "evaluate": [each.file for each in candidates]}
    return {name: stamp(warehouse.root / Path(name).expanduser()) for name in names.get(step, ()) if name}


def is_current(warehouse: Warehouse, step: Step, day: date) -> bool:
    record = warehouse.manifest.steps[step].get(day)
    if record is None or record.inputs != inputs(warehouse, step, day):
        return False
    # A table of choices grows every day, which must not redo every earlier report.
    settled = step == "evaluate" and day < max(warehouse.manifest.steps["ingest"])
    return settled or record.side_files == side_files(warehouse, step)


def days_to_do(warehouse: Warehouse, step: Step, named: Sequence[date] = ()) -> list[date]:
    """For a step after ingestion: the named days, or else those pending."""
    ingested = warehouse.manifest.steps["ingest"]
    if not ingested:
        raise NoDataError(f"{warehouse.root} has no events yet. `banditops ingest` reads them.")
    require_data(named, ingested, "No events have been ingested")
    return list(named) or [day for day in sorted(ingested) if not is_current(warehouse, step, day)]


def require_data(named: Sequence[date], available: Collection[date], complaint: str) -> None:
    if missing := [day for day in named if day not in available]:
        others = f" and {len(missing) - 1} more of the days named" if len(missing) > 1 else ""
        span = f" There is data from {min(available)} to {max(available)}." if available else ""
        raise NoDataError(f"{complaint} for {missing[0]}{others}.{span}")


def days_to_simulate(warehouse: Warehouse) -> list[date]:
    """Each day is served by the model of the day before, so all follow from the first that is pending."""
    simulation = warehouse.settings.simulation
    assert simulation is not None
    last = max([simulation.last_day or warehouse.today - ONE_DAY, *warehouse.manifest.steps["ingest"]])
    days = named_days(simulation.first_day, last) if simulation.first_day <= last else []
    for position, day in enumerate(days):
        if not (is_current(warehouse, "ingest", day) and is_current(warehouse, "update", day)):
            return days[position:]
    return []


def require_simulable(warehouse: Warehouse, day: date) -> None:
    simulation = warehouse.settings.simulation
    assert simulation is not None
    if day < simulation.first_day:
        raise NoDataError(f"There is no data for {day}: the simulation starts on {simulation.first_day}.")
    if day > simulation.first_day and day - ONE_DAY not in warehouse.manifest.steps["update"]:
        raise NoDataError(
            f"There is no data for {day}, and no model of {day - ONE_DAY} to simulate it with. "
            "Run the days before it first."
        )


def anything_pending(warehouse: Warehouse) -> bool:
    ingested = warehouse.manifest.steps["ingest"]
    if warehouse.settings.simulation:
        arrivals = bool(days_to_simulate(warehouse))
    else:
        arrivals = any(files_to_read(warehouse, feed) for feed in warehouse.settings.feeds) or any(
            ingested[day].assembled_from != materials.fingerprint
            if day in ingested
            else day < warehouse.today
            for day, materials in materials_by_day(warehouse).items()
        )
    steps: tuple[Step, ...] = ("update", "analyze", "evaluate")
    return (
        arrivals
        or not ingested
        or any(days_to_do(warehouse, step) for step in steps)
        or not is_published(warehouse.root, warehouse.manifest)
    )
