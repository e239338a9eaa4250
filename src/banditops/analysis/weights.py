"""Estimated propensities, after Narita, Yasui and Yata. A sound logged propensity is their starting point."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from banditops.analysis.audit import Audit
from banditops.analysis.groups import Grouping, groupings
from banditops.arrays import Floats, Mask
from banditops.logs.counts import Counts
from banditops.models.encoding import Contexts, Encoder
from banditops.models.settings import PropensityModel

FEWEST_EFFECTIVE_ROWS = 100
CHANCE_Z = 3.0


@dataclass(frozen=True)
class Estimated:
    """A cell's weights are `factor` times its logged ones where `from_logged`, and `factor` elsewhere."""

    factor: Floats
    from_logged: Mask


def fit_missing(counts: Counts, audit: Audit, model: PropensityModel) -> None:
    """Adds the per-day fits that the cells need and lack. A workspace stores them with the day's counts."""
    sound = audit.sound[counts.day]
    needs = {"fitted": ~sound, "tilt": sound & (model != "auto")}
    for column, needed in needs.items():
        values = np.full(len(sound), np.nan)
        if column in counts.cells:
            values[:] = counts.cells[column]
        for day in np.unique(counts.day[needed & np.isnan(values)]):
            from banditops.models import propensity  # scikit-learn is slow to load

            cells = np.flatnonzero(counts.day == day)
            fit = propensity.from_features if column == "fitted" else propensity.relative_to_logged
            values[cells] = fit(counts, cells, model)
        counts.cells[column] = values


def estimate_weights(
    counts: Counts, encoder: Encoder, contexts: Contexts, audit: Audit, model: PropensityModel
) -> Estimated:
    fit_missing(counts, audit, model)
    sound = audit.sound[counts.day]
    if not sound.all():
        return Estimated(np.where(sound, 1.0, 1 / counts.cells["fitted"].to_numpy()), sound)

    def surplus(factor: Floats, grouping: Grouping) -> tuple[Floats, Mask]:
        """Each arm's weight for each request of a group, and whether that is well measured chance."""
        rows, total = grouping.rows(), grouping.totals(factor * counts["w"])
        squares = grouping.totals(factor**2 * counts["ww"])
        # In a small group the fit would bias the weights, and a real shortfall must stay in sight.
        measured = (total**2 > FEWEST_EFFECTIVE_ROWS * squares) & (
            (total - rows) ** 2 < CHANCE_Z**2 * squares
        )
        return np.divide(total, rows, out=np.ones_like(total), where=measured), measured | (rows == 0)

    factor, every = np.ones(len(sound)), partial(groupings, counts, encoder, contexts)
    if model != "auto":
        overlapping = surplus(factor, next(every()))[1].min(axis=(1, 2))
        factor = np.where(overlapping[counts.day], 1 / counts.cells["tilt"].to_numpy(), 1.0)
    # Raking: for each day and feature, the closed form of a logistic fit that starts from the logged value.
    for grouping in every():
        factor = factor / surplus(factor, grouping)[0][counts.day, grouping.level, counts.arm]
    return Estimated(factor, sound)
