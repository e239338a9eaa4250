"""A workspace's private store: files that never change, and a manifest that says which of them count."""

import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from filelock import FileLock, Timeout

from banditops.workspace.manifest import MANIFEST, Record, Step, flush, read_manifest, write_manifest
from banditops.workspace.reports import is_published, publish
from banditops.workspace.settings import load_settings

DATA_FOLDERS = ("events", "rejects", "counts", "results", "reports", "scratch")


class Warehouse:
    """A snapshot of a workspace. Change it only inside `writing`."""

    def __init__(self, root: Path | str) -> None:
        self.settings = load_settings(Path(root))
        self.root = Path(root).resolve()
        self.manifest = read_manifest(self.root)
        self._durable = self.manifest.files()

    @property
    def today(self) -> date:
        return datetime.now(ZoneInfo(self.settings.timezone)).date()

    def new_path(self, folder: str, suffix: str = "") -> Path:
        """A name that no other process or machine will pick. Nothing reads it before a commit names it."""
        return self.folder(folder) / f"{uuid.uuid4().hex}{suffix}"

    def folder(self, name: str) -> Path:
        path = self.root / MANIFEST.parent / name
        path.mkdir(exist_ok=True)
        return path

    def relative(self, path: Path | str) -> str:
        return Path(path).relative_to(self.root).as_posix()

    def record(self, step: Step, day: date, record: Record) -> None:
        self.manifest.steps[step][day] = record
        self.commit()

    def commit(self) -> None:
        files = self.manifest.files()
        for file in files - self._durable:
            flush(self.root / file)
        write_manifest(self.root, self.manifest)
        self._durable = files


@contextmanager
def writing(root: Path | str) -> Iterator[Warehouse]:
    """The workspace, for one writer at a time. Flows nest, and the outermost publishes what was committed."""
    root = Warehouse(root).root
    (root / MANIFEST.parent).mkdir(exist_ok=True)
    lock = FileLock(root / MANIFEST.with_name("lock"), is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logging.getLogger("banditops").warning("Waiting for another run in %s to finish", root)
        lock.acquire()
    try:
        warehouse = Warehouse(root)
        if not (root / MANIFEST).exists():
            warehouse.commit()
        try:
            yield warehouse
        finally:
            if lock.lock_counter == 1:
                _finish(root)
    finally:
        lock.release()


def _finish(root: Path) -> None:
    manifest = read_manifest(root)  # from disk: a failed step may have changed the one in memory
    previous = manifest.reports
    if not is_published(root, manifest):
        publish(root, manifest)
    needed = manifest.files() | {
        file for file, until in manifest.readable_until.items() if until > time.time()
    }
    for folder in DATA_FOLDERS:
        # Deepest first, so that a folder is empty by the time that it is reached.
        for path in sorted((root / MANIFEST.parent / folder).rglob("*"), reverse=True):
            name = path.relative_to(root)
            if path.is_dir():
                if not any(path.iterdir()):
                    path.rmdir()
            elif name.as_posix() not in needed and name.parent.as_posix() not in (manifest.reports, previous):
                path.unlink()
