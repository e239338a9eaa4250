"""Changes to a workspace's files that a reader, a crash or a power cut sees whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which then takes the path's place."""
    draft = path.with_name(f".{path.name}.draft")
    draft.unlink(missing_ok=True)
    try:
        yield draft
        if not draft.is_symlink():
            flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    flush(path.parent)


def write_whole(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def is_linked(link: Path, target: Path) -> bool:
    return link.is_symlink() and link.readlink() == target


def relink(link: Path, target: Path) -> None:
    with replacing(link) as draft:
        draft.symlink_to(target)


def flush(path: Path) -> None:
    """A file's content to disk, or a folder's names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
