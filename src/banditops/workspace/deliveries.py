"""Log files as they lie in the user's folders."""

import glob
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePath

import psutil

from banditops.logs.files import FORMATS
from banditops.logs.formats.text import OPENERS, kind_of
from banditops.workspace.manifest import MANIFEST
from banditops.workspace.remote import RemoteFile, is_url, list_remote
from banditops.workspace.reports import PAGE, REPORTS
from banditops.workspace.settings import FILE_NAME

# What writers call a file until it is done, and their own records.
DRAFT_SUFFIXES = (".tmp", ".part", ".partial", ".crdownload", ".filepart", "._copying_", ".wal")
DRAFT_NAMES = (
    "~$",
    "_SUCCESS",
    "_temporary",
    "_metadata",
    "_common_metadata",
    "_started_",
    "_committed_",
    "_delta_log",
)
OWN_FILES = (FILE_NAME, REPORTS, PAGE, MANIFEST.parent.name, "models")
IDLE_SECONDS = 3600  # after which a writer that keeps a file open is taken to be done with it


@dataclass(frozen=True)
class LocalFile:
    path: Path

    @property
    def url(self) -> str:
        return str(self.path)

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @property
    def changed_at(self) -> int:
        return self.path.stat().st_mtime_ns

    def stamp(self) -> str:
        return stamp(self.path)

    def is_being_written(self, settle_seconds: float) -> bool:
        return is_being_written(self.path, settle_seconds)

    def fetched(self, scratch: Path | None) -> AbstractContextManager[Path]:
        return nullcontext(self.path)


LogFile = LocalFile | RemoteFile


def find_logs(root: Path, pattern: str) -> dict[str, LogFile]:
    """The files that a path, folder or glob names. Those inside the workspace get names that move with it."""
    if is_url(pattern):
        files, is_folder = list_remote(pattern)
        return {
            file.url: file
            for file in files
            if not _is_draft(file.path) and (not is_folder or _is_log(Path(file.path)))
        }
    exact, inside = root / Path(pattern).expanduser(), f"{root}/"
    matches = [exact] if exact.exists() else [root / name for name in _glob(pattern, root)]
    paths = [path for match in matches for path in (_logs_in(match) if match.is_dir() else [match])]
    names = {str(path).removeprefix(inside): path for path in sorted(paths)}
    return {
        name: LocalFile(path)
        for name, path in names.items()
        if path == exact or not (_is_draft(path) or name.partition("/")[0] in OWN_FILES)
    }


def from_workspace(root: Path, pattern: str) -> str:
    """Logs inside the workspace get a path that moves with it."""
    if is_url(pattern):
        return pattern
    given = Path(pattern).expanduser()
    parts = given.parts
    fixed = (
        len(parts)
        if given.exists()
        else next((at for at, part in enumerate(parts) if glob.has_magic(part)), 0)
    )
    base = Path(*parts[:fixed])
    # The last name may be a link that is repointed to each new export.
    base = base.parent.resolve() / base.name if base.is_file() else base.resolve()
    if base.is_relative_to(root):
        base = base.relative_to(root)
    return str(Path(glob.escape(str(base)), *parts[fixed:]) if parts[fixed:] else base)


def stamp(path: Path) -> str:
    """Changes when the file does, or the log that DuckDB keeps beside a database."""
    statuses = (each.stat() for each in (path, path.with_name(f"{path.name}.wal")) if each.exists())
    return " ".join(f"{status.st_size}:{status.st_mtime_ns}" for status in statuses) or "missing"


def is_being_written(path: Path, settle_seconds: float) -> bool:
    """It changes while it is watched, or a process on this machine has it open for writing."""
    before, age = stamp(path), time.time() - path.stat().st_mtime
    time.sleep(min(settle_seconds, max(0, settle_seconds - age)))
    if stamp(path) != before:
        return True
    if age > IDLE_SECONDS:
        return False
    # Only Linux says how a file is open.
    files = (
        file for process in psutil.process_iter(["open_files"]) for file in process.info["open_files"] or ()
    )
    real = str(path.resolve())
    return any(file.path == real and getattr(file, "mode", "r") != "r" for file in files)


def _is_draft(path: PurePath) -> bool:
    return path.suffix.lower() in DRAFT_SUFFIXES or any(part.startswith(DRAFT_NAMES) for part in path.parts)


def _glob(pattern: str, root: Path) -> list[str]:
    return glob.glob(str(Path(pattern).expanduser()), root_dir=root, recursive=True)  # noqa: PTH207 (absolute patterns)


def _logs_in(folder: Path) -> Iterator[Path]:
    for path in (folder / name for name in _glob("**", folder)):
        if _is_log(path) and path.is_file():
            yield path


def _is_log(path: Path) -> bool:
    return not path.name.startswith(".") and (
        kind_of(path) in (*FORMATS, ".log") or path.suffix.lower() in OPENERS
    )
