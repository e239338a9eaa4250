"""Keeps the warehouse in step with the log files. Deleting or rotating a file loses no stored event."""

import glob
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from pathlib import Path

from banditops.database import Connection, connect
from banditops.errors import NoDataError, SettingsError
from banditops.logs.files import open_log
from banditops.workspace.events import holds_same_events, store_parts, without_period
from banditops.workspace.manifest import MANIFEST, Part, Source, fingerprint
from banditops.workspace.settings import FILE_NAME, LogSettings
from banditops.workspace.warehouse import Warehouse

END_OF_TIME = 2**62
FOLDER_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".pq")


def find_logs(root: Path, pattern: str) -> dict[str, Path]:
    """The files that a path, folder or glob names. Those inside the workspace get names that move with it."""
    exact = root / Path(pattern).expanduser()
    matches = [exact] if exact.exists() else [root / name for name in _glob(pattern, root)]
    paths = [path for match in matches for path in (_logs_in(match) if match.is_dir() else [match])]
    return {
        (path.relative_to(root) if path.is_relative_to(root) else path).as_posix(): path
        for path in sorted(paths)
        if not path.is_relative_to(root / MANIFEST.parent) and path != root / FILE_NAME
    }


def files_to_read(warehouse: Warehouse, days: Collection[date] = ()) -> dict[str, Path]:
    """Those that are new or changed, or that hold one of these days."""
    logs, sources = _log_settings(warehouse), warehouse.manifest.sources
    present = find_logs(warehouse.root, logs.path)
    if not present and not sources:
        raise NoDataError(f"No file matches {logs.path!r}, the `path` in {warehouse.root / FILE_NAME}.")
    for name, source in sources.items():
        kept = source.earlier or (name not in present and source.parts)
        if kept and source.timezone != warehouse.settings.timezone:
            raise SettingsError(
                f"Events from {name} are stored by days in {source.timezone}, and the file no longer holds "
                "them. Put `timezone` back, or start a new workspace."
            )
    reading = _reading(warehouse)
    return {
        name: path
        for name, path in present.items()
        if (known := sources.get(name)) is None
        or (known.stamp, known.reading) != (stamp(path), reading)
        or any(part.day in days for part in known.parts)
    }


def read_source(warehouse: Warehouse, name: str, path: Path) -> Source:
    logs, timezone = _log_settings(warehouse), warehouse.settings.timezone
    version = stamp(path)  # first, so that a file which grows meanwhile is read again
    with connect(timezone) as connection, open_log(connection, path, logs.names, logs.encoding) as table:
        parts = store_parts(connection, warehouse, table, name)
    return Source(stamp=version, reading=_reading(warehouse), timezone=timezone, parts=parts)


def adopt_sources(warehouse: Warehouse, fresh: dict[str, Source]) -> None:
    """Puts newly read files in the manifest, in place of what they restate."""
    sources = warehouse.manifest.sources
    for name, source in fresh.items():
        # Exports leave files with only a header for quiet hours. One that has lost its rows is a fault.
        if not source.parts and (
            (name in sources and sources[name].parts)
            or not any(other.parts for other in (sources | fresh).values())
        ):
            raise NoDataError(f"{name} has no rows below its header.")
    present = find_logs(warehouse.root, _log_settings(warehouse).path)
    arrivals = defaultdict(list)
    with connect() as connection:
        for name, source in fresh.items():
            if name in sources:
                source.earlier = _rotated_out(connection, warehouse, sources[name], source)
            for part in source.parts:
                arrivals[part.day].append(part)
        sources.update(fresh)
        for name, source in sources.items():
            source.earlier = _not_redelivered(connection, warehouse, source.earlier, arrivals)
            if name not in present:
                source.parts = _not_redelivered(connection, warehouse, source.parts, arrivals)


def parts_by_day(warehouse: Warehouse) -> dict[date, list[Part]]:
    """The same rows under two file names count once."""
    days: dict[date, dict[str, Part]] = defaultdict(dict)
    for _, source in sorted(warehouse.manifest.sources.items()):
        for part in source.earlier + source.parts:
            days[part.day].setdefault(part.digest, part)
    return {day: list(days[day].values()) for day in sorted(days)}


def _rotated_out(connection: Connection, warehouse: Warehouse, old: Source, new: Source) -> list[Part]:
    """A file that now starts on a later day, or after its old end, has moved on: what came before stays.

    Any other change is a correction, which replaces all that the file held.
    """
    if not new.parts:
        return old.earlier
    start, stay = new.parts[0], old.earlier
    if (
        old.parts
        and old.reading == new.reading
        and (start.day > old.parts[0].day or start.first > old.parts[-1].last)
    ):
        stay = stay + old.parts
    end = new.parts[-1].last if stay is old.earlier else END_OF_TIME
    return [rest for part in stay for rest in without_period(connection, warehouse, part, start.first, end)]


def _not_redelivered(
    connection: Connection, warehouse: Warehouse, kept: list[Part], arrivals: dict[date, list[Part]]
) -> list[Part]:
    """Rows whose file is gone give way to the same impressions under another name."""

    def remains(part: Part) -> list[Part]:
        pieces = [part]
        for new in arrivals.get(part.day, ()):
            if new.source != part.source and holds_same_events(connection, warehouse, part, new):
                cuts = (without_period(connection, warehouse, piece, new.first, new.last) for piece in pieces)
                pieces = [piece for cut in cuts for piece in cut]
        return pieces

    return [piece for part in kept for piece in remains(part)]


def _log_settings(warehouse: Warehouse) -> LogSettings:
    assert warehouse.settings.logs is not None, "a simulation has no log files"
    return warehouse.settings.logs


def _reading(warehouse: Warehouse) -> str:
    return fingerprint(_log_settings(warehouse).model_dump(exclude={"path"}), warehouse.settings.timezone)


def stamp(path: Path) -> str:
    """Changes when the file does."""
    if not path.exists():
        return "missing"
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


def _glob(pattern: str, root: Path) -> list[str]:
    return glob.glob(str(Path(pattern).expanduser()), root_dir=root, recursive=True)  # noqa: PTH207 (absolute patterns)


def _logs_in(folder: Path) -> Iterator[Path]:
    for name in _glob("**", folder):
        if name.lower().endswith(FOLDER_SUFFIXES) and (folder / name).is_file():
            yield folder / name
