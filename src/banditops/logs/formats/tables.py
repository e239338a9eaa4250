"""Parquet files and queries on DuckDB files. The fields of a struct are columns such as `user.os`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from banditops.database import OFFLINE, Connection, exact_path, first_line, identifier, literal, render
from banditops.errors import LogError, listing
from banditops.faults import is_system_fault
from banditops.logs.raw import RawTable


def open_parquet(connection: Connection, path: Path) -> RawTable:
    return _open(
        connection, path, f"from read_parquet({literal(exact_path(path))}, hive_partitioning = false)"
    )


def open_query(connection: Connection, path: Path, query: str | None, scratch: Path) -> RawTable:
    """The result is copied, so that the other database is free again at once."""
    try:
        with duckdb.connect(path, read_only=True, config=OFFLINE) as other:
            tables = [name for (name,) in other.execute("show tables").fetchall()]
            if query is None and len(tables) != 1:
                raise LogError(f"{path} has the tables {listing(tables) or 'none'}. Set `query` to read one.")
            query = query or f"from {identifier(tables[0])}"
            if [statement.type for statement in other.extract_statements(query)] != [
                duckdb.StatementType.SELECT
            ]:
                raise LogError(f"{path}: `query` must be one select statement.")
            other.sql(query).write_parquet(str(scratch / "result"))
    except duckdb.Error as error:
        if is_system_fault(error):
            raise
        raise LogError(f"{path} cannot be queried: {first_line(error)}") from None
    return _open(connection, path, f"from read_parquet({literal(exact_path(scratch / 'result'))})")


def _open(connection: Connection, path: Path, source: str) -> RawTable:
    stored = connection.sql(source)
    columns = [
        column
        for name, kind in zip(stored.columns, stored.types, strict=True)
        for column in _flattened(name, identifier(name), kind)
    ]
    connection.execute(render("open_columns", source=source, columns=[sql for _, sql in columns], notes={}))
    return RawTable(str(path), [name for name, _ in columns])


def _flattened(name: str, sql: str, kind: Any) -> Iterator[tuple[str, str]]:
    if kind.id != "struct":
        yield name, sql
        return
    for field, its_kind in kind.children:
        yield from _flattened(f"{name}.{field}", f"{sql}[{literal(field)}]", its_kind)
