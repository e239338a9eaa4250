"""The sums from which every estimate of one policy's value follows. They add across cells and days.

Each request contributes six terms, where u is the policy's chance of the shown arm over its propensity,
q the reward model's prediction for that arm, and r the reward.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from banditops.arrays import Floats, Integers, Mask

ONE, R, MODEL, U, UR, UQ = TERMS = range(6)  # MODEL is the policy's reward according to the model
HINDSIGHT, LACKING, DEFERRED, LUCK, TRUTH, EARNED, NOISE = range(
    3, 10
)  # rows of `plain`, after 1, m and m * m


@dataclass(frozen=True)
class Batch:
    """Some cells, as every policy sees them. The first kind of weight is always 1."""

    shown: Integers
    day: Integers
    sums: Floats  # of weight**(1 + j) * reward**k, by cell, kind of weight, j and k
    largest: Floats  # weight, by cell and kind
    predicted: Floats  # q
    room: Floats  # how far the reward could be above q and below it
    noise: Floats  # the reward's variance according to the model
    shared_luck: Floats  # a reward's covariance with the rest of its request
    truly_earned: Floats  # the shown arm's true reward, which only a simulation knows

    def take(self, rows: Integers) -> "Batch":
        return Batch(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def first_day(self) -> int:
        return int(self.day.min())

    @cached_property
    def rewards(self) -> Floats:
        """Each cell's sums of 1, r and r * r."""
        return np.ascontiguousarray(self.sums[:, 0, 0])

    @cached_property
    def totals(self) -> Floats:
        """Those sums that no policy changes."""
        return (
            np.stack([np.ones(len(self.day)), self.shared_luck, self.truly_earned, self.noise]) @ self.rewards
        )


@dataclass(frozen=True)
class Moments:
    """Each row of an array is one sum, times 1, r and r * r. `Tally` fills them."""

    plain: Floats
    matched: Floats  # over the requests whose arm the policy could have shown
    by_u: Floats
    by_uu: Floats
    largest: Floats  # u, and u times the room above q and below it
    first_day: int  # of the window's, counted from 0

    def __add__(self, other: "Moments") -> "Moments":
        sums = {
            name: getattr(self, name) + getattr(other, name) for name in ("plain", "matched", "by_u", "by_uu")
        }
        largest, first_day = np.maximum(self.largest, other.largest), min(self.first_day, other.first_day)
        return Moments(**sums, largest=largest, first_day=first_day)

    @cached_property
    def products(self) -> Floats:
        """For each pair of terms, the sum of their product."""
        (one, m, mm, *_), (u, uq, um, uqm, _), (uu, uuq, uuqq, _) = self.plain, self.by_u, self.by_uu
        return np.array(
            [
                [one[0], one[1], m[0], u[0], u[1], uq[0]],
                [one[1], one[2], m[1], u[1], u[2], uq[1]],
                [m[0], m[1], mm[0], um[0], um[1], uqm[0]],
                [u[0], u[1], um[0], uu[0], uu[1], uuq[0]],
                [u[1], u[2], um[1], uu[1], uu[2], uuq[1]],
                [uq[0], uq[1], uqm[0], uuq[0], uuq[1], uuqq[0]],
            ]
        )

    @property
    def rows(self) -> float:
        return float(self.plain[0, 0])

    @property
    def impressions(self) -> float:
        return float(self.matched[0])

    @property
    def clicks(self) -> float:
        return float(self.matched[1])

    @property
    def largest_weight(self) -> float:
        return float(self.largest[0])

    @property
    def hindsight(self) -> float:
        """The mean reward according to a model of the whole window."""
        return float(self.plain[HINDSIGHT, 0]) / self.rows

    @property
    def lacking(self) -> float:
        """The share of choices that the log provably never makes."""
        return float(self.plain[LACKING, 0]) / self.rows

    @property
    def deferred(self) -> float:
        return float(self.plain[DEFERRED, 0]) / self.rows

    @property
    def truth(self) -> float:
        """The policy's true value in a simulation, and otherwise not a number."""
        return float(self.plain[TRUTH, 0]) / self.rows

    @property
    def true_production(self) -> float:
        return float(self.plain[EARNED, 0]) / self.rows

    @cached_property
    def means(self) -> Floats:
        return self.products[ONE] / self.rows

    @property
    def ess(self) -> float:
        """Kish's effective sample size."""
        return float(self.products[ONE, U] ** 2 / self.products[U, U]) if self.impressions else 0.0

    def covariance(self, first: Floats, second: Floats) -> float:
        """Of two weighted sums of the terms' means."""
        together = first @ self.products @ second / self.rows
        # Slots of one request share its luck. Each slot's weight has the same mean, so it factors out.
        reach = [gradient[R] + gradient[UR] * self.means[U] for gradient in (first, second)]
        together += reach[0] * reach[1] * self.plain[LUCK, 0] / self.rows
        return float(together - (first @ self.means) * (second @ self.means)) / self.rows

    def variance(self, gradient: Floats) -> float:
        return max(0.0, self.covariance(gradient, gradient))

    def expected_paired_variance(self) -> float:
        """Of the gain over production, from the clicks that the model expects rather than those seen."""
        one, u, uu = self.plain[NOISE, 0], self.by_u[-1, 0], self.by_uu[-1, 0]
        return max(0.0, float(one - 2 * u / self.means[U] + uu / self.means[U] ** 2) / self.rows**2)

    def weighted(self, in_q: tuple[float, float], in_r: tuple[float, float]) -> tuple[float, float]:
        """The sum of u * (a + b * q) * (c + d * r) given (a, b) and (c, d), and the sum of its squares."""
        squares = np.convolve(in_q, in_q) @ self.by_uu[:3] @ np.convolve(in_r, in_r)
        return max(0.0, float(in_q @ self.by_u[:2, :2] @ in_r)), max(0.0, float(squares))


class Tally:
    """One policy's sums under every kind of weight, as two matrix products a batch."""

    def __init__(self, kinds: int) -> None:
        self._plain = np.zeros((10, 3))
        self._matched = np.zeros((10, kinds, 2, 3))
        self._largest = np.zeros((kinds, 3))
        self._first_day = sys.maxsize

    def add(self, batch: Batch, chance: Floats, outlook: Floats, deferred: Mask) -> None:
        """In the cells `deferred` the policy does as production did, so u is 1."""
        # Terms with u are zero wherever the policy would not have shown the logged arm.
        at = np.flatnonzero(chance)
        self._add(
            batch,
            _plain_sums(batch, outlook[..., None], deferred)[0],
            at,
            chance[at],
            outlook[0, at],
            deferred[at],
        )

    @staticmethod
    def add_arms(tallies: Iterable[tuple[int, "Tally"]], batch: Batch, outlook: Floats) -> None:
        """As `add`, for policies that each always show one arm. They share a pass over the outlook."""
        never = np.zeros(len(batch.shown), dtype=bool)
        plain, order = _plain_sums(batch, outlook, never), np.argsort(batch.shown, kind="stable")
        bounds = np.searchsorted(batch.shown[order], np.arange(len(plain) + 1))
        for arm, tally in tallies:
            at = order[bounds[arm] : bounds[arm + 1]]
            tally._add(batch, plain[arm], at, np.ones(len(at)), outlook[0, at, arm], never[at])

    def _add(self, batch: Batch, plain: Floats, at: Integers, c: Floats, m: Floats, same: Mask) -> None:
        self._plain += plain
        self._first_day = min(self._first_day, batch.first_day)
        q, noise, sums, largest = batch.predicted[at], batch.noise[at], batch.sums[at], batch.largest[at]
        sums[same], largest[same] = sums[same, :1], 1.0
        cq = c * q
        by_u, by_uu = [c, cq, c * m, cq * m, c * noise], [c * c, c * cq, cq * cq, c * c * noise]
        self._matched += np.tensordot(np.stack([c > 0, *by_u, *by_uu]), sums, axes=1)
        sizes = np.ascontiguousarray(largest.T)[:, None] * (c * np.vstack([c > 0, batch.room[at].T]))
        self._largest = np.maximum(self._largest, sizes.max(axis=2, initial=0.0))

    def merge(self, other: "Tally") -> None:
        self._plain += other._plain
        self._matched += other._matched
        self._largest = np.maximum(self._largest, other._largest)
        self._first_day = min(self._first_day, other._first_day)

    @property
    def rows(self) -> float:
        return float(self._plain[0, 0])

    def moments(self, kind: int) -> Moments:
        matched, by_u, by_uu = self._matched[0, 0, 0], self._matched[1:6, kind, 0], self._matched[6:, kind, 1]
        return Moments(self._plain, matched, by_u, by_uu, self._largest[kind], self._first_day)


def _plain_sums(batch: Batch, outlook: Floats, deferred: Mask) -> Floats:
    """`Moments.plain` for each policy, given an outlook by layer, cell and policy."""
    (model, hindsight, lacking, *truth), rewards = outlook, batch.rewards
    ones, luck, earned, noise = batch.totals
    layers = [ones, *(each.T @ rewards for each in (model, model**2, hindsight, lacking)), deferred @ rewards]
    layers += [luck, truth[0].T @ rewards if truth else earned, earned, noise]
    return np.stack(np.broadcast_arrays(*layers), axis=1)
