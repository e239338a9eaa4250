"""JSON Lines, or one JSON array. Nested fields are columns such as `user.os`."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from banditops.database import Connection, exact_path, literal, render
from banditops.logs.columns import plain
from banditops.logs.formats.text import MOST_LINE_BYTES, open_text, pick
from banditops.logs.raw import RawTable

SAMPLE_RECORDS = 1000
MOST_FIELDS = 500

Route = tuple[str | None, ...]  # the keys that lead to a value; None enters a list of objects


def open_json(connection: Connection, path: Path, name: str, wanted: Collection[str]) -> RawTable:
    is_array = define_records(connection, path)
    routes = find_routes(connection, wanted)
    define_raw(connection, routes.values(), [value_at(route) for route in routes.values()])
    return (
        RawTable(name, list(routes))
        if is_array
        else RawTable(name, list(routes), partial(lines, path), "line")
    )


def define_records(connection: Connection, path: Path) -> bool:
    """Defines the view `records`, and says whether the file is one array."""
    with open_text(path) as text:
        is_array = text.read(1000).lstrip().startswith("[")
    connection.execute(render("open_json", path=exact_path(path), is_array=is_array, most=MOST_LINE_BYTES))
    return is_array


def sample_records(connection: Connection, holding: str = "", count: int = SAMPLE_RECORDS) -> Iterator[Any]:
    query = "select json from records where contains(lower(json), lower(?)) limit ?"
    for (text,) in connection.execute(query, [holding, count]).fetchall():
        with suppress(ValueError):  # DuckDB allows trailing commas
            yield json.loads(text)


def find_routes(
    connection: Connection, wanted: Collection[str], within: str | None = None
) -> dict[str, Route]:
    """The fields of the first records, and any wanted one that turns up later.

    `within` a key, lists of objects are entered and keys that start with `_` passed over, as VW does.
    """
    routes: dict[str, Route] = {}

    def visit(value: Any, route: Route) -> None:
        if isinstance(value, dict):
            for key, inner in value.items():
                if key and not (within and key.startswith("_")):
                    visit(inner, (*route, key))
        elif within and isinstance(value, list) and value and isinstance(value[0], dict):
            for inner in value:
                visit(inner, (*route, None))
        elif name := ".".join(filter(None, route[bool(within) :])):
            routes.setdefault(name, route)

    def learn(records: Iterable[Any]) -> None:
        for record in (each for each in records if isinstance(each, dict)):
            visit(record.get(within), (within,)) if within else visit(record, ())

    learn(sample_records(connection))
    for name in wanted:
        if plain(name) not in map(plain, routes):
            learn(sample_records(connection, name.rpartition(".")[2] + '"', 20))
    # A field that is null in one record may be an object in the next.
    parents = {route[:end] for route in routes.values() for end in range(len(route))}
    names = {plain(name) for name in wanted}
    leaves = [name for name, route in routes.items() if route not in parents]
    return {name: routes[name] for at, name in enumerate(leaves) if at < MOST_FIELDS or plain(name) in names}


def value_at(route: Route, start: str = "record", depth: int = 0) -> str:
    """As SQL. In a list, the first object that has the field counts."""
    if not route:
        return start
    if route[0] is None:
        inner = value_at(route[1:], f"item_{depth}", depth + 1)
        return f"list_any_value([{inner} for item_{depth} in {start}])"
    return value_at(route[1:], f"{start}[{literal(route[0])}]", depth)


def define_raw(
    connection: Connection,
    routes: Iterable[Route],
    columns: Sequence[str],
    notes: Mapping[str, str] | None = None,
) -> None:
    """`columns` and `notes` are SQL on `record`, which holds the values at the `routes` as text."""
    structure = json.dumps(_structure(list(routes)) or {"none": "VARCHAR"})
    source = f"select json, json_transform(json, {literal(structure)}) as record from records"
    # `present` keeps a record without any of the fields from passing for an empty row.
    flaw = "case when json is null then 'it is not valid JSON' end"
    notes = {"flaw": flaw, "present": "true", **(notes or {})}
    connection.execute(render("open_columns", source=source, columns=columns, notes=notes))


def lines(path: Path, rows: Sequence[int]) -> list[int]:
    with path.open("rb") as file:
        return pick((number for number, line in enumerate(file, 1) if line.strip()), rows)


def _structure(routes: list[Route]) -> Any:
    """The shape that DuckDB's `json_transform` is to give a record."""
    if routes == [()] * len(routes):
        return "VARCHAR" if routes else None
    keys = dict.fromkeys(route[0] for route in routes if route)
    inner = {key: _structure([route[1:] for route in routes if route[:1] == (key,)]) for key in keys}
    return [inner[None]] if None in inner else inner


def feature_names(keys: Iterable[str], own_columns: Collection[str]) -> list[str]:
    """A feature called like one of a decision log's own columns is told apart by the key above it."""
    return [f"c.{key}" if key.casefold() in own_columns else key for key in keys]
