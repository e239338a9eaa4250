"""Score tests of whether the arms' comparison follows given contrasts between a feature's levels.

The contrasts are fixed before any reward is seen, so the tests need no held-out data.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from banditops.analysis.residuals import ACCOUNTS, Residuals
from banditops.arrays import Floats, Integers
from banditops.logs.counts import Counts

PATCHY_Z = 4.0


class Test(NamedTuple):
    p_values: Floats  # under each account
    strength: float  # the chi-square beyond what chance would give, under the account that fits better

    @property
    def p_value(self) -> float:
        return float(self.p_values.max())


NO_EVIDENCE = Test(np.ones(len(ACCOUNTS)), 0.0)


def as_test(p_values: Floats, squares: Floats, degrees: int) -> Test:
    return Test(p_values, max(0.0, float(squares.min()) - degrees - 2 * (2 * degrees) ** 0.5))


@dataclass(frozen=True)
class LevelTable:
    """Residuals and their variances by account, stratum, level and arm, and rows by stratum and level."""

    totals: Floats
    variances: Floats
    rows: Floats
    precision: Floats
    shortfall: Floats  # by stratum and arm. Above PATCHY_Z it is left out: some requests could never get it

    @classmethod
    def of(
        cls,
        counts: Counts,
        residuals: Residuals,
        level: Integers,
        levels: int,
        cells: Integers | slice = slice(None),
    ) -> "LevelTable":
        precision = residuals.compared
        (strata, arms), used = precision.shape, precision.any(axis=0)
        group = residuals.stratum[cells] * levels + level[cells]
        place = group * arms + counts.arm[cells]

        def table(layers: Floats) -> Floats:
            sums = [np.bincount(place, each[cells], strata * levels * arms) for each in layers]
            return np.reshape(sums, (-1, strata, levels, arms))

        rows = np.bincount(group, counts["n"][cells], strata * levels).reshape(strata, levels)
        weights, squares = table(residuals.weights)
        shortfall = _shortfall(weights, squares, rows[..., None] * (precision > 0)[:, None])
        totals, variances = table(residuals.totals)[..., used], table(residuals.variances)[..., used]
        return cls(totals, variances, rows, (precision * (shortfall <= PATCHY_Z))[:, used], shortfall)

    @property
    def shares(self) -> Floats:
        return self.rows.sum(axis=0) / self.rows.sum()

    def test(self, contrasts: Floats, known: Floats | None = None) -> Test:
        """Both have one row a level. Only what the `known` contrasts do not explain is tested.

        Each contrast is centred over a stratum's requests and over its arms. So an error in the base rate
        or in an arm's overall rate cancels, whatever the bandit did.
        """
        root = np.sqrt(self.shares)[:, None]
        known = np.column_stack([np.ones(len(root)), *(() if known is None else known.T)])
        contrasts = contrasts - known @ np.linalg.lstsq(known * root, contrasts * root)[0]
        contrasts = contrasts[:, np.linalg.norm(contrasts * root, axis=0) > 1e-6]
        if contrasts.size == 0 or not (np.count_nonzero(self.precision, axis=1) > 1).any():
            return NO_EVIDENCE
        means = self.rows @ contrasts / np.maximum(self.rows.sum(axis=1, keepdims=True), 1)
        centred = contrasts - means[:, None]
        share = self.precision / np.maximum(self.precision.sum(axis=1, keepdims=True), 1e-300)
        (_, arms), width = share.shape, contrasts.shape[1]
        products = (centred[..., None] * centred[..., None, :]).reshape(*centred.shape[:2], -1)
        results = []
        for totals, variances in zip(self.totals, self.variances, strict=True):
            scores = self.precision[..., None] * (totals.transpose(0, 2, 1) @ centred)
            score = (scores.sum(axis=0) - share.T @ scores.sum(axis=1)).ravel()
            own = self.precision[..., None] ** 2 * (variances.transpose(0, 2, 1) @ products)
            mixed = np.tensordot(
                share, own - share[..., None] * own.sum(axis=1, keepdims=True) / 2, axes=(0, 0)
            )
            blocks = np.eye(arms)[..., None] * own.sum(axis=0) - mixed - mixed.transpose(1, 0, 2)
            covariance = (
                blocks.reshape(arms, arms, width, width).transpose(0, 2, 1, 3).reshape(len(score), -1)
            )
            results.append(_chi_square(score, covariance))
        squares, degrees = np.transpose(results)
        return as_test(
            np.where(degrees > 0, chdtrc(np.maximum(degrees, 1), squares), 1.0), squares, degrees.max()
        )


def _shortfall(weights: Floats, squares: Floats, rows: Floats) -> Floats:
    """By how many standard errors an arm's weights fall shorter at one level, in a stratum or in all.

    Its residuals then stand for other requests than the other arms' do, and the base rate does not cancel.
    """
    weights, squares = weights * (rows > 0), squares * (rows > 0)
    total = weights.sum(axis=1, keepdims=True)
    expected = rows * total / np.maximum(rows.sum(axis=1, keepdims=True), 1)
    variance = np.maximum(squares, expected * squares.sum(axis=1, keepdims=True) / np.maximum(total, 1e-300))
    short = expected - weights
    overall = short.sum(axis=0) / np.sqrt(variance.sum(axis=0) + 1e-300)
    return np.maximum(short / np.sqrt(variance + 1e-300), overall).max(axis=1)


def _chi_square(score: Floats, covariance: Floats) -> tuple[float, int]:
    scale = np.sqrt(np.maximum(np.diag(covariance), 1e-12 * np.diag(covariance).max() + 1e-300))
    sizes, directions = np.linalg.eigh(covariance / np.outer(scale, scale))
    kept = sizes > 1e-7
    return float((((score / scale) @ directions[:, kept]) ** 2 / sizes[kept]).sum()), int(kept.sum())
