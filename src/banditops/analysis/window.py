"""The days that a report covers, prepared once for every estimate."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from banditops.analysis.audit import Audit, audit_propensities, check_propensities, is_deterministic
from banditops.analysis.groups import groupings
from banditops.analysis.support import Support
from banditops.analysis.weights import Estimated, estimate_weights
from banditops.arrays import Floats, Integers, Mask
from banditops.errors import SettingsError, suggestion
from banditops.health import Check
from banditops.logs.counts import Counts
from banditops.models.encoding import Contexts, Encoder, Feature, distinct_rows
from banditops.models.rewards import RewardModel, fit_rewards
from banditops.models.settings import PROPENSITY_MODELS, PropensityModel

Propensity = Literal["logged", "estimated", "none"]
Scope = Callable[[Integers], Mask]  # which of these cells a result covers
KINDS: tuple[Propensity, ...] = ("none", "logged", "estimated")
NONE, LOGGED, ESTIMATED = range(len(KINDS))

MOST_REFITS = 14
MOST_FITTED_CELLS = 30_000  # DR corrects what a sample costs the model


class Window:
    def __init__(self, counts: Counts, propensity_model: PropensityModel = "auto") -> None:
        if propensity_model not in PROPENSITY_MODELS:
            hint = suggestion(str(propensity_model), PROPENSITY_MODELS)
            raise SettingsError(f"{propensity_model!r} is not a propensity model. {hint}")
        self.counts, self.propensity_model = counts, propensity_model
        self.has_logged = not np.isnan(counts["w"]).any()

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder.fit(self.counts.contexts, self.counts.context_kinds, self.counts["n"])

    @cached_property
    def contexts(self) -> Contexts:
        return self.encoder.encode(self.counts.contexts)

    @cached_property
    def audit(self) -> Audit:
        return audit_propensities(self.counts, self.encoder, self.contexts)

    @cached_property
    def estimated(self) -> Estimated:
        return estimate_weights(self.counts, self.encoder, self.contexts, self.audit, self.propensity_model)

    @cached_property
    def deterministic(self) -> bool:
        counts, estimated = self.counts, self.estimated
        return is_deterministic(
            counts, np.where(estimated.from_logged, counts["w"], estimated.factor * counts["n"])
        )

    @cached_property
    def support(self) -> Support:
        largest = np.where(self.estimated.from_logged, self.counts["max_w"], self.estimated.factor)
        return Support(self.counts, groupings(self.counts, self.encoder, self.contexts), largest)

    @property
    def check(self) -> Check:
        return check_propensities(self.counts, self.audit, self.deterministic)

    def weights(self, cells: Integers) -> tuple[Floats, Floats]:
        """Sums of weight**(1 + j) * reward**k by cell, kind, j and k, and the top weight by cell and kind."""
        sums, largest = np.empty((len(cells), len(KINDS), 2, 3)), np.ones((len(cells), len(KINDS)))
        for k, name in enumerate(("n", "r", "rr")):
            sums[:, NONE, :, k] = self.counts[name][cells, None]
            for j in range(2):
                sums[:, LOGGED, j, k] = self.counts["w" * (1 + j) + "r" * k][cells]
        largest[:, LOGGED] = self.counts["max_w"][cells]
        each, factor = np.arange(len(cells)), self.estimated.factor[cells]
        start = np.where(self.estimated.from_logged[cells], LOGGED, NONE)
        sums[:, ESTIMATED] = sums[each, start] * np.column_stack([factor, factor**2])[:, :, None]
        largest[:, ESTIMATED] = largest[each, start] * factor
        return sums, largest

    @cached_property
    def period(self) -> Integers:
        """Each cell's stretch of days: the first day, then single days unless there are many."""
        day, later = self.counts.day, int(self.counts.day.max())
        return -(-day * min(later, MOST_REFITS) // max(later, 1))

    @cached_property
    def timed(self) -> tuple[Encoder, Contexts]:
        """With the period as one more feature, named `day`, so that a model can follow drift."""
        encoder, contexts, last = self.encoder, self.contexts, int(self.period.max())
        if last == 0:
            return encoder, contexts
        keys = [(contexts.index, len(contexts.codes)), (self.period, last + 1)]
        example, index = distinct_rows(len(self.period), keys)
        codes = np.column_stack(
            [contexts.codes[contexts.index[example]], self.period[example].astype(np.uint8)]
        )
        return Encoder([*encoder.features, Feature("day", edges=range(last))]), Contexts(codes, index)

    def splits(self) -> Iterator[tuple[Mask, Mask]]:
        """Cells to learn from and cells to score. Every cell is scored once, by what came before it.

        The first day has no past, so each half of it is scored by the other half.
        """
        period, half = self.period, self.counts.half
        for side in (0, 1):
            yield (period == 0) & (half != side), (period == 0) & (half == side)
        for present in range(1, period.max() + 1):
            yield period < present, period == present

    @cached_property
    def early(self) -> Mask:
        """Cells to discover things in: the days with the first half of the rows, or else half the folds."""
        counts = self.counts
        share = np.cumsum(np.bincount(counts.day, counts["n"])) / counts["n"].sum()
        last = int(np.abs(share - 0.5).argmin())
        return counts.day <= last if 0.2 <= share[last] <= 0.8 else counts.half == 0

    def fit_rewards(
        self, cells: Mask, *, timed: bool = False, interactions: bool = True, start: RewardModel | None = None
    ) -> RewardModel:
        encoder, contexts = self.timed if timed else (self.encoder, self.contexts)
        return fit_rewards(
            self.counts,
            encoder,
            contexts,
            cells=cells,
            interactions=interactions,
            start=start,
            most=MOST_FITTED_CELLS,
        )

    @cached_property
    def _halves(self) -> list[RewardModel]:
        return [self.fit_rewards(self.counts.half != side, timed=True) for side in (0, 1)]

    def hindsight(self, cells: Integers) -> Floats:
        """Each arm's reward in each cell, by a model that has seen the other half of every day."""
        rewards = np.empty((len(cells), len(self.counts.arms)))
        for side, model in enumerate(self._halves):
            here = self.counts.half[cells] == side
            codes, found_at = self.timed[1].distinct(cells[here])
            rewards[here] = model.rewards(codes)[found_at]
        return rewards

    def first_day(self, scope: Scope) -> pd.Timestamp:
        return self.counts.cells["day"][scope(np.arange(len(self.period)))].min()

    def dated(self, table: pd.DataFrame) -> pd.DataFrame:
        """Adds the day that a result is as of, and the first day that it covers unless it says so."""
        days = self.counts.cells["day"]
        start = table.pop("window_start").fillna(days.min()) if "window_start" in table else days.min()
        return table.assign(day=days.max(), window_start=start)[["day", "window_start", *table.columns]]
