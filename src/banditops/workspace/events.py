"""Events in the warehouse: Parquet files, one part for each source and day."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import combinations
from pathlib import Path

from banditops.database import Connection, exact_path, render
from banditops.errors import LogError, listing
from banditops.logs.columns import SQL_TYPES, Columns, Kind, require_few_arms
from banditops.logs.parsing import RawTable, consume_events
from banditops.workspace.manifest import Part
from banditops.workspace.warehouse import Warehouse


def store_parts(connection: Connection, warehouse: Warehouse, table: RawTable, source: str) -> list[Part]:
    """Checks and stores an open log. It reads no shared state, so any machine can do this for any file."""
    folder = warehouse.new_path("events")
    consume_events(connection, table, warehouse.settings.columns, render("store_events", folder=folder))
    return _summarise(connection, warehouse, folder, source)


def without_period(
    connection: Connection, warehouse: Warehouse, part: Part, first: int, last: int
) -> list[Part]:
    """What is left of a part, if anything, outside these microseconds."""
    if part.last < first or part.first > last:
        return [part]
    folder = warehouse.new_path("events")
    connection.execute(render("events_outside", files=_paths(warehouse, part.files), first=first, last=last))
    connection.execute(render("store_events", folder=folder))
    return _summarise(connection, warehouse, folder, part.source)


def define_events(
    connection: Connection, warehouse: Warehouse, files: Sequence[str], features: Mapping[str, Kind]
) -> None:
    types = {name: SQL_TYPES[kind] for name, kind in features.items()}
    connection.execute(render("stored_events", files=_paths(warehouse, files), features=types))


def holds_same_events(connection: Connection, warehouse: Warehouse, old: Part, new: Part) -> bool:
    """Whether two parts log the same impressions while both run, though rewards may have been corrected."""
    first, last = max(old.first, new.first), min(old.last, new.last)
    if first >= last:
        return False
    paths = {"old": _paths(warehouse, old.files), "new": _paths(warehouse, new.files)}
    query = render("shared_events", first=first, last=last, **paths)
    [(share,)] = connection.execute(query).fetchall()
    return bool(share is not None and share > 0.9)


def require_no_repeats(
    connection: Connection, warehouse: Warehouse, day: date, parts: Sequence[Part]
) -> None:
    """A repeated impression would be counted twice, and make every interval too narrow."""
    columns: Columns = warehouse.settings.columns
    overlap = any(
        one.first <= other.last and other.first <= one.last for one, other in combinations(parts, 2)
    )
    if columns.id is None and not overlap:
        return
    sources = listing(sorted({part.source for part in parts}), 4)
    files = _paths(warehouse, [file for part in parts for file in part.files])
    if columns.id is not None:
        if repeats := connection.execute(render("repeated_request", files=files)).fetchall():
            raise LogError(
                f"{sources}, day {day}: request {repeats[0][0]!r} is logged more than once. Remove the "
                "repeats, or set `slot` if a request shows several arms."
            )
        return
    [(within, across)] = connection.execute(render("repeated_rows", files=files)).fetchall()
    # With coarse times, rows coincide by chance: across files about as often as within them.
    if across > 3 * len(parts) * (within + 1):
        raise LogError(
            f"{sources} overlap on {day}: {across:,} rows are in more than one. Keep each row once."
        )


def _paths(warehouse: Warehouse, files: Sequence[str]) -> list[str]:
    return [exact_path(warehouse.root / file) for file in files]


def _summarise(connection: Connection, warehouse: Warehouse, folder: Path, source: str) -> list[Part]:
    written = {exact_path(path): path for path in sorted(folder.glob("*/*.parquet"))}
    if not written:
        return []
    parts = []
    for day, arms, *totals in connection.execute(render("summarise_events"), [list(written)]).fetchall():
        require_few_arms(arms, f"{source}, day {day},")
        files = [warehouse.relative(path) for path in written.values() if path.parent.name == f"day={day}"]
        named = dict(zip(("rows", "reward", "first", "last", "digest"), totals, strict=True))
        parts.append(Part(source=source, day=day, files=files, **named))
    return parts
