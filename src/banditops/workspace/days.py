"""Takes days in. A day is replaced whole, never added to."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial

from banditops.errors import LogError, NoDataError, listing
from banditops.spread import Spread
from banditops.workspace.assembly import assemble
from banditops.workspace.manifest import Record
from banditops.workspace.materials import Materials, materials_by_day
from banditops.workspace.plan import require_data, require_open
from banditops.workspace.sources import parts_by_day, present_files
from banditops.workspace.warehouse import Warehouse


def available_days(warehouse: Warehouse) -> dict[date, Materials]:
    if available := materials_by_day(warehouse):
        return available
    if parts_by_day(warehouse, "logs"):
        raise NoDataError("The click log does not reach the end of any request's window yet.")
    raise NoDataError("No log file is complete yet.")


def days_to_assemble(warehouse: Warehouse, available: Mapping[date, Materials] | None = None) -> list[date]:
    """Those that are over and not yet taken in, and those whose parts have changed or gone."""
    ingested = warehouse.manifest.steps["ingest"]
    available = materials_by_day(warehouse) if available is None else available
    empty = {
        day
        for day, seen in warehouse.manifest.empty_days.items()
        if day in available and available[day].fingerprint == seen
    }
    new = [day for day in available if day not in ingested and day not in empty and day < warehouse.today]
    changed = [
        day
        for day, record in ingested.items()
        if day not in available or record.assembled_from != available[day].fingerprint
    ]
    return sorted(new + changed)


def commit_days(warehouse: Warehouse, named: Sequence[date], spread: Spread) -> list[date]:
    """Takes in the named days, or else every day that is over, and restates those whose rows changed."""
    manifest, timezone = warehouse.manifest, warehouse.settings.timezone
    available, ingested = available_days(warehouse), manifest.steps["ingest"]
    settled = " whose clicks are known" if warehouse.settings.clicks else ""
    require_open(warehouse, "ingest", named)
    require_data(named, available, f"The logs have no rows{settled} in {timezone}")
    due = days_to_assemble(warehouse, available)
    # A day that is named after an outage must not be learned from without those before it.
    days = sorted(
        {
            *named,
            *(
                day
                for day in due
                if not named or day in ingested or (warehouse.newest_day or date.max) < day < named[-1]
            ),
        }
    )
    if not days and not ingested:
        raise NoDataError(
            f"The logs start on {min(available)}, which is not over in {timezone}. "
            "To take in a day that is not over, name it with --day."
        )
    materials = [available[day] for day in days if day in available]
    records = {
        each.day: record
        for each, record in zip(materials, spread(partial(assemble_day, warehouse), materials), strict=True)
    }
    changed = []
    for day in days:
        record, known = records.get(day), ingested.get(day)
        if record is None or not record.files["events"]:  # as when a corrected file no longer holds it
            for each in manifest.steps.values():
                each.pop(day, None)
            manifest.empty_days |= {day: record.assembled_from} if record else {}
            continue
        if day in named:  # which also mends counts that are lost
            manifest.steps["count"].pop(day, None)
        record.arrived_at = (known or record).arrived_at
        if day in named or known is None or known.inputs != record.inputs:
            changed.append(day)
        warehouse.put("ingest", day, record)
    manifest.timezone, manifest.features = timezone, dict(warehouse.settings.columns.features)
    warehouse.commit()
    return changed


def assemble_day(warehouse: Warehouse, materials: Materials) -> Record:
    try:
        return assemble(warehouse, materials)
    except LogError as error:
        present = {name for feed in warehouse.settings.feeds for name in present_files(warehouse, feed)}
        if gone := sorted({part.source for part in materials.parts + materials.clicks} - present):
            hint = f"The rows of {listing(gone, 4)} stay though the file is gone, unless `ignore` names it."
            raise LogError(f"{error} {hint}") from None
        raise
