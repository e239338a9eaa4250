"""Tables of choices that a model made elsewhere."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import duckdb
import pandas as pd

from banditops.database import Connection, connect, render
from banditops.errors import BanditopsError, CandidateError, listing
from banditops.faults import is_system_fault
from banditops.logs.columns import Columns, FileOptions, plain
from banditops.logs.fields import notes_of, read_fields
from banditops.logs.files import open_log
from banditops.logs.parsing import first_bad_value, unreadable
from banditops.logs.raw import RawTable
from banditops.logs.scanning import open_columns, scannable
from banditops.models.encoding import label


@dataclass(frozen=True, eq=False)
class Choices:
    """`rows` has the `keys`, named as in `events`, and then an arm or each arm's probability."""

    rows: pd.DataFrame
    keys: list[str]
    arms: list[str] | None  # of the probabilities, if there are any

    @cached_property
    def columns(self) -> dict[str, str]:
        """What the counts call each column of choices. A changed table gets other names."""
        content = int(pd.util.hash_pandas_object(self.rows, index=False).sum())
        digest = hashlib.sha256(repr((content, self.keys, self.arms)).encode()).hexdigest()[:16]
        return {name: f"choice_{digest}_{name}" for name in self.rows.columns[len(self.keys) :]}


def read_choices(source: pd.DataFrame | Path, columns: Columns, encoding: str = "utf-8") -> Choices:
    """Keys may be named as in the log or as in `events`, and are parsed as the log's are."""
    keys = {name: (name, kind) for name, kind in columns.features.items()} | {
        title: (name, role)
        for role, name in (("id", "request_id"), ("slot", "slot"))
        if role in columns.roles
        for title in (name, columns.roles[role])
    }
    meanings = {plain(title): meaning for title, meaning in keys.items()}
    try:
        with connect() as connection, _open(connection, source, [*keys, "arm"], encoding) as table:
            found = {title: meanings[plain(title)] for title in table.header if plain(title) in meanings}
            if not found:
                raise CandidateError(
                    f"{table.name} needs a column to match requests by: the logs' `id`, their `slot` or "
                    f"their features. It has {listing(table.header)}"
                )
            rest = [title for title in table.header if title not in found and title.strip()]
            chosen = [title for title in rest if plain(title) in ("arm", plain(columns.arm or "arm"))][:1]
            if not rest:
                raise CandidateError(f"{table.name} needs a column `arm`, or one column for each arm")
            wanted = [(name, title, meaning) for title, (name, meaning) in found.items()] + [
                (f"value_{index}", title, "arm" if chosen else "number")
                for index, title in enumerate(chosen or rest)
            ]
            fields = read_fields(connection, table, columns, wanted)
            try:
                rows = connection.execute(
                    render("parse_choices", fields=fields, notes=notes_of(connection, table))
                ).df()
            except duckdb.Error as error:
                if is_system_fault(error):
                    raise
                raise unreadable(table.name, error) from None
            if rows.pop("bad_field").notna().any():
                raise first_bad_value(connection, table, fields)
    except BanditopsError as error:
        raise CandidateError(str(error).rstrip(".")) from None
    names = [name for name, _ in found.values()]
    if (repeated := rows.duplicated(names)).any():
        example = rows.loc[repeated, names].to_dict("records")[0]
        raise CandidateError(f"{table.name} has more than one choice for {example}")
    return Choices(rows, names, None if chosen else rest)


@contextmanager
def _open(
    connection: Connection, source: pd.DataFrame | Path, wanted: list[str], encoding: str
) -> Iterator[RawTable]:
    if isinstance(source, Path):
        with open_log(connection, source, wanted, FileOptions(encoding=encoding)) as table:
            yield table
    else:
        # A frame that is indexed by request id has its key there.
        frame = source.reset_index([name for name in source.index.names if name not in (None, *source)])
        if frame.empty:
            raise CandidateError("the table is empty")
        columns = {label(title) or "": scannable(column) for title, column in frame.items()}
        yield open_columns(connection, columns, source.index, "the table")
