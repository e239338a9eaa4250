"""The warehouse's table of contents. Replacing this one file commits a change."""

import hashlib
import json
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field
from pydantic_core import to_json

from banditops.errors import WorkspaceError
from banditops.health import Check
from banditops.release import code_version
from banditops.workspace.files import write_whole

FORMAT = 1
MANIFEST = Path("warehouse/manifest.json")

Feed = Literal["logs", "clicks"]
Step = Literal["ingest", "bin", "count", "update", "analyze", "evaluate"]
STEPS: tuple[Step, ...] = get_args(Step)
RESULT_STEPS: tuple[Step, ...] = ("update", "analyze", "evaluate")


class Rejects(BaseModel):
    """The rows of a part that were left out."""

    file: str
    bad: int
    skipped: int
    first_bad: str  # where and why
    maybe_rewarded: int  # of the bad ones, as are the rest
    never_drawn: int  # with a propensity of 0
    arms: dict[str, int]
    weights: dict[str, float]  # each arm's sum of 1 / propensity


class Part(BaseModel):
    """One day's events from one source. Paths are relative to the workspace."""

    source: str
    day: date
    files: list[str]
    rows: int
    rewarded: int
    reward: float
    arms: dict[str, int]
    first: int  # microseconds since the epoch
    last: int
    digest: str  # of the rows, whatever their order
    delivered: int = 0  # when its source was last changed, in nanoseconds
    rejects: Rejects | None = None


class Source(BaseModel):
    """A log file as it was last read. It stays here after the file is deleted."""

    stamp: str  # of its size and modification time
    reading: str  # of the settings that it was read with
    timezone: str
    parts: list[Part]
    earlier: list[Part] = []  # rows that it held before it was rotated
    absent: list[str] = []  # the features that it lacks


class Record(BaseModel):
    """What one step made for one day, and a fingerprint of all that it was made from."""

    inputs: str
    files: dict[str, list[str]]
    checks: list[Check] = []
    made_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    code_version: str = Field(default_factory=code_version)
    settings: str = ""  # their key in the manifest
    first_day: date | None = None  # of its window
    arrived_at: datetime = Field(default_factory=lambda: datetime.now(UTC))  # when its day first came
    sources: list[str] = []  # the log files behind a day's events
    side_files: dict[str, str] = {}  # the stamp of each file of a candidate's that the step read
    bins: dict[str, list[float]] = {}
    assembled_from: str = ""  # a fingerprint of the parts, or of the simulation, behind a day's events
    row_counts: dict[str, dict[str, int]] = {}  # by log and outcome

    @property
    def is_kept(self) -> bool:
        """Retention leaves a record without its files and checks, so that its day is known to be done."""
        return bool(self.checks)


class Rollback(BaseModel):
    file: str
    since: date  # the newest day that had a model when it was made


class Manifest(BaseModel):
    format: int = FORMAT
    timezone: str = "UTC"
    sources: dict[Feed, dict[str, Source]] = {"logs": {}, "clicks": {}}
    steps: dict[Step, dict[date, Record]] = {step: {} for step in STEPS}  # pydantic copies defaults
    features: dict[str, str] = {}  # as the last ingestion found them in the logs
    empty_days: dict[
        date, str
    ] = {}  # whose rows all belong to other days, with what they were assembled from
    rollback: Rollback | None = None
    settings: dict[str, str] = {}  # those that results were made with, as JSON by its fingerprint
    results_from: date = date.min  # retention has dropped what was before these
    events_from: date = date.min
    reports: str | None = None  # the folder of the published reports
    earlier_reports: str | None = None  # which a reader may be about to open
    page: str | None = None  # the reports that the page shows
    published: str | None = None  # a fingerprint of what they were built from
    readable_until: dict[str, float] = {}  # event files that an analyst's open session may still need

    def files(self) -> set[str]:
        sources = [source for feed in self.sources.values() for source in feed.values()]
        parts = [part for source in sources for part in source.parts + source.earlier]
        lists = [
            files
            for days in self.steps.values()
            for record in days.values()
            for files in record.files.values()
        ]
        lists += [part.files for part in parts] + [[part.rejects.file] for part in parts if part.rejects]
        lists += [[self.rollback.file]] if self.rollback else []
        return {file for files in lists for file in files}

    def live_model(self, before: date = date.max) -> str | None:
        """The file of the model that serves this day, by default the next."""
        if self.rollback and self.rollback.since < before:
            return self.rollback.file
        return self.newest_model(before)

    def newest_model(self, before: date) -> str | None:
        published = {day: record for day, record in self.steps["update"].items() if "model" in record.files}
        newest = max((day for day in published if day < before), default=None)
        return None if newest is None else published[newest].files["model"][0]

    def table_files(self, table: str) -> list[str]:
        """Oldest day first."""
        return [
            file
            for days in self.steps.values()
            for day in sorted(days)
            for file in days[day].files.get(table, ())
        ]


def version_of(model_file: str) -> str:
    return Path(model_file).stem.rpartition("-")[2]


def read_manifest(root: Path) -> Manifest:
    path = root / MANIFEST
    if not path.exists() and not any(path.parent.glob("*/")):
        return Manifest()
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] <= FORMAT:
            return Manifest.model_validate(stored)
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        raise WorkspaceError(f"{path} is missing or damaged. Restore the workspace from a copy.") from None
    raise WorkspaceError(f"{root} has format {stored['format']}, from a newer banditops. Upgrade to open it.")


def write_manifest(root: Path, manifest: Manifest) -> None:
    write_whole(root / MANIFEST, manifest.model_dump_json())


def as_json(value: Any) -> str:
    """Settings that are not set are left out, so that a release can add one without outdating results."""
    return to_json(value, exclude_none=True, fallback=str).decode()


def fingerprint(*inputs: Any) -> str:
    return hashlib.sha256(as_json(inputs).encode()).hexdigest()[:16]
