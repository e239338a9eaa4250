"""Events in the warehouse: Parquet files, one part for each source and day."""

import shutil
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from banditops.database import Connection, exact_path, named_rows, render
from banditops.errors import LogError
from banditops.logs.columns import Columns, require_few_arms
from banditops.logs.fields import ABSENT, Field
from banditops.logs.parsing import consume_events
from banditops.logs.raw import RawTable
from banditops.logs.rejects import Reject, describe, find_rejects
from banditops.workspace.bad_rows import attach_rejects
from banditops.workspace.manifest import Part
from banditops.workspace.warehouse import Warehouse

# Rows that are no events are written under days of this year, one for each field, and then removed.
ASIDE, AFTER_ASIDE = date(1900, 1, 1), date(1901, 1, 1)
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
    if aside := list(folder.glob(f"day={ASIDE.year}-*")):
        for each in aside:
            shutil.rmtree(each)
        suspects = [(date.fromisoformat(each.name.removeprefix("day=")) - ASIDE).days for each in aside]
        rejects, _ = find_rejects(connection, table, fields, suspects=suspects)
    parts = _summarise(connection, warehouse, folder, source)
    attach_rejects(warehouse, table, parts, rejects)
    return parts, [field.name for field in fields if field.source == ABSENT]


def store_view(connection: Connection, warehouse: Warehouse, view: str, source: str) -> list[Part]:
    folder = warehouse.new_path("events")
    connection.execute(render("store_events", view=view, folder=folder))
    return _summarise(connection, warehouse, folder, source)


def identifying_columns(connection: Connection, warehouse: Warehouse, parts: Sequence[Part]) -> list[str]:
    """Those that all these parts have, and that a correction would leave alone."""
    filled = (
        connection.execute(render("filled_columns"), [paths_of(warehouse, [part])]).fetchall()
        for part in parts
    )
    shared = set.intersection(*({name for (name,) in rows} for rows in filled))
    return sorted(name for name in shared - {"reward", "propensity"} if not name.startswith("eligible_arms"))


def paths_of(warehouse: Warehouse, parts: Sequence[Part]) -> list[str]:
    return [exact_path(warehouse.root / file) for part in parts for file in part.files]


def _refuse_at_a_glance(connection: Connection, table: RawTable, fields: list[Field]) -> None:
    """A wrong column or spelling shows in the first rows, so a large file need not be read to its end."""
    [(rows, aside, arms)] = connection.execute(render("first_rows"), [AFTER_ASIDE, GLANCE_ROWS]).fetchall()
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
