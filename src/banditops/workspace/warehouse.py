"""A workspace's private store: files that never change, and a manifest that says which of them count."""

import uuid
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from banditops.database import Connection, connect
from banditops.workspace.files import flush
from banditops.workspace.manifest import (
    MANIFEST,
    STEPS,
    Record,
    Step,
    as_json,
    fingerprint,
    read_manifest,
    write_manifest,
)
from banditops.workspace.settings import load_settings


class Warehouse:
    """A snapshot of a workspace. Change it only inside `locked`."""

    def __init__(self, root: Path | str) -> None:
        self.settings = load_settings(Path(root))
        self.root = Path(root).resolve()
        # Fixed once, so that a run that crosses midnight agrees with itself.
        self.today = datetime.now(ZoneInfo(self.settings.timezone)).date()
        self.reload()

    def __getstate__(self) -> dict[str, Any]:
        """Jobs on other machines write new files, and only this process knows the manifest."""
        return {name: getattr(self, name) for name in ("settings", "root", "today")}

    def reload(self) -> None:
        """Drops whatever has not been committed."""
        self.manifest = read_manifest(self.root)
        self._durable = self.manifest.files()

    @property
    def newest_day(self) -> date | None:
        return max(self.manifest.steps["ingest"], default=None)

    @cached_property
    def setting_prints(self) -> dict[Step, str]:
        """A fingerprint of the settings that each step depends on."""
        return {step: fingerprint(self.settings.of_step(step)) for step in STEPS}

    def folder(self, name: str) -> Path:
        path = self.root / MANIFEST.parent / name
        path.mkdir(exist_ok=True)
        return path

    def new_path(self, folder: str, suffix: str = "") -> Path:
        """A name that no other process or machine will pick. Nothing reads it before a commit names it."""
        return self.folder(folder) / f"{uuid.uuid4().hex}{suffix}"

    def relative(self, path: Path | str) -> str:
        return Path(path).relative_to(self.root).as_posix()

    def connect(self, timezone: str = "UTC") -> Connection:
        """For work on events, which may not fit in memory."""
        return connect(timezone, self.folder("scratch"))

    def put(self, step: Step, day: date, record: Record) -> None:
        """The next commit stores it."""
        record.settings = self.setting_prints[step]
        if record.settings not in self.manifest.settings:
            self.manifest.settings[record.settings] = as_json(self.settings.of_step(step))
        self.manifest.steps[step][day] = record

    def commit(self) -> None:
        files = self.manifest.files()
        new = [Path(file) for file in files - self._durable]
        for path in {*new, *(folder for file in new for folder in file.parents)}:
            flush(self.root / path)
        write_manifest(self.root, self.manifest)
        self._durable = files
