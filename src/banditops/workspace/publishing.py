"""`reports.duckdb` is a link to a database that is built aside and swapped in whole.

No run opens a published file for writing, so an analyst's session blocks nothing.
"""

import shutil
import time
from pathlib import Path

from banditops.release import code_version
from banditops.workspace.files import flush, is_linked, relink, write_whole
from banditops.workspace.lineage import health_rows, lineage_rows
from banditops.workspace.manifest import fingerprint
from banditops.workspace.plan import is_current
from banditops.workspace.report_database import build_reports
from banditops.workspace.reports import LIVE_MODEL, PAGE, REPORTS, SEALED, open_reports
from banditops.workspace.warehouse import Warehouse

SESSION_SECONDS = 24 * 3600
STILL_PUBLISHED = 1e18


def is_published(warehouse: Warehouse) -> bool:
    root, manifest = warehouse.root, warehouse.manifest
    if manifest.reports is None:
        return not manifest.steps["ingest"]
    return (
        all(is_linked(link, target) for link, target in _links(warehouse).items())
        and _has_database(warehouse, _contents(warehouse))
        and manifest.page == manifest.reports
        and (root / PAGE).exists()
    )


def publish(warehouse: Warehouse) -> None:
    root, manifest = warehouse.root, warehouse.manifest
    if manifest.reports is None and not manifest.steps["ingest"]:
        return
    if not _has_database(warehouse, contents := _contents(warehouse)):
        _publish_database(warehouse, contents)
    _link_published(warehouse)
    if manifest.page != manifest.reports or not (root / PAGE).exists():
        from banditops.report.page import render_page

        with open_reports(root, manifest) as connection:
            write_whole(root / PAGE, render_page(connection, warehouse.settings.name))
        manifest.page = manifest.reports
        warehouse.commit()


def _link_published(warehouse: Warehouse) -> None:
    """Points the links at what the manifest says is live."""
    for link, target in _links(warehouse).items():
        if not is_linked(link, target):
            # DuckDB 1.x keeps a session's log beside the link, and would replay it into the new file.
            link.with_name(f"{link.name}.wal").unlink(missing_ok=True)
            relink(link, target)


def link_newest_model(warehouse: Warehouse) -> None:
    """Without waiting for the reports. A run that stops while it catches up leaves the live model alone."""
    if warehouse.newest_day and is_current(warehouse, "update", warehouse.newest_day):
        _link_published(warehouse)


def _links(warehouse: Warehouse) -> dict[Path, Path]:
    root, reports, live = warehouse.root, warehouse.manifest.reports, warehouse.manifest.live_model()
    model = {root / LIVE_MODEL: Path(Path(live).name)} if live else {}
    return model | ({root / REPORTS: Path(reports, REPORTS)} if reports else {})


def _has_database(warehouse: Warehouse, contents: str) -> bool:
    folder = warehouse.root / (warehouse.manifest.reports or "")
    return warehouse.manifest.published == contents and all(
        (folder / name).exists() for name in (REPORTS, SEALED)
    )


def _contents(warehouse: Warehouse) -> str:
    made = [f"{row['day']} {row['made_at']} {row['stale']}" for row in lineage_rows(warehouse)]
    unwell = [row["message"] for row in health_rows(warehouse, []) if row["status"] == "fail"]
    live = warehouse.manifest.live_model()
    return fingerprint(warehouse.root, warehouse.settings.name, code_version(), live, made, unwell)


def _publish_database(warehouse: Warehouse, contents: str) -> None:
    manifest, folder = warehouse.manifest, warehouse.new_path("reports")
    folder.mkdir()
    build_reports(warehouse, folder)
    shutil.copyfile(folder / SEALED, folder / REPORTS)
    for path in (*folder.iterdir(), folder, folder.parent):
        flush(path)
    now = time.time()
    earlier = {
        file: min(until, now + SESSION_SECONDS)
        for file, until in manifest.readable_until.items()
        if until > now
    }
    manifest.readable_until = earlier | dict.fromkeys(manifest.table_files("events"), STILL_PUBLISHED)
    manifest.earlier_reports, manifest.reports = manifest.reports, warehouse.relative(folder)
    manifest.published = contents
    warehouse.commit()
