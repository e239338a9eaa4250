"""Keeps the warehouse in step with the log files. Deleting or rotating a file loses no stored event."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date
from pathlib import Path

from banditops.database import Connection, connect
from banditops.errors import BanditopsError, LogError, NoDataError, SettingsError, listing
from banditops.logs.columns import locate
from banditops.logs.files import open_log
from banditops.workspace.deliveries import find_logs, is_being_written, stamp
from banditops.workspace.events import holds_same_events, store_parts, without_period
from banditops.workspace.manifest import Feed, Part, Source, fingerprint
from banditops.workspace.settings import FILE_NAME, FeedSettings
from banditops.workspace.warehouse import Warehouse

END_OF_TIME = 2**62
LARGE_BYTES = 5_000_000
NOT_PART_OF_READING = {"path", "bad_share", "settle_seconds", "window_minutes"}


def files_to_read(warehouse: Warehouse, feed: Feed, days: Collection[date] = ()) -> dict[str, Path]:
    """Those that are new or changed, or that hold one of these days."""
    sources, present = warehouse.manifest.sources[feed], _present(warehouse, feed)
    if not present and not sources:
        path = _settings(warehouse, feed).path
        raise NoDataError(
            f"No file matches {path!r}, the `path` under [{feed}] in {warehouse.root / FILE_NAME}."
        )
    for name, source in sources.items():
        kept = source.earlier or (name not in present and source.parts)
        if kept and source.timezone != warehouse.settings.timezone:
            raise SettingsError(
                f"Events from {name} are stored by days in {source.timezone}, and the file no longer holds "
                "them. Put `timezone` back, or start a new workspace."
            )
    reading = _reading(warehouse, feed)
    return {
        name: path
        for name, path in present.items()
        if (known := sources.get(name)) is None
        or (known.stamp, known.reading) != (stamp(path), reading)
        or any(part.day in days for part in known.parts)
    }


def require_columns(warehouse: Warehouse, feed: Feed) -> None:
    """A quick look at the header of one file that is to be read."""
    settings = _settings(warehouse, feed)
    for path in list(files_to_read(warehouse, feed).values())[:1]:
        is_quick = path.suffix in (".csv", ".parquet") or path.stat().st_size < LARGE_BYTES
        if is_quick and not is_being_written(path, settings.settle_seconds):
            with connect() as connection, open_log(connection, path, settings.names, settings) as table:
                for name in settings.roles.values():
                    locate(name, table.header, table.name)


def read_finished(warehouse: Warehouse, feed: Feed, name: str, path: Path) -> Source | None:
    """Nothing if the file is still being written, unless it is a running log that has reached today."""
    if not is_being_written(path, _settings(warehouse, feed).settle_seconds):
        before = stamp(path)
        try:
            source = read_source(warehouse, feed, name, path)
        except BanditopsError:
            if stamp(path) == before:
                raise
        if stamp(path) == before:
            return source
    try:
        source = read_source(warehouse, feed, name, path, growing=True)
    except BanditopsError:
        return None
    is_running = source.parts and source.parts[-1].day >= warehouse.today
    return source.model_copy(update={"stamp": "unfinished"}) if is_running else None


def read_source(warehouse: Warehouse, feed: Feed, name: str, path: Path, growing: bool = False) -> Source:
    settings, timezone = _settings(warehouse, feed), warehouse.settings.timezone
    version, status = stamp(path), path.stat()
    with (
        connect(timezone) as connection,
        open_log(connection, path, settings.names, settings, growing=growing) as table,
    ):
        parts, absent = store_parts(
            connection, warehouse, table, settings, name, status.st_size > LARGE_BYTES
        )
    for part in parts:
        part.delivered = status.st_mtime_ns
    return Source(
        stamp=version, reading=_reading(warehouse, feed), timezone=timezone, parts=parts, absent=absent
    )


def adopt_sources(warehouse: Warehouse, feed: Feed, fresh: dict[str, Source]) -> None:
    """Puts newly read files in the manifest, in place of what they restate."""
    sources = warehouse.manifest.sources[feed]
    for name, source in fresh.items():
        # Exports leave files with only a header for quiet hours. One that has lost its rows is a fault.
        if not source.parts and (
            (name in sources and sources[name].parts)
            or not any(other.parts for other in (sources | fresh).values())
        ):
            raise NoDataError(f"{name} has no rows below its header.")
    present = _present(warehouse, feed)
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
    _require_features_somewhere(warehouse, feed)


def parts_by_day(warehouse: Warehouse, feed: Feed) -> dict[date, list[Part]]:
    """The same rows under two file names count once."""
    days: dict[date, dict[str, Part]] = defaultdict(dict)
    for _, source in sorted(warehouse.manifest.sources[feed].items()):
        for part in source.earlier + source.parts:
            known = days[part.day].setdefault(part.digest, part)
            days[part.day][part.digest] = min(known, part, key=lambda copy: copy.delivered)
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


def _require_features_somewhere(warehouse: Warehouse, feed: Feed) -> None:
    """A feature may come and go, but one that no file has is misspelt."""
    current = _reading(warehouse, feed)
    lacks = [
        set(each.absent) for each in warehouse.manifest.sources[feed].values() if each.reading == current
    ]
    if lacks and (nowhere := sorted(set.intersection(*lacks))):
        raise LogError(f"No log file has the column {listing(nowhere)}, named under [logs.features].")


def _present(warehouse: Warehouse, feed: Feed) -> dict[str, Path]:
    """Requests and clicks may share a folder."""
    files = find_logs(warehouse.root, _settings(warehouse, feed).path)
    clicks = _present(warehouse, "clicks") if feed == "logs" and warehouse.settings.clicks else {}
    return {name: path for name, path in files.items() if name not in clicks}


def _settings(warehouse: Warehouse, feed: Feed) -> FeedSettings:
    return warehouse.settings.feeds[feed]


def _reading(warehouse: Warehouse, feed: Feed) -> str:
    return fingerprint(
        _settings(warehouse, feed).model_dump(exclude=NOT_PART_OF_READING), warehouse.settings.timezone
    )
