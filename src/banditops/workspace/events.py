"""Events in the warehouse: Parquet files, one part for each source and day."""

import shutil
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

from banditops.database import Connection, exact_path, named_rows, render
from banditops.errors import LogError
from banditops.logs.columns import SQL_TYPES, Columns, Kind, require_few_arms
from banditops.logs.fields import ABSENT, Field
from banditops.logs.parsing import consume_events
from banditops.logs.raw import RawTable
from banditops.logs.rejects import Reject, describe, find_rejects
from banditops.workspace.bad_rows import attach_rejects
from banditops.workspace.manifest import Part
from banditops.workspace.warehouse import Warehouse

ASIDE = date(1900, 1, 1)  # the day under which rows that are no events are written, and then removed
GLANCE_ROWS = 20_000


def store_parts(
    connection: Connection,
    warehouse: Warehouse,
    table: RawTable,
    columns: Columns,
    source: str,
    is_large: bool = False,
) -> tuple[list[Part], list[str]]:
    """Checks and stores an open log, and names the features that it lacks.

    It reads no shared state, so any machine can do this for any file.
    """
    folder = warehouse.new_path("events")

    # Left on, it works out the parsers' rare spellings for every row.
    connection.execute("set disabled_optimizers = 'common_subexpressions'")

    def store(fields: list[Field]) -> None:
        if is_large:
            _refuse_at_a_glance(connection, table, fields)
        connection.execute(render("store_events", view="parsed", folder=folder))

    fields = consume_events(connection, table, columns, store, ASIDE)
    rejects: list[Reject] = []
    if (aside := folder / f"day={ASIDE}").exists():
        shutil.rmtree(aside)
        rejects, _ = find_rejects(connection, table, fields)
    parts = _summarise(connection, warehouse, folder, source)
    attach_rejects(warehouse, table, parts, rejects)
    return parts, [field.name for field in fields if field.source == ABSENT]


def store_view(connection: Connection, warehouse: Warehouse, view: str, source: str) -> list[Part]:
    folder = warehouse.new_path("events")
    connection.execute(render("store_events", view=view, folder=folder))
    return _summarise(connection, warehouse, folder, source)


def without_period(
    connection: Connection, warehouse: Warehouse, part: Part, first: int, last: int
) -> list[Part]:
    """What is left of a part, if anything, outside these microseconds."""
    if part.last < first or part.first > last:
        return [part]
    connection.execute(render("events_outside", files=paths_of(warehouse, [part]), first=first, last=last))
    kept = {"delivered": part.delivered, "rejects": part.rejects}
    return [rest.model_copy(update=kept) for rest in store_view(connection, warehouse, "parsed", part.source)]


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


def paths_of(warehouse: Warehouse, parts: Sequence[Part]) -> list[str]:
    return _paths(warehouse, [file for part in parts for file in part.files])


def _paths(warehouse: Warehouse, files: Sequence[str]) -> list[str]:
    return [exact_path(warehouse.root / file) for file in files]


def _refuse_at_a_glance(connection: Connection, table: RawTable, fields: list[Field]) -> None:
    """A wrong column or spelling shows in the first rows, so a large file need not be read to its end."""
    [(rows, aside, arms)] = connection.execute(render("first_rows"), [ASIDE, GLANCE_ROWS]).fetchall()
    if aside == rows == GLANCE_ROWS:
        for reject in find_rejects(connection, table, fields, most=1, among=rows)[0]:
            if reject.is_bad:
                raise LogError(f"{describe(table, reject)} The first {rows:,} rows all have such problems.")
    require_few_arms(arms, f"{table.name}, on one day,")


def _summarise(connection: Connection, warehouse: Warehouse, folder: Path, source: str) -> list[Part]:
    written = {exact_path(path): path for path in sorted(folder.glob("*/*.parquet"))}
    if not written:
        return []
    parts = []
    for totals in named_rows(connection.execute(render("summarise_events"), [list(written)])):
        require_few_arms(len(totals["arms"]), f"{source}, day {totals['day']},")
        files = [
            warehouse.relative(path)
            for path in written.values()
            if path.parent.name == f"day={totals['day']}"
        ]
        parts.append(Part(source=source, files=files, **totals))
    return parts
