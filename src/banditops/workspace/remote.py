"""Log files in S3-compatible storage, or any other that fsspec can list."""

import glob
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from banditops.errors import LogError, SettingsError
from banditops.faults import is_system_fault


def is_url(pattern: str) -> bool:
    if re.search(r"://[^/]*:[^/]*@", pattern):
        raise SettingsError(
            "A log's URL must not hold a password, since errors and reports name it. Use the environment."
        )
    return "://" in pattern


@dataclass(frozen=True)
class RemoteFile:
    """An object appears whole or not at all, so it is never seen while it is written."""

    url: str
    size: int
    changed_at: int  # in nanoseconds
    version: str

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.url.partition("://")[2])

    def stamp(self) -> str:
        return f"{self.size}:{self.version}"

    def is_being_written(self, settle_seconds: float) -> bool:
        return False

    @contextmanager
    def fetched(self, scratch: Path | None) -> Iterator[Path]:
        """Under its own folders, whose names may hold columns or its day."""
        with tempfile.TemporaryDirectory(prefix="banditops-", dir=scratch) as folder:
            copy = Path(folder, *(part for part in self.path.parts if part not in ("/", "..")))
            copy.parent.mkdir(parents=True, exist_ok=True)
            with _storage(self.url) as (storage, key):
                storage.get_file(key, str(copy))
            try:
                yield copy
            except LogError as error:
                raise type(error)(str(error).replace(str(copy), self.url)) from None


def list_remote(pattern: str) -> tuple[list[RemoteFile], bool]:
    """The files, and whether the pattern is a folder."""
    with _storage(pattern) as (storage, key):
        found = storage.glob(key, detail=True) if glob.has_magic(key) else storage.find(key, detail=True)
        start = pattern.rstrip("/").removesuffix(key)  # with the host, where the storage has one
        files = [
            RemoteFile(start + name, about["size"], *_version(storage, name, about))
            for name, about in sorted(found.items())
            if about["type"] == "file" and not name.endswith("/")
        ]
        return files, not glob.has_magic(key) and key not in found


def _version(storage: Any, name: str, about: dict[str, Any]) -> tuple[int, str]:
    # S3's listing has both. Elsewhere it costs a request a file.
    changed_at = round((about.get("LastModified") or storage.modified(name)).timestamp() * 1e9)
    return changed_at, about.get("ETag", str(changed_at))


@contextmanager
def _storage(url: str) -> Iterator[tuple[Any, str]]:
    from fsspec.core import url_to_fs

    try:
        opened = url_to_fs(url, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise SettingsError(f"{url} cannot be opened: {error}. For S3, install banditops[s3].") from None
    try:
        yield opened
    except (PermissionError, FileNotFoundError) as error:
        raise LogError(f"{url} cannot be read: {error}") from None
    except Exception as error:  # each kind of storage has errors of its own
        if is_system_fault(error):
            raise
        raise ConnectionError(f"{url} cannot be reached: {error}") from None
