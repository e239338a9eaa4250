"""What the scorer asks of a policy. It may be sent to another machine, so it holds no counts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from banditops.analysis.window import Scope
from banditops.arrays import Floats, Integers
from banditops.logs.counts import Counts

# For a split and some of its cells: either the arm in each, or a row of probabilities for each.
Decide = Callable[[int, Integers], Integers | Floats]


@dataclass(frozen=True)
class Policy:
    on: Callable[[Counts], Decide]  # any of the window's counts
    scope: Scope | None = None  # the cells that it is scored on, if not all
    learned: bool = False  # from the window
    rule: str | None = None  # as SQL
    arm: int | None = None  # if it always shows the same one


def always(arm: int, scope: Scope | None = None) -> Policy:
    return Policy(lambda _: lambda _, cells: np.full(len(cells), arm), scope, arm=arm)


def meeting(condition: str, within: Scope | None = None) -> Scope:
    return lambda counts: counts.table.holds(condition) & (True if within is None else within(counts))
