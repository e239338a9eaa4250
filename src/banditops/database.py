"""DuckDB connections, and the SQL files in `banditops.sql`."""

import glob
import tempfile
import uuid
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import jinja2

import banditops.sql

Connection = duckdb.DuckDBPyConnection

# Left alone, DuckDB downloads any extension that a query mentions.
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}
BYTES_A_THREAD = 10**9


def connect(timezone: str = "UTC", scratch: Path | None = None) -> Connection:
    """An in-memory database. Its time zone decides which day an event falls in.

    Given a `scratch` folder, it keeps within a bound on its memory, and spills the rest there.
    """
    spill = (scratch or Path(tempfile.gettempdir())) / f"banditops-{uuid.uuid4().hex}"
    bound = {"memory_limit": f"{_memory_bound()}b"} if scratch else {}
    return prepare(duckdb.connect(config={**OFFLINE, "temp_directory": str(spill), **bound}), timezone)


def borrow() -> Connection:
    """For small jobs that make only temporary objects. Opening a database would take longer than they do."""
    return _shared().cursor().execute("set enable_progress_bar = false")


@cache
def _shared() -> Connection:
    return connect().execute("set enable_external_file_cache = false")


@cache
def _memory_bound() -> int:
    """By DuckDB's own view of the machine, which heeds a container's limits."""
    with borrow() as connection:
        [(threads, memory)] = connection.execute(render("machine")).fetchall()
    return min(memory, max(2, threads) * BYTES_A_THREAD)


def prepare(connection: Connection, timezone: str) -> Connection:
    return connection.execute(f"set TimeZone = {literal(timezone)}; set enable_progress_bar = false")


def named_rows(result: Connection) -> list[dict[str, Any]]:
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str | float | Path) -> str:
    """A constant, for the places where DuckDB takes no parameter, such as a view."""
    if isinstance(value, float):
        return f"'{float(value)!r}'::double"
    return "'" + str(value).replace("'", "''") + "'"


def exact_path(path: Path | str) -> str:
    """DuckDB's readers take every path for a pattern."""
    return glob.escape(str(path))


def first_line(error: duckdb.Error) -> str:
    """DuckDB's message without the SQL that it quotes."""
    return str(error).splitlines()[0]


def render(template: str, /, **names: Any) -> str:
    return _templates().get_template(f"{template}.sql").render(**names)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(banditops.sql.__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(identifier=identifier, literal=literal)
    return environment
