"""DSJSON, as Vowpal Wabbit and Azure Personalizer write it."""

import mmap
from collections.abc import Collection
from datetime import date
from functools import partial
from pathlib import Path

from banditops.database import Connection, render
from banditops.errors import LogError
from banditops.logs.formats.json_lines import (
    Route,
    define_raw,
    define_records,
    feature_names,
    find_routes,
    lines,
    sample_records,
    value_at,
)
from banditops.logs.raw import RawTable

LABELS = ("Timestamp", "EventId", "_label_cost", "_label_probability", "_label_Action", "_labelIndex")
OTHER_KEYS = ("a", "pdrop", "_skipLearn")
ACTIONS: Route = ("c", "_multi", None)
# Where an action's name may stand, likeliest first.
NAMES: tuple[Route, ...] = (("_tag",), ("i", "id"), ("id",))
OWN_COLUMNS = ("time", "request_id", "arm", "reward", "propensity", "eligible_arms")


def open_dsjson(
    connection: Connection, path: Path, name: str, wanted: Collection[str], day: date | None
) -> RawTable:
    """`day` is the time of events that have none."""
    define_records(connection, path)
    sample = [record for record in sample_records(connection) if isinstance(record, dict)]
    if any("_outcomes" in record for record in sample):
        raise LogError(f"{name} holds slates or conditional bandits (`_outcomes`), which cannot be read.")
    timed = any("Timestamp" in record for record in sample)
    features = find_routes(connection, [each for each in wanted if each not in OWN_COLUMNS], within="c")
    naming = _naming([record.get("c") for record in sample])
    connection.execute(render("dsjson_macros", name=value_at(naming, "action"), day=None if timed else day))
    routes = [*((key,) for key in LABELS + OTHER_KEYS), ACTIONS + naming, *features.values()]
    own = [column for column in OWN_COLUMNS if column != "time" or timed or day]
    columns = [*(f"dsjson_{column}(record)" for column in own), *map(value_at, features.values())]
    most_dropped = _most_dropped(connection, path)
    define_raw(connection, routes, columns, {"excuse": f"dsjson_excuse(json, record, {most_dropped!r})"})
    return RawTable(name, [*own, *feature_names(features, OWN_COLUMNS)], partial(lines, path), "line")


def _most_dropped(connection: Connection, path: Path) -> float:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(b'"pdrop"') < 0:
            return 0.0
    return connection.execute(render("dsjson_most_dropped")).fetchall()[0][0]


def _naming(contexts: list[object]) -> Route:
    """Without a name, an action is known by all its features."""
    actions = [action for each in contexts if isinstance(each, dict) for action in each.get("_multi") or ()]

    def has(value: object, route: Route) -> bool:
        return not route or (
            isinstance(value, dict) and route[0] in value and has(value[route[0]], route[1:])
        )

    return next((route for route in NAMES if actions and all(has(action, route) for action in actions)), ())
