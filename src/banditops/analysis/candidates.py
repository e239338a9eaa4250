"""The kinds of candidate, and what each needs of the counts."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, TypeAlias

import pandas as pd

from banditops.database import literal
from banditops.defaults import check_candidates
from banditops.errors import BanditopsError, CandidateError, suggestion
from banditops.logs.choices import Choices, read_choices
from banditops.logs.columns import Columns, Kind
from banditops.logs.reduction import Detail
from banditops.logs.rules import compile_rule
from banditops.models.bandit import Bandit

# Quoted text and comments are matched too, so that a dollar sign in them is left alone.
PLACEHOLDER = re.compile(r"""'[^']*'|"[^"]*"|--.*|\$(\w+)""")

Function = Callable[..., Any]


class Grid:
    """One candidate for each combination of the values.

    They fill a rule's `$name`, a function's keyword arguments, or a bandit's settings.
    """

    def __init__(self, candidate: str | Function | Bandit, /, **values: Iterable[Any]) -> None:
        self.candidate = candidate
        self.values = {
            name: list(each) if isinstance(each, Iterable) and not isinstance(each, str) else [each]
            for name, each in values.items()
        }


@dataclass(frozen=True)
class Broken:
    """A candidate that could not be made. It is reported, and the others are evaluated."""

    cause: str


Single = str | Mapping[str, float] | Function | Bandit | Choices | Broken
Candidate: TypeAlias = Single | Grid | pd.DataFrame


def spell_out(candidates: Mapping[str, Candidate], columns: Columns) -> dict[str, Single]:
    """With grids expanded and tables read."""
    check_candidates(
        {name: each.values if isinstance(each, Grid) else {} for name, each in candidates.items()}
    )
    singles: dict[str, Single] = {}
    for name, candidate in candidates.items():
        if isinstance(candidate, Grid):
            singles.update(_expand(name, candidate))
        elif isinstance(candidate, pd.DataFrame):
            singles[name] = attempt(read_choices, candidate, columns)
        else:
            singles[name] = candidate
    return singles


def attempt(make: Callable[..., Single], *arguments: Any) -> Single:
    try:
        return make(*arguments)
    except BanditopsError as error:
        return Broken(str(error).rstrip("."))


def needed_detail(candidates: Iterable[Single], features: Mapping[str, Kind]) -> Detail:
    rules, tables, functions = set(), {}, False
    for candidate in candidates:
        functions |= callable(candidate)
        if isinstance(candidate, Choices):
            tables[tuple(candidate.columns.values())] = candidate
        elif isinstance(candidate, str):
            with suppress(CandidateError):  # reported under its own name when it is evaluated
                rules.add(compile_rule(candidate, features))
    numeric = [rule for rule in rules if any(features[name] == "number" for name in rule.reads)]
    if functions and "number" in features.values():
        return Detail(every_number=True, tables=tuple(tables.values()))
    return Detail(tuple(sorted(numeric)), tables=tuple(tables.values()))


def _expand(name: str, grid: Grid) -> Iterator[tuple[str, Single]]:
    if not grid.values or not all(grid.values.values()):
        yield name, Broken("its grid has no values")
        return
    for combination in product(*grid.values.values()):
        values = dict(zip(grid.values, combination, strict=True))
        label = ", ".join(f"{key}={value}" for key, value in values.items())
        yield f"{name}[{label}]", attempt(_fill, grid.candidate, values)


def _fill(candidate: Any, values: Mapping[str, Any]) -> Single:
    def require_known(known: Iterable[str]) -> None:
        if unknown := sorted(set(values) - set(known)):
            raise CandidateError(
                f"its grid sets {unknown[0]!r}, which it lacks. {suggestion(unknown[0], known)}"
            )

    def constant(match: re.Match[str]) -> str:
        if match[1] not in values:
            return match[0]
        value = values[match[1]]
        return (
            f"({value})"
            if pd.api.types.is_number(value) or pd.api.types.is_bool(value)
            else literal(str(value))
        )

    if isinstance(candidate, str):
        require_known([name for name in PLACEHOLDER.findall(candidate) if name])
        return PLACEHOLDER.sub(constant, candidate)
    if isinstance(candidate, Bandit):
        require_known(candidate.settings)
        try:
            return Bandit(**{**candidate.settings, **values})
        except (TypeError, ValueError) as error:
            raise CandidateError(f"its grid has an impossible value: {error}") from None
    if callable(candidate):
        return partial(candidate, **values)
    raise CandidateError("a grid varies a rule, a function or a bandit")
