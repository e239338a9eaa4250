"""The questions that are asked of every feature, alone and with each other one."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from banditops.analysis.interaction import PATCHY_Z, LevelTable, Test
from banditops.analysis.residuals import Residuals
from banditops.analysis.window import Window
from banditops.arrays import Floats, Integers
from banditops.models.encoding import BINS

MOST_DEGREES = 400
MOST_PAIR_DEGREES = 100
MOST_PAIRED_FEATURES = 25
PAIRED_LEVELS = 3
PAIRED_PATCHY_Z = 5.5
FEWEST_LEVEL_CLICKS = 15


class Contrasts:
    """Features are named by their positions in the window's encoder."""

    def __init__(self, window: Window, residuals: Residuals) -> None:
        self._window, self._residuals, self._features = window, residuals, window.encoder.features
        self._arms = int(residuals.compared.any(axis=0).sum())
        self.patchy = np.zeros(residuals.precision.shape, dtype=bool)  # in any table so far
        self._codes = np.ascontiguousarray(window.contexts.codes[window.contexts.index].T)
        rows = window.counts["n"]
        self._shares = [
            np.bincount(codes, rows, feature.size) / rows.sum()
            for codes, feature in zip(self._codes, self._features, strict=True)
        ]

    def alone(self, at: int, given: int | None = None) -> list[Test]:
        """For a category, any difference between levels. For a number, a trend, and then a curve."""
        size, others = self._features[at].size, 1 if given is None else self._features[given].size
        level = self._codes[at] if given is None else self._codes[given].astype(int) * size + self._codes[at]
        table, known = self.table(level, others * size), np.repeat(np.eye(others), size, axis=0)
        if self.is_ordered(at):
            trend, missing = self._trend(at), np.arange(size) == size - 1
            shapes = [trend[:, None], np.column_stack([trend, trend**2, trend**3, missing])]
        else:
            shapes = [self._levels(at, MOST_DEGREES // self._arms)]
        return [table.test(np.tile(shape, (others, 1)), known) for shape in shapes]

    def pairs(self, positions: Sequence[int]) -> dict[tuple[int, int], Test]:
        """What two features do together beyond what each does alone."""
        most = int(np.clip((MOST_PAIR_DEGREES / self._arms) ** 0.5, 1, PAIRED_LEVELS))
        positions, levels = positions[:MOST_PAIRED_FEATURES], BINS + 1
        sides, codes = {}, {}
        for at in positions:
            # Between a step at the middle and a straight line, and close to both.
            side = np.tanh(2.5 * self._trend(at))[:, None] if self.is_ordered(at) else self._levels(at, most)
            sides[at], codes[at] = np.zeros((levels, side.shape[1])), np.minimum(self._codes[at], BINS)
            sides[at][: len(side[:BINS])] = side[:BINS]
        each = np.hstack([np.repeat(np.eye(levels), levels, axis=0), np.tile(np.eye(levels), (levels, 1))])
        return {
            (one, other): self.table(codes[one] * levels + codes[other], levels**2, is_paired=True).test(
                np.kron(sides[one], sides[other]), each
            )
            for one, other in combinations(positions, 2)
        }

    def best_cuts(self, at: int) -> tuple[int, ...]:
        """The one or two codes at which to cut a number, by the earlier half of the window alone."""
        size = self._features[at].size
        table = self.table(self._codes[at], size, np.flatnonzero(self._window.early))
        code, missing = np.arange(size)[:, None], np.eye(size)[:, -1:]
        options = [cuts for count in (1, 2) for cuts in combinations(range(size - 2), count)]

        def merit(cuts: tuple[int, ...]) -> float:
            chance = max(table.test((code <= np.array(cuts)) * 1.0, missing).p_value, 1e-300)
            # The best of many second cuts always helps a little.
            return float(-np.log(chance) - 3 * len(cuts))

        return max(options, key=merit)

    def middle(self, at: int) -> int:
        return int(np.abs(np.cumsum(self._shares[at][:-2]) - self._shares[at][:-1].sum() / 2).argmin())

    def is_ordered(self, at: int) -> bool:
        return len(self._features[at].edges or ()) > 1

    def table(
        self, level: Integers, levels: int, cells: Integers | slice = slice(None), is_paired: bool = False
    ) -> LevelTable:
        table = LevelTable.of(self._window.counts, self._residuals, level, levels, cells)
        # Among the levels of hundreds of pairs, some fall short by chance.
        self.patchy |= table.shortfall > (PAIRED_PATCHY_Z if is_paired else PATCHY_Z)
        return table

    def _trend(self, at: int) -> Floats:
        """Each level's rank from -1 to 1, and 0 where the number is missing."""
        shares = self._shares[at][:-1] / self._shares[at][:-1].sum()
        return np.append(2 * np.cumsum(shares) - shares - 1, 0.0)

    def _levels(self, at: int, most: int) -> Floats:
        """Indicators of the commonest levels. The last of those joins the rest."""
        shares = self._shares[at]
        common = np.argsort(-shares, kind="stable")
        enough = np.count_nonzero(shares * self._residuals.clicks.sum() >= FEWEST_LEVEL_CLICKS)
        return np.eye(len(shares))[:, common[: max(1, min(most, enough, np.count_nonzero(shares) - 1))]]
