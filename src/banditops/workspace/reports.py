"""`reports.duckdb`: a link to a database that is built aside and swapped in whole.

No run opens a published file for writing, so an analyst's session blocks nothing.
"""

import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from banditops.database import OFFLINE, Connection, connect, exact_path, literal, prepare, render
from banditops.errors import NoDataError
from banditops.workspace.manifest import (
    Manifest,
    fingerprint,
    flush,
    read_manifest,
    version_of,
    write_manifest,
)

REPORTS = "reports.duckdb"
LIVE_MODEL = "models/live.npz"
# A session that opens the reports for writing locks out all others, so `banditops sql` has its own copy.
SEALED = "sealed.duckdb"
RESULT_TABLES = (
    "arm_ctr",
    "arm_difference",
    "ctr_gap",
    "heterogeneity",
    "model_versions",
    "policy_value",
    "policy_verdict",
)
SESSION_SECONDS = 24 * 3600
STILL_PUBLISHED = 1e18


def is_published(root: Path, manifest: Manifest) -> bool:
    if manifest.reports is None:
        return not manifest.steps["ingest"]
    link = root / REPORTS
    linked = link.is_symlink() and link.exists() and link.readlink() == Path(manifest.reports, REPORTS)
    return linked and manifest.published == _contents(root, manifest)


def publish(root: Path, manifest: Manifest) -> None:
    folder = Path("warehouse/reports", uuid.uuid4().hex)
    (root / folder).mkdir(parents=True)
    _build(root, manifest, folder)
    shutil.copyfile(root / folder / SEALED, root / folder / REPORTS)
    for name in (SEALED, REPORTS):
        flush(root / folder / name)
    # DuckDB 1.x keeps a session's log beside the link, and would replay it into the new file.
    (root / f"{REPORTS}.wal").unlink(missing_ok=True)
    _relink(root / REPORTS, folder / REPORTS)
    if live := manifest.live_model():
        _relink(root / LIVE_MODEL, Path(Path(live).name))

    now = time.time()
    earlier = {
        file: min(until, now + SESSION_SECONDS)
        for file, until in manifest.readable_until.items()
        if until > now
    }
    manifest.readable_until = earlier | dict.fromkeys(manifest.table_files("events"), STILL_PUBLISHED)
    manifest.reports, manifest.published = folder.as_posix(), _contents(root, manifest)
    write_manifest(root, manifest)


@contextmanager
def open_reports(root: Path) -> Iterator[Connection]:
    """The published reports, read-only, in the workspace's time zone."""
    manifest = read_manifest(root)
    if manifest.reports is None:
        raise NoDataError(f"{root} has no reports yet. `banditops run` makes them.")
    with duckdb.connect(root / manifest.reports / SEALED, read_only=True, config=OFFLINE) as connection:
        yield prepare(connection, manifest.timezone)


def _contents(root: Path, manifest: Manifest) -> str:
    return fingerprint(root, manifest.rollback, [list(days.values()) for days in manifest.steps.values()])


def _build(root: Path, manifest: Manifest, folder: Path) -> None:
    with connect() as connection:
        connection.execute(f"attach {literal(root / folder / SEALED)} as reports (storage_version 'v1.4.0')")
        connection.execute("use reports")
        connection.execute(render("report_tables"))
        for table in RESULT_TABLES:
            if files := manifest.table_files(table):
                paths = [exact_path(root / file) for file in files]
                connection.execute(render("load_results", table=table), [paths])
        connection.execute(render("mark_live"), [version_of(manifest.live_model() or "")])
        checks = [
            {"day": day, "check_name": check.name, "status": check.status, "message": check.message}
            for days in manifest.steps.values()
            for day, record in days.items()
            for check in record.checks
        ]
        if checks:
            connection.execute(render("load_health"), [checks])
        if files := manifest.table_files("rejected_rows"):
            connection.execute(render("load_rejects"), [[exact_path(root / file) for file in files]])
        counts = [
            {"day": day, "log": log, "outcome": outcome, "rows": rows}
            for day, record in sorted(manifest.steps["ingest"].items())
            for log, outcomes in record.row_counts.items()
            for outcome, rows in outcomes.items()
        ]
        if counts:
            connection.execute(render("load_row_counts"), [counts])
        events = manifest.table_files("events")
        connection.execute(render("report_events", root=root, folder=folder.as_posix(), files=events))


def _relink(link: Path, target: Path) -> None:
    draft = link.with_name(f".{link.name}.draft")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)
