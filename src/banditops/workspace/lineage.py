"""The report tables that describe the warehouse itself."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from banditops.health import Check
from banditops.workspace import plan
from banditops.workspace.journal import read_journal
from banditops.workspace.manifest import RESULT_STEPS
from banditops.workspace.warehouse import Warehouse

Row = dict[str, Any]


def lineage_rows(warehouse: Warehouse) -> list[Row]:
    manifest, rows = warehouse.manifest, []
    for step in ("ingest", *RESULT_STEPS):
        first, pending = plan.first_open_day(warehouse, step), set(plan.pending_days(warehouse, step))
        rows += [
            {
                "day": day,
                "window_start": record.first_day or day,
                "step": step,
                "stale": None if day < first else day in pending,
                "made_at": record.made_at,
                "code_version": record.code_version,
                "inputs": record.inputs,
                "files": [*record.sources, *record.side_files],
                "settings": manifest.settings[record.settings],
            }
            for day, record in manifest.steps[step].items()
            if record.is_kept
        ]
    return sorted(rows, key=lambda row: row["day"])


def health_rows(warehouse: Warehouse, lineage: Sequence[Row]) -> list[Row]:
    """Two steps may run the same check, and the later step's result stands."""
    found = [
        (day, check)
        for records in warehouse.manifest.steps.values()
        for day, record in records.items()
        for check in record.checks
    ]
    stale = defaultdict(list)
    for row in (row for row in lineage if row["stale"]):
        stale[row["day"]].append(row["step"])
    for day, steps in stale.items():
        message = f"Events or settings have changed since these were made: {', '.join(steps)}."
        found.append((day, Check("stale", "warn", f"{message} The next run redoes them.")))
    for step, failure in read_journal(warehouse.root).failures.items():
        if failure.day:
            found.append((failure.day, Check(step, "fail", f"The step failed. {failure.message}")))
    latest = {(day, check.name): check for day, check in found}
    return [
        {"day": day, "check_name": name, "status": check.status, "message": check.message}
        for (day, name), check in sorted(latest.items())
    ]


def row_count_rows(warehouse: Warehouse) -> list[Row]:
    return [
        {"day": day, "log": log, "outcome": outcome, "rows": rows}
        for day, record in sorted(warehouse.manifest.steps["ingest"].items())
        for log, outcomes in record.row_counts.items()
        for outcome, rows in outcomes.items()
    ]
