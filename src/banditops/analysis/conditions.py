"""A feature's levels as SQL conditions on `events`."""

from collections.abc import Sequence
from itertools import pairwise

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


def partition(feature: Feature, kind: Kind, codes: Sequence[int]) -> list[str]:
    """Conditions that split all requests: a number cut above these codes, or these levels and the rest."""
    name, missing = readable_name(feature.name), f"{readable_name(feature.name)} is null"
    if feature.edges is None:
        named = Feature(feature.name, levels=[feature.levels[code] for code in codes])
        return [equal_to(named, code) for code in range(named.size)]
    if kind == "boolean":
        return [name, f"not {name}", missing]
    cuts = [number(feature.edges[code]) for code in codes]
    between = [f"{name} > {low} and {name} <= {high}" for low, high in pairwise(cuts)]
    return (
        [f"{name} <= {cuts[0]}", *between, f"{name} > {cuts[-1]}", missing]
        if cuts
        else [f"{name} is not null", missing]
    )
