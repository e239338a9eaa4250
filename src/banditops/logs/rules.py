"""SQL rules: expressions over the features that give an arm."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import duckdb

from banditops.database import connect, first_line, render
from banditops.errors import CandidateError, listing
from banditops.logs.columns import SQL_TYPES, Kind

# Each of these would let a rule see more than its own request's features.
FORBIDDEN_NODES = {"SUBQUERY", "STAR", "POSITIONAL_REFERENCE", "PARAMETER", "WINDOW"}


def compile_rule(text: str, features: Mapping[str, Kind]) -> str:
    """SQL that gives the arm as text, or null where the rule fails. It can read the features alone."""
    return _compile(text, tuple(features.items()))


def usable_rules(texts: Iterable[str], features: Mapping[str, Kind]) -> list[str]:
    """The rules that compile. The others are reported under their own names when they are evaluated."""
    rules = set()
    for text in texts:
        with suppress(CandidateError):
            rules.add(compile_rule(text, features))
    return sorted(rules)


@lru_cache(maxsize=1024)
def _compile(text: str, features: tuple[tuple[str, Kind], ...]) -> str:
    def refuse_reach(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("class") in FORBIDDEN_NODES:
            raise CandidateError("a rule can read its features only: no subquery, window or *")
        return node

    try:
        duckdb.SQLExpression(text)  # refuses anything but one whole expression
        # Line breaks keep a trailing comment from swallowing the bracket.
        sql = f"try((\n{text}\n)::varchar)"
        with connect() as connection:
            [(tree,)] = connection.execute("select json_serialize_sql(?)", [f"select {sql}"]).fetchall()
            json.loads(tree, object_hook=refuse_reach)
            types = {name: SQL_TYPES[kind] for name, kind in features}
            connection.execute(render("bind_rule", rule=sql, features=types))
    except duckdb.Error as error:
        known = listing(name for name, _ in features) or "none"
        raise CandidateError(
            f"{first_line(error).rstrip('!.')}. Arm names go in single quotes; the features are {known}"
        ) from None
    return sql
