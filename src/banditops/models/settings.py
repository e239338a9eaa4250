"""Defaults and names, apart from the models so that reading a workspace's settings stays quick."""

from collections.abc import Iterable, Mapping, Sized
from math import prod
from typing import Literal, get_args

from banditops.errors import SettingsError

POLICY = "contextual-thompson"
EXPLORATION = 0.03
POSTERIOR_SCALE = 0.3

PropensityModel = Literal["auto", "logistic", "boosting", "forest"]
PROPENSITY_MODELS: tuple[str, ...] = get_args(PropensityModel)

# A log is deterministic where this share of its choices had at least this chance.
CERTAIN_SHARE, CERTAIN_CHOICE = 0.8, 0.99

EVERYONE = "all"  # the segment of every request
RESERVED_NAMES = frozenset({"uniform", "production"})
MOST_CANDIDATES = 1000


def require_few_candidates(grids: Iterable[Mapping[str, Sized]]) -> None:
    """Each candidate has a grid, which is empty for a single one."""
    if (total := sum(prod(map(len, grid.values())) for grid in grids)) > MOST_CANDIDATES:
        raise SettingsError(f"{total:,} candidates are more than the limit of {MOST_CANDIDATES:,}.")
