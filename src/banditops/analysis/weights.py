"""Estimated propensities, after Narita, Yasui and Yata. A sound logged propensity is their starting point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from banditops.analysis.survey import SHOWN, Survey, levels, tabulate
from banditops.arrays import Floats, Integers, Mask
from banditops.defaults import PropensityModel
from banditops.logs.counts import Counts
from banditops.models.encoding import Encoder

Propensity = Literal["logged", "estimated", "none"]
KINDS: tuple[Propensity, ...] = ("none", "logged", "estimated")
NONE, LOGGED, ESTIMATED = range(len(KINDS))

FEWEST_EFFECTIVE_ROWS = 100
CHANCE_Z = 3.0


@dataclass(frozen=True)
class Weights:
    """A cell's estimated weights are `factor` times its logged ones where `from_logged`, or else `factor`."""

    counts: Counts
    factor: Floats
    from_logged: Mask

    @property
    def totals(self) -> Floats:
        """Each cell's sum of them, before any correction of the logged ones."""
        return np.where(self.from_logged, self.counts["w"], self.factor * self.counts["n"])

    @property
    def largest(self) -> Floats:
        """Likewise."""
        return np.where(self.from_logged, self.counts["max_w"], self.factor)

    def estimated(self, cells: Integers) -> Floats:
        """Sums of the estimated weight**(1 + j) * reward**k by j, k and cell."""
        return np.moveaxis(self.of(cells)[0][:, ESTIMATED], 0, -1)

    def of(self, cells: Integers) -> tuple[Floats, Floats]:
        """Sums of weight**(1 + j) * reward**k by cell, kind, j and k, and the top weight by cell and kind."""
        sums, largest = np.empty((len(cells), len(KINDS), 2, 3)), np.ones((len(cells), len(KINDS)))
        for k, name in enumerate(("n", "r", "rr")):
            sums[:, NONE, :, k] = self.counts[name][cells, None]
            for j in range(2):
                sums[:, LOGGED, j, k] = self.counts["w" * (1 + j) + "r" * k][cells]
        largest[:, LOGGED] = self.counts["max_w"][cells]
        each, factor = np.arange(len(cells)), self.factor[cells]
        start = np.where(self.from_logged[cells], LOGGED, NONE)
        sums[:, ESTIMATED] = sums[each, start] * np.column_stack([factor, factor**2])[:, :, None]
        largest[:, ESTIMATED] = largest[each, start] * factor
        return sums, largest


@dataclass(frozen=True)
class Weigher:
    """Gives any of a window's cells their weights."""

    encoder: Encoder
    model: PropensityModel
    sound: Mask  # by day
    tilted: Mask  # the days whose logged weights a learner corrects
    surpluses: Sequence[Floats] = ()  # for no feature and then for each, by day, level and arm

    def weigh(self, counts: Counts) -> Weights:
        fit_missing(counts, self.sound, self.model)
        sound = self.sound[counts.day]
        factor = np.where(sound, 1.0, 1 / counts.cells["fitted"].to_numpy())
        factor = np.where(self.tilted[counts.day], 1 / counts.cells["tilt"].to_numpy(), factor)
        for surplus, (level, _) in zip(self.surpluses, levels(counts, self.encoder), strict=False):
            factor = factor / surplus[counts.day, level, counts.arm]
        return Weights(counts, factor, sound)


def fit_missing(counts: Counts, sound_days: Mask, model: PropensityModel) -> None:
    """Adds the per-day fits that the cells need and lack. A workspace stores them with the day's counts."""
    sound = sound_days[counts.day]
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


def fit_weigher(
    counts: Counts, encoder: Encoder, survey: Survey, sound: Mask, model: PropensityModel
) -> Weigher:
    weigher = Weigher(encoder, model, sound, np.zeros_like(sound))
    if not sound.all():
        return weigher
    by_arm, measured = _surplus(survey.tables[0][:SHOWN])
    if model != "auto":
        weigher = replace(weigher, tilted=measured.min(axis=(1, 2)))
    if counts.larger:  # a sample's luck is not the log's, and each step would cost a pass over the shards
        return replace(weigher, surpluses=[by_arm] if model == "auto" else [])
    # Raking: for each day and feature, the closed form of a logistic fit that starts from the logged value.
    factor, surpluses = weigher.weigh(counts).factor, []
    for level, size in levels(counts, encoder):
        sums = [factor * counts["w"], factor**2 * counts["ww"]]
        surpluses.append(_surplus(tabulate(counts, level, size, sums))[0])
        factor = factor / surpluses[-1][counts.day, level, counts.arm]
    return replace(weigher, surpluses=surpluses)


def _surplus(table: Floats) -> tuple[Floats, Mask]:
    """Each arm's weight for each request of a group, and whether that is well measured chance."""
    rows, total, squares = table
    # In a small group the fit would bias the weights, and a real shortfall must stay in sight.
    measured = (total**2 > FEWEST_EFFECTIVE_ROWS * squares) & ((total - rows) ** 2 < CHANCE_Z**2 * squares)
    return np.divide(total, rows, out=np.ones_like(total), where=measured), measured | (rows == 0)
