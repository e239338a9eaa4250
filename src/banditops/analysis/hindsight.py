"""The reward model behind the direct method: all days at once, each half of the folds by the other."""

import numpy as np

from banditops.analysis.window import MOST_FITTED_CELLS, Window
from banditops.arrays import Floats, Integers
from banditops.models.encoding import Contexts, Encoder, Feature, distinct_rows
from banditops.models.rewards import RewardModel, fit_rewards


class Hindsight:
    """The period is one more feature, so that the model follows drift."""

    def __init__(self, window: Window) -> None:
        self._half, self._contexts, encoder = window.counts.half, window.contexts, window.encoder
        if last := int(window.period.max()):
            encoder = Encoder([*encoder.features, Feature("period", edges=range(last))])
            keys = [(window.contexts.index, len(window.contexts.codes)), (window.period, last + 1)]
            example, index = distinct_rows(len(self._half), keys)
            codes = window.contexts.codes[window.contexts.index[example]]
            self._contexts = Contexts(
                np.column_stack([codes, window.period[example].astype(np.uint8)]), index
            )
        self._models: list[RewardModel] = [
            fit_rewards(
                window.counts, encoder, self._contexts, cells=self._half != side, most=MOST_FITTED_CELLS
            )
            for side in (0, 1)
        ]

    def rewards(self, cells: Integers) -> Floats:
        """One row a cell and one column an arm."""
        rewards = np.empty((len(cells), len(self._models[0].mean)))
        for side, model in enumerate(self._models):
            here = self._half[cells] == side
            codes, found_at = self._contexts.distinct(cells[here])
            rewards[here] = model.rewards(codes)[found_at]
        return rewards
