"""Which days each step has to do. A result is pending until it was made from today's inputs and settings."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from pathlib import Path

from banditops.errors import DayError, NoDataError, SettingsError
from banditops.workspace.deliveries import stamp
from banditops.workspace.manifest import Step, fingerprint
from banditops.workspace.warehouse import Warehouse

ONE_DAY = timedelta(days=1)
MOST_NAMED_DAYS = 3660


def named_days(day: date | None, last_day: date | None) -> list[date]:
    """No day named means all that is pending."""
    if day is None:
        if last_day is not None:
            raise DayError(f"The range ends on {last_day} but has no first day.")
        return []
    if last_day and last_day < day:
        raise DayError(f"{day} to {last_day} is not a range: it ends before it starts.")
    length = ((last_day or day) - day).days + 1
    if length > MOST_NAMED_DAYS:
        raise DayError(f"{day} to {last_day} is not a range of 1 to {MOST_NAMED_DAYS} days.")
    return [day + offset * ONE_DAY for offset in range(length)]


def window(warehouse: Warehouse, step: Step, day: date) -> list[date]:
    """The ingested days that a step reads for its result on `day`."""
    last, ingested = day.toordinal(), warehouse.manifest.steps["ingest"]
    days = map(date.fromordinal, range(last + 1 - warehouse.settings.window_days(step), last + 1))
    return [earlier for earlier in days if earlier in ingested]


def horizon(warehouse: Warehouse, days: int) -> date:
    """The first of the newest so many days. It follows the logs, so an outage drops nothing."""
    return min(warehouse.newest_day or date(1990, 1, 1), warehouse.today) - (days - 1) * ONE_DAY


def first_open_day(warehouse: Warehouse, step: Step) -> date:
    """Results before it would be dropped at once, or would lack events that have been."""
    dropped, settings = warehouse.manifest.events_from, warehouse.settings
    if step == "ingest":
        return dropped
    whole = min(dropped + (settings.window_days(step) - 1) * ONE_DAY, warehouse.newest_day or date.max)
    # A simulation cannot go back to a day whose model is gone.
    served = warehouse.manifest.results_from if settings.simulation else date.min
    return max(whole, served, horizon(warehouse, settings.retention.days))


def inputs(warehouse: Warehouse, step: Step, day: date) -> str:
    """A fingerprint of all that decides a step's result."""
    steps, prints = warehouse.manifest.steps, warehouse.setting_prints
    if step == "ingest":
        assert warehouse.settings.simulation is not None, "log files have fingerprints of their own"
        serving = steps["update"].get(day - ONE_DAY)
        return fingerprint(prints[step], serving.inputs if serving else prints["update"])
    events = [steps["ingest"][earlier].inputs for earlier in window(warehouse, step, day)]
    bins = (
        earlier_bins(warehouse, day) if step == "bin" else steps["bin"][day].bins if step == "count" else None
    )
    return fingerprint(events, prints[step], bins)


def earlier_bins(warehouse: Warehouse, day: date) -> dict[str, list[float]]:
    records, previous = warehouse.manifest.steps["bin"], day - ONE_DAY
    if previous not in records:
        previous = max((earlier for earlier in records if earlier < day), default=previous)
    return records[previous].bins if previous in records else {}


def side_files(warehouse: Warehouse, step: Step) -> dict[str, str]:
    """The candidates' own files that a step reads, each with its stamp."""
    candidates = warehouse.settings.candidates.values()
    names = {"count": [each.table for each in candidates], "evaluate": [each.file for each in candidates]}
    return {name: stamp(warehouse.root / Path(name).expanduser()) for name in names.get(step, ()) if name}


def is_current(warehouse: Warehouse, step: Step, day: date) -> bool:
    record = warehouse.manifest.steps[step].get(day)
    if record is None or (record.assembled_from or record.inputs) != inputs(warehouse, step, day):
        return False
    if not record.side_files:
        return True
    # A table of choices grows every day, which must not redo every earlier report.
    return (step == "evaluate" and day != warehouse.newest_day) or record.side_files == side_files(
        warehouse, step
    )


def pending_days(warehouse: Warehouse, step: Step) -> list[date]:
    """Among the ingested days. Log files that have changed are not seen here."""
    if step == "ingest":
        return days_to_simulate(warehouse) if warehouse.settings.simulation else []
    first, ingested = first_open_day(warehouse, step), sorted(warehouse.manifest.steps["ingest"])
    return [day for day in ingested if day >= first and not is_current(warehouse, step, day)]


def days_to_do(warehouse: Warehouse, step: Step, named: Sequence[date] = ()) -> list[date]:
    """For a step after ingestion: the named days, or else those pending."""
    ingested = warehouse.manifest.steps["ingest"]
    if not ingested:
        raise NoDataError(f"{warehouse.root} has no events yet. `banditops ingest` reads them.")
    if warehouse.settings.logs and warehouse.manifest.features != warehouse.settings.columns.features:
        # A misspelt feature would be missing in every event, and a model without it would go live.
        raise SettingsError(
            "The features have changed since the logs were read. `banditops ingest` reads them."
        )
    require_open(warehouse, step, named)
    require_data(named, ingested, "No events have been ingested")
    return list(named) or pending_days(warehouse, step)


def require_open(warehouse: Warehouse, step: Step, named: Sequence[date]) -> None:
    first, manifest = first_open_day(warehouse, step), warehouse.manifest
    if (
        named
        and named[0] < first
        and (named[0] in manifest.steps["ingest"] or manifest.events_from > date.min)
    ):
        raise DayError(
            f"{named[0]} is older than [retention] keeps. The first day that can be redone is {first}."
        )


def require_data(named: Sequence[date], available: Collection[date], complaint: str) -> None:
    if missing := [day for day in named if day not in available]:
        others = f" and {len(missing) - 1} more of the days named" if len(missing) > 1 else ""
        span = f" There is data from {min(available)} to {max(available)}." if available else ""
        raise DayError(f"{complaint} for {missing[0]}{others}.{span}")


def days_to_simulate(warehouse: Warehouse) -> list[date]:
    """Each day is served by the model of the day before, so all follow from the first that is pending."""
    simulation = warehouse.settings.simulation
    assert simulation is not None
    first = max(simulation.first_day, first_open_day(warehouse, "update"))
    last = max(simulation.last_day or warehouse.today - ONE_DAY, warehouse.newest_day or date.min)
    days = named_days(first, last) if first <= last else []
    for position, day in enumerate(days):
        if not (is_current(warehouse, "ingest", day) and is_current(warehouse, "update", day)):
            return days[position:]
    return []


def require_simulable(warehouse: Warehouse, day: date) -> None:
    simulation = warehouse.settings.simulation
    assert simulation is not None
    if day < simulation.first_day:
        raise DayError(f"There is no data for {day}: the simulation starts on {simulation.first_day}.")
    require_open(warehouse, "update", [day])
    if day > simulation.first_day and day - ONE_DAY not in warehouse.manifest.steps["update"]:
        raise DayError(
            f"There is no data for {day}, and no model of {day - ONE_DAY} to simulate it with. "
            "Run the days before it first."
        )
