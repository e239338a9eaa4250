"""How the last runs went. No result depends on it, so one that is lost or damaged starts afresh."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path

from pydantic import BaseModel, Field

from banditops.errors import BanditopsError
from banditops.workspace.files import write_whole
from banditops.workspace.manifest import MANIFEST

JOURNAL = MANIFEST.with_name("journal.json")


class Failure(BaseModel):
    message: str
    day: date | None = None
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def of(cls, error: BaseException, day: date | None = None) -> "Failure":
        is_plain = isinstance(error, BanditopsError | OSError)
        return cls(message=str(error) if is_plain else f"{type(error).__name__}: {error}", day=day)


class Journal(BaseModel):
    started_at: datetime | None = None  # of a run that has not ended
    ended_at: datetime | None = None
    failures: dict[str, Failure] = {}  # by step, until it next succeeds
    told: dict[str, list[str]] = {}  # the notices that each block has had
    blocks: list[str] = []  # whom to tell if the settings themselves are broken


def read_journal(root: Path) -> Journal:
    try:
        return Journal.model_validate_json((root / JOURNAL).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return Journal()


@contextmanager
def editing_journal(root: Path) -> Iterator[Journal]:
    """For the holder of the workspace's lock."""
    journal = read_journal(root)
    before = journal.model_dump_json()
    yield journal
    if journal.model_dump_json() != before:
        with suppress(OSError):  # a full disk must not hide the error that is being noted
            write_whole(root / JOURNAL, journal.model_dump_json())
