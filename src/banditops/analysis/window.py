"""The days that a report covers, prepared once for every estimate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from banditops.analysis.audit import audit_propensities
from banditops.arrays import Floats, Mask
from banditops.health import Check
from banditops.logs.counts import Counts
from banditops.models.encoding import Contexts, Encoder
from banditops.models.rewards import RewardModel, fit_rewards

Propensity = Literal["logged", "estimated", "none"]

MOST_REFITS = 14


@dataclass(frozen=True)
class Weights:
    """For each cell, `sums[j][k]` is the sum of weight**j * reward**k, and `largest` the top weight."""

    sums: list[list[Floats]]
    largest: Floats


class Window:
    def __init__(self, counts: Counts) -> None:
        self.counts = counts
        has_logged = not np.isnan(counts["w"]).any()
        self.propensities: list[Propensity] = ["logged", "estimated"] if has_logged else ["estimated"]

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder.fit(self.counts.contexts, self.counts.context_kinds, self.counts["n"])

    @cached_property
    def contexts(self) -> Contexts:
        return self.encoder.encode(self.counts.contexts)

    @cached_property
    def audit(self) -> Check:
        return audit_propensities(self.counts, self.encoder, self.contexts)

    @property
    def trusted(self) -> Propensity:
        """The propensities behind the headline."""
        return "logged" if self.audit.status == "ok" else "estimated"

    def weights(self, kind: Propensity) -> Weights:
        counts = self.counts
        plain = [counts["n"], counts["r"], counts["rr"]]
        if kind == "logged":
            logged = [[counts[w], counts[w + "r"], counts[w + "rr"]] for w in ("w", "ww")]
            return Weights([plain, *logged], counts["max_w"])
        if kind == "none":
            return Weights([plain] * 3, np.ones(len(counts.cells)))
        from banditops.models.propensity import add_estimated_propensities  # scikit-learn is slow to load

        fitted = 1 / add_estimated_propensities(counts)["estimated_propensity"]
        return Weights([[fitted**power * total for total in plain] for power in range(3)], fitted)

    def splits(self) -> Iterator[tuple[Mask, Mask]]:
        """Cells to learn from and cells to score. Every cell is scored once, by what came before it.

        The first day has no past, so each half of it is scored by the other half.
        """
        day, half = self.counts.day, self.counts["fold"] % 2
        for side in (0, 1):
            yield (day == 0) & (half != side), (day == 0) & (half == side)
        for days in np.array_split(np.arange(1, day.max() + 1), MOST_REFITS):
            if len(days):
                yield day < days[0], (day >= days[0]) & (day <= days[-1])

    def fit_rewards(self, cells: Mask, *, interactions: bool = True) -> RewardModel:
        counts = self.counts
        return fit_rewards(
            counts,
            self.encoder,
            self.contexts,
            cells=cells,
            arm=counts.arm,
            arms=len(counts.arms),
            interactions=interactions,
        )

    def dated(self, table: pd.DataFrame) -> pd.DataFrame:
        """Adds the day that a result is as of, and the first day that it covers."""
        days = self.counts.cells["day"]
        return table.assign(day=days.max(), window_start=days.min())[["day", "window_start", *table.columns]]
