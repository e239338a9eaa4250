"""Keeps the warehouse in step with the log files. Deleting or rotating a file loses no stored event."""

import math
from collections import defaultdict
from collections.abc import Collection
from datetime import date
from fnmatch import fnmatch
from pathlib import Path

from banditops.errors import LogError, NoDataError, SettingsError, listing
from banditops.workspace.deliveries import LogFile, find_logs
from banditops.workspace.manifest import Feed, Part, Source, fingerprint
from banditops.workspace.restatement import Restatement
from banditops.workspace.settings import FILE_NAME
from banditops.workspace.warehouse import Warehouse

NOT_PART_OF_READING = {"path", "ignore", "bad_share", "settle_seconds", "window_minutes"}


def files_to_read(warehouse: Warehouse, feed: Feed, days: Collection[date] = ()) -> dict[str, LogFile]:
    """Those that are new or changed, or that hold one of these days."""
    sources, present = warehouse.manifest.sources[feed], present_files(warehouse, feed)
    if not present and not sources:
        path = warehouse.settings.feeds[feed].path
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
    reading = reading_of(warehouse, feed)
    return {
        name: file
        for name, file in present.items()
        if (known := sources.get(name)) is None
        or (known.stamp, known.reading) != (file.stamp(), reading)
        or any(part.day in days for part in known.parts)
    }


def adopt_sources(warehouse: Warehouse, feed: Feed, fresh: dict[str, Source]) -> None:
    """Puts newly read files in the manifest, in place of what they restate."""
    sources = warehouse.manifest.sources[feed]
    if (
        fresh
        and not warehouse.newest_day
        and not any(each.parts or each.earlier for each in [*sources.values(), *fresh.values()])
    ):
        raise NoDataError(f"{min(fresh)} has no rows.")
    present, arrivals = present_files(warehouse, feed), defaultdict(list)
    with warehouse.connect() as connection:
        restatement = Restatement(connection, warehouse)
        for name, source in fresh.items():
            source.parts = still_needed(warehouse, source.parts)
            if name in sources:
                source.earlier = restatement.kept_from(sources[name], source)
            for part in source.parts:
                arrivals[part.day].append(part)
        sources.update(fresh)

        def remainder(parts: list[Part]) -> list[Part]:
            others = (
                [new for new in arrivals.get(part.day, ()) if new.source != part.source] for part in parts
            )
            return [
                rest
                for part, new in zip(parts, others, strict=True)
                for rest in restatement.without([part], new)
            ]

        for name, source in sources.items():
            source.earlier = remainder(source.earlier)
            if name not in present:
                source.parts = remainder(source.parts)
    _require_features_somewhere(warehouse, feed)


def parts_by_day(warehouse: Warehouse, feed: Feed) -> dict[date, list[Part]]:
    """The same rows under two file names count once."""
    days: dict[date, dict[str, Part]] = defaultdict(dict)
    for name, source in sorted(warehouse.manifest.sources[feed].items()):
        for part in () if _is_ignored(warehouse, feed, name) else source.earlier + source.parts:
            known = days[part.day].setdefault(part.digest, part)
            days[part.day][part.digest] = min(known, part, key=lambda copy: copy.delivered)
    return {day: list(days[day].values()) for day in sorted(days)}


def _require_features_somewhere(warehouse: Warehouse, feed: Feed) -> None:
    """A feature may come and go, but one that no file has is misspelt."""
    current = reading_of(warehouse, feed)
    lacks = [
        set(each.absent)
        for each in warehouse.manifest.sources[feed].values()
        if each.reading == current and each.parts
    ]
    if lacks and (nowhere := sorted(set.intersection(*lacks))):
        raise LogError(f"No log file has the column {listing(nowhere)}, named under [logs.features].")


def present_files(warehouse: Warehouse, feed: Feed) -> dict[str, LogFile]:
    """Requests and clicks may share a folder."""
    files = find_logs(warehouse.root, warehouse.settings.feeds[feed].path)
    clicks = present_files(warehouse, "clicks") if feed == "logs" and warehouse.settings.clicks else {}
    return {
        name: file
        for name, file in files.items()
        if name not in clicks and not _is_ignored(warehouse, feed, name)
    }


def _is_ignored(warehouse: Warehouse, feed: Feed, name: str) -> bool:
    settings = warehouse.settings.feeds.get(feed)
    patterns = settings.ignore if settings else ()
    return any(name == each or fnmatch(name, each) or fnmatch(Path(name).name, each) for each in patterns)


def reading_of(warehouse: Warehouse, feed: Feed) -> str:
    return fingerprint(
        warehouse.settings.feeds[feed].model_dump(exclude=NOT_PART_OF_READING), warehouse.settings.timezone
    )


def still_needed(warehouse: Warehouse, parts: list[Part]) -> list[Part]:
    """A day's retries and late clicks are judged by the requests just before it."""
    clicks = warehouse.settings.clicks
    margin = 1 + (math.ceil(clicks.window_minutes / 60 / 24) if clicks else 0)
    return [part for part in parts if (warehouse.manifest.events_from - part.day).days <= margin]
