"""Builds the report database."""

import json
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import duckdb
from pydantic_core import to_json

from banditops.database import Connection, exact_path, literal, render
from banditops.release import code_version
from banditops.workspace.lineage import health_rows, lineage_rows, row_count_rows
from banditops.workspace.manifest import Step, version_of
from banditops.workspace.reports import SEALED
from banditops.workspace.warehouse import Warehouse

RESULT_TABLES: dict[Step, tuple[str, ...]] = {
    "update": ("model_versions",),
    "analyze": ("arm_ctr", "arm_difference", "ctr_gap", "heterogeneity", "traffic"),
    "evaluate": ("policy_value", "policy_verdict", "bandit_gain"),
}
LOADED = "loaded.json"  # beside a database: the code that built it, and the result files in it


def build_reports(warehouse: Warehouse, folder: Path) -> None:
    root, manifest, lineage = warehouse.root, warehouse.manifest, lineage_rows(warehouse)
    made = {
        "lineage": lineage,
        "health": health_rows(warehouse, lineage),
        "row_counts": row_count_rows(warehouse),
    }
    with warehouse.connect() as connection:
        loaded = _attach_earlier(connection, warehouse)
        connection.execute(f"attach {literal(folder / SEALED)} as reports (storage_version 'v1.4.0')")
        connection.execute("use reports; begin")
        connection.execute(render("report_tables"))
        for step, tables in RESULT_TABLES.items():
            for table in tables:
                _load_results(connection, warehouse, step, table, loaded)
        connection.execute(render("mark_live"), [version_of(manifest.live_model() or "")])
        for table, rows in made.items():
            path = warehouse.new_path("scratch")
            path.write_bytes(b"\n".join(map(to_json, rows)))
            _load_rows(connection, table, [path] if rows else [])
        _load_rows(
            connection, "rejected_rows", [root / file for file in manifest.table_files("rejected_rows")]
        )
        events = {"files": manifest.table_files("events"), "newest": warehouse.newest_day}
        connection.execute(render("report_events", root=root, folder=warehouse.relative(folder), **events))
        connection.execute(render("comment_events", columns=connection.table("events").columns))
        connection.execute("commit; checkpoint reports")  # on closing, a full disk would go unnoticed
    files = [
        file for tables in RESULT_TABLES.values() for table in tables for file in manifest.table_files(table)
    ]
    (folder / LOADED).write_text(json.dumps({code_version(): files}), encoding="utf-8")


def _attach_earlier(connection: Connection, warehouse: Warehouse) -> set[str]:
    """The result files that the last reports hold. Copying their rows spares opening a year of files."""
    if warehouse.manifest.reports is None:
        return set()
    folder = warehouse.root / warehouse.manifest.reports
    try:
        loaded = json.loads((folder / LOADED).read_bytes())[code_version()]
        connection.execute(f"attach {literal(folder / SEALED)} as earlier (read_only)")
    except (OSError, KeyError, ValueError, duckdb.Error):
        return set()
    return set(loaded)


def _load_results(
    connection: Connection, warehouse: Warehouse, step: Step, table: str, loaded: set[str]
) -> None:
    """In order of days."""
    records = sorted(warehouse.manifest.steps[step].items())
    files = {day: record.files[table][0] for day, record in records if table in record.files}
    kept = list(takewhile(lambda day: files[day] in loaded, files))
    if kept:
        connection.execute(render("keep_results", table=table), [kept])
    if new := list(files.values())[len(kept) :]:
        paths = [exact_path(warehouse.root / file) for file in new]
        connection.execute(render("load_results", table=table), [paths])


def _load_rows(connection: Connection, table: str, paths: Sequence[Path]) -> None:
    if paths:
        target = connection.table(table)
        columns = zip(target.columns, map(str, target.types), strict=True)
        connection.execute(render("load_rows", table=table, columns=columns), [list(map(exact_path, paths))])
