"""What the scorer asks of a policy."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from banditops.analysis.window import Scope, Window
from banditops.arrays import Floats, Integers, Mask
from banditops.models.bandit import Bandit


@dataclass(frozen=True)
class Past:
    """The cells that a policy may learn from before others are scored."""

    window: Window
    cells: Mask
    _fitted: dict[object, Bandit] = field(default_factory=dict)

    def retrained(self, bandit: Bandit) -> Bandit:
        """A bandit with these settings that knows only the past. Those of a grid share one fit."""
        counts, fresh = self.window.counts, Bandit(**bandit.settings)
        key = tuple(bandit.arms), tuple(bandit.features), bandit.strategy.model, bandit.strategy.learns_until
        if key not in self._fitted:
            self._fitted[key] = fresh.fit(counts, self.cells)
        return fresh.adopt(self._fitted[key].model)


@dataclass(frozen=True)
class Policy:
    # For some cells, either the arm in each or a row of probabilities for each.
    decide: Callable[[Past, Integers], Integers | Floats]
    scope: Scope | None = None  # the cells that it is scored on, if not all
    learned: bool = False  # from the window
    rule: str | None = None  # as SQL


def always(arm: int, scope: Scope | None = None) -> Policy:
    return Policy(lambda _, cells: np.full(len(cells), arm), scope)
