"""What a workspace publishes, and how to read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from banditops.database import OFFLINE, Connection, prepare
from banditops.errors import NoDataError
from banditops.workspace.manifest import Manifest, read_manifest
from banditops.workspace.settings import load_settings

REPORTS = "reports.duckdb"
PAGE = "report.html"
LIVE_MODEL = "models/live.npz"
# A session that opens the reports for writing locks out all others, so `banditops sql` has its own copy.
SEALED = "sealed.duckdb"


@contextmanager
def open_reports(root: Path, manifest: Manifest | None = None) -> Iterator[Connection]:
    """The published reports, read-only, in the workspace's time zone."""
    manifest = manifest or read_manifest(root)
    if manifest.reports is None:
        load_settings(root)  # says so if it is no workspace at all
        raise NoDataError(f"{root} has no reports yet. `banditops run` makes them.")
    with duckdb.connect(root / manifest.reports / SEALED, read_only=True, config=OFFLINE) as connection:
        yield prepare(connection, manifest.timezone)
