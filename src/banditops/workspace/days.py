"""Makes stored parts into a day's events. A day is replaced whole, never added to."""

from collections.abc import Sequence
from datetime import date

from banditops.database import connect
from banditops.errors import NoDataError
from banditops.health import Check
from banditops.workspace.events import require_no_repeats
from banditops.workspace.manifest import Part, Record, fingerprint
from banditops.workspace.plan import require_data, today
from banditops.workspace.sources import parts_by_day
from banditops.workspace.warehouse import Warehouse


def events_record(inputs: str, parts: Sequence[Part]) -> Record:
    rows, reward = sum(part.rows for part in parts), sum(part.reward for part in parts)
    sources = sorted({part.source for part in parts})
    origin = sources[0] if len(sources) == 1 else f"{len(sources)} files"
    message = f"{rows:,} impressions with a reward of {reward:,.10g}, from {origin}."
    return Record(
        inputs=inputs,
        files={"events": [file for part in parts for file in part.files]},
        checks=[Check("volume", "ok" if reward else "warn", message)],
    )


def commit_days(warehouse: Warehouse, named: Sequence[date]) -> list[date]:
    """Takes in the named days, or else every day that is over, and restates those whose rows changed."""
    manifest, timezone = warehouse.manifest, warehouse.settings.timezone
    available, ingested = parts_by_day(warehouse), manifest.steps["ingest"]
    require_data(named, available, f"The logs have no rows in {timezone}")
    wanted = {*ingested, *(named or (day for day in available if day < today(warehouse)))}
    if not wanted:
        raise NoDataError(
            f"The logs start on {min(available)}, which is not over in {timezone}. "
            "To take in a day that is not over, name it with --day."
        )
    changed = []
    with connect() as connection:
        for day in sorted(wanted):
            if day not in available:  # a corrected file no longer holds it
                for records in manifest.steps.values():
                    records.pop(day, None)
                continue
            parts = available[day]
            record = events_record(fingerprint(sorted(part.digest for part in parts)), parts)
            if day in named or day not in ingested or ingested[day].inputs != record.inputs:
                require_no_repeats(connection, warehouse, day, parts)
                changed.append(day)
            ingested[day] = record
    manifest.timezone = timezone
    warehouse.commit()
    return changed
