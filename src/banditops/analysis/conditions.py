"""A feature's levels as SQL conditions on `events`."""

from banditops.database import literal
from banditops.logs.columns import Kind
from banditops.logs.rules import readable_name
from banditops.models.encoding import Feature


def at_most(feature: Feature, kind: Kind, code: int) -> str:
    """For a number or a boolean: the values with this code or a lower one."""
    name, edges = readable_name(feature.name), feature.edges or ()
    if code >= len(edges):
        return f"{name} is not null"
    return f"not {name}" if kind == "boolean" else f"{name} <= {number(edges[code])}"


def equal_to(feature: Feature, code: int) -> str:
    """For a category: the values with this code."""
    name = readable_name(feature.name)
    if code < len(feature.levels):
        return f"{name} = {literal(feature.levels[code])}"
    if code == feature.size - 1:
        return f"{name} is null"
    common = ", ".join(map(literal, feature.levels))
    return f"{name} not in ({common})" if common else f"{name} is not null"


def number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
