"""Takes days in. A day is replaced whole, never added to."""

from collections.abc import Sequence
from datetime import date

from banditops.database import Connection, connect
from banditops.errors import LogError, NoDataError, listing
from banditops.workspace.assembly import assemble
from banditops.workspace.manifest import Record
from banditops.workspace.materials import Materials, materials_by_day
from banditops.workspace.plan import require_data
from banditops.workspace.sources import parts_by_day
from banditops.workspace.warehouse import Warehouse


def available_days(warehouse: Warehouse) -> dict[date, Materials]:
    if available := materials_by_day(warehouse):
        return available
    if parts_by_day(warehouse, "logs"):
        raise NoDataError("The click log does not reach the end of any request's window yet.")
    raise NoDataError("No log file is complete yet.")


def commit_days(warehouse: Warehouse, named: Sequence[date]) -> list[date]:
    """Takes in the named days, or else every day that is over, and restates those whose rows changed."""
    manifest, timezone = warehouse.manifest, warehouse.settings.timezone
    available, ingested = available_days(warehouse), manifest.steps["ingest"]
    settled = " whose clicks are known" if warehouse.settings.clicks else ""
    require_data(named, available, f"The logs have no rows{settled} in {timezone}")
    wanted = {*ingested, *(named or (day for day in available if day < warehouse.today))}
    if not wanted:
        raise NoDataError(
            f"The logs start on {min(available)}, which is not over in {timezone}. "
            "To take in a day that is not over, name it with --day."
        )
    changed = []
    with connect() as connection:
        for day in sorted(wanted):
            known = ingested.get(day)
            if (
                day in available
                and day not in named
                and known
                and known.assembled_from == available[day].fingerprint
            ):
                continue
            record = _assemble(connection, warehouse, available[day]) if day in available else None
            if record is None or not record.files["events"]:  # as when a corrected file no longer holds it
                for records in manifest.steps.values():
                    records.pop(day, None)
                continue
            ingested[day] = record
            if day in named or known is None or known.inputs != record.inputs:
                changed.append(day)
    manifest.timezone = timezone
    warehouse.commit()
    return changed


def _assemble(connection: Connection, warehouse: Warehouse, materials: Materials) -> Record:
    try:
        return assemble(connection, warehouse, materials)
    except LogError as error:
        names = {part.source for part in materials.parts + materials.clicks}
        if gone := sorted(name for name in names if not (warehouse.root / name).exists()):
            hint = f"The rows of {listing(gone, 4)} stay though the file is gone, unless `ignore` names it."
            raise LogError(f"{error} {hint}") from None
        raise
