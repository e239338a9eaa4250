"""Defaults and limits, apart from the statistics so that reading a workspace's settings stays quick."""

from collections.abc import Mapping, Sized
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


def check_candidates(grids: Mapping[str, Mapping[str, Sized]]) -> None:
    """Each candidate has a grid, which is empty for a single one."""
    if reserved := RESERVED_NAMES.intersection(grids):
        raise SettingsError(f"{min(reserved)!r} is always evaluated. Give the candidate another name.")
    if (total := sum(prod(map(len, grid.values())) for grid in grids.values())) > MOST_CANDIDATES:
        raise SettingsError(f"{total:,} candidates are more than the limit of {MOST_CANDIDATES:,}.")
