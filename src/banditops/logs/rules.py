"""SQL rules: expressions over the features that give an arm."""

import json
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

import duckdb

from banditops.database import Connection, connect, first_line, identifier, render
from banditops.errors import CandidateError, listing
from banditops.logs.columns import SQL_TYPES, Kind

# Each of these would let a rule see more than its own request's features.
FORBIDDEN_NODES = {"SUBQUERY", "STAR", "POSITIONAL_REFERENCE", "PARAMETER", "WINDOW"}
FORBIDDEN_FUNCTIONS = {"current_setting", "getvariable", "getenv"}
TEXT_TYPES = {"varchar", "text", "string", "char"}


class Rule(NamedTuple):
    sql: str  # gives text, or null where the rule fails
    reads: tuple[str, ...]  # features


def compile_rule(text: str, features: Mapping[str, Kind]) -> Rule:
    """Refuses a rule that reads anything but the features and the slot."""
    return _compile(text, tuple(features.items()))


def readable_name(name: str) -> str:
    """A column's name in SQL that people read: in quotes only where it needs them."""
    return name if re.fullmatch("[a-z_][a-z0-9_]*", name) and name not in _keywords() else identifier(name)


@cache
def _checker() -> Connection:
    """Opening a database takes longer than checking a rule."""
    return connect().execute("set enable_external_access = false")


@cache
def _keywords() -> set[str]:
    with _checker().cursor() as connection:
        return {word for (word,) in connection.execute(render("reserved_words")).fetchall()}


@lru_cache(maxsize=4096)
def _compile(text: str, features: tuple[tuple[str, Kind], ...]) -> Rule:
    mentioned: set[str] = set()
    numbers = {name.lower() for name, kind in features if kind == "number"}

    def inspect(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("class") in FORBIDDEN_NODES or node.get("function_name") in FORBIDDEN_FUNCTIONS:
            raise CandidateError("a rule can read its features only: no subquery, window, setting or *")
        if len(names := node.get("column_names", ())) > 1:
            raise CandidateError(f"a rule can read its features only, not {'.'.join(names)}")
        mentioned.update(name.lower() for name in names)
        # Both would silently differ from the same SQL on a column of integers.
        if node.get("function_name") == "//":
            raise CandidateError("numbers are floating point, so write floor(x / 10) in place of x // 10")
        as_text = (
            [node["child"]] if node.get("type_expr", {}).get("type_name", "").lower() in TEXT_TYPES else []
        )
        if node.get("function_name") in ("||", "concat"):
            as_text = [argument["expression"] for argument in node["arguments"]]
        if any(numbers.intersection(map(str.lower, child.get("column_names", ()))) for child in as_text):
            raise CandidateError("numbers are floating point, so 3 as text is '3.0'. Cast to int first")
        return node

    try:
        duckdb.SQLExpression(text)  # refuses anything but one whole expression
        # Line breaks keep a trailing comment from swallowing the bracket.
        sql = f"try((\n{text}\n)::varchar)"
        with _checker().cursor() as connection:
            [(tree,)] = connection.execute("select json_serialize_sql(?)", [f"select {sql}"]).fetchall()
            json.loads(tree, object_hook=inspect)
            reads = {name: SQL_TYPES[kind] for name, kind in features if name.lower() in mentioned}
            connection.execute(render("bind_rule", rule=sql, features=reads))
    except duckdb.Error as error:
        for name in (
            name for name, _ in features if readable_name(name) != name and identifier(name) not in text
        ):
            if re.search(rf"(?<![\w']){re.escape(name)}(?![\w'])", text):
                raise CandidateError(
                    f"the feature {name} needs double quotes, as in {identifier(name)}"
                ) from None
        known = listing(name for name, _ in features) or "none"
        raise CandidateError(
            f"{first_line(error).rstrip('!.')}. Arm names go in single quotes; the features are {known}"
        ) from None
    return Rule(sql, tuple(reads))
