"""The days that a report covers, prepared once for every estimate."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from operator import add

import numpy as np
import pandas as pd

from banditops.analysis.audit import Audit, audit_propensities, check_propensities, is_deterministic
from banditops.analysis.forecasts import HALVES, Hindsight, last_period, periods, splits
from banditops.analysis.support import Support
from banditops.analysis.survey import Survey, survey_shard
from banditops.analysis.weights import Weigher, Weights, fit_weigher
from banditops.arrays import Floats, Integers, Mask
from banditops.defaults import PROPENSITY_MODELS, PropensityModel
from banditops.errors import SettingsError, suggestion
from banditops.health import Check
from banditops.logs import reduction
from banditops.logs.counts import Counts
from banditops.logs.shards import Shard, StoredCounts, sample_shards
from banditops.models.encoding import Contexts, Encoder, Feature, distinct_rows
from banditops.models.rewards import RewardModel, fit_rewards
from banditops.spread import Spread, here

Scope = Callable[[Counts], Mask]  # which of any of the window's cells a result covers
Truth = Callable[[Counts], Floats]  # a simulation's true reward, by cell and arm


class Window:
    """Models learn from `counts`, and policies are scored on `shards`.

    Unless the cells are too many to hold, both are the same. Otherwise `counts` is a weighted sample.
    """

    truth: Truth | None = None

    def __init__(
        self,
        counts: Counts,
        propensity_model: PropensityModel = "auto",
        shards: Sequence[Shard] = (),
        spread: Spread = here,
    ) -> None:
        if propensity_model not in PROPENSITY_MODELS:
            hint = suggestion(str(propensity_model), PROPENSITY_MODELS)
            raise SettingsError(f"{propensity_model!r} is not a propensity model. {hint}")
        self.counts, self.propensity_model = counts, propensity_model
        self.shards, self.spread = shards or [lambda: counts], spread
        self.has_logged = not np.isnan(counts.whole["w"]).any()

    @classmethod
    def of_files(cls, stored: StoredCounts, model: PropensityModel, spread: Spread = here) -> "Window":
        summary = stored.summary()
        if summary["cells"].sum() <= reduction.MOST_HELD_CELLS:
            return cls(stored.load(), model, spread=spread)
        shards = stored.shards(summary)
        return cls(sample_shards(shards, summary, spread), model, shards, spread)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder.fit(self.counts.contexts, self.counts.context_kinds, self.counts["n"])

    @property
    def contexts(self) -> Contexts:
        return self.counts.codes(self.encoder)

    @cached_property
    def survey(self) -> Survey:
        if self.counts.larger is None:
            return survey_shard(self.encoder, len(self.counts.cells), (0, self.shards[0]))
        job = partial(survey_shard, self.encoder, int(self.counts.larger["cells"].sum()))
        return reduce(add, self.spread(job, enumerate(self.shards)))

    @cached_property
    def audit(self) -> Audit:
        return audit_propensities(self.counts, self.encoder, self.survey)

    @cached_property
    def weigher(self) -> Weigher:
        return fit_weigher(self.counts, self.encoder, self.survey, self.audit.sound, self.propensity_model)

    @cached_property
    def weights(self) -> Weights:
        return self.weigher.weigh(self.counts)

    @cached_property
    def deterministic(self) -> bool:
        return is_deterministic(self.counts, self.weights.totals)

    @cached_property
    def support(self) -> Support:
        return Support(self.encoder, self.survey, self.weights, self.audit.sound)

    @property
    def check(self) -> Check:
        return check_propensities(self.counts.whole, self.audit, self.deterministic)

    @cached_property
    def period(self) -> Integers:
        return periods(self.counts)[self.counts.day]

    @cached_property
    def timed(self) -> tuple[Encoder, Contexts]:
        """With the period as one more feature, named `day`, so that a model can follow drift."""
        encoder, contexts, last = self.encoder, self.contexts, last_period(self.counts)
        if last == 0:
            return encoder, contexts
        keys = [(contexts.index, len(contexts.codes)), (self.period, last + 1)]
        example, index = distinct_rows(len(self.period), keys)
        codes = np.column_stack(
            [contexts.codes[contexts.index[example]], self.period[example].astype(np.uint8)]
        )
        return Encoder([*encoder.features, Feature("day", edges=range(last))]), Contexts(codes, index)

    @cached_property
    def later(self) -> Scope:
        """What `early` leaves to be tested on."""
        whole = self.counts.whole
        share = np.cumsum(np.bincount(whole.day, whole["n"])) / whole["n"].sum()
        last = int(np.abs(share - 0.5).argmin())
        by_day = 0.2 <= share[last] <= 0.8
        return lambda counts: counts.day > last if by_day else counts.half == 1

    @cached_property
    def early(self) -> Mask:
        """Cells to discover things in: the days with the first half of the rows, or else half the folds."""
        return ~self.later(self.counts)

    def fit_rewards(
        self, cells: Mask, *, timed: bool = False, interactions: bool = True, start: RewardModel | None = None
    ) -> RewardModel:
        encoder, contexts = self.timed if timed else (self.encoder, self.contexts)
        return fit_rewards(
            self.counts, encoder, contexts, cells=cells, interactions=interactions, start=start
        )

    @cached_property
    def forecasts(self) -> list[RewardModel]:
        """For each of the splits, a model of its past."""
        models: list[RewardModel] = []
        for known, _ in splits(self.counts):
            # Starting from the last fit saves steps, if that fit knew nothing that this one may not.
            models.append(self.fit_rewards(known, start=models[-1] if len(models) >= HALVES else None))
        return models

    @cached_property
    def hindsight(self) -> Hindsight:
        halves = [self.fit_rewards(self.counts.half != side, timed=True) for side in range(HALVES)]
        return Hindsight(self.encoder, halves)

    def dated(self, table: pd.DataFrame) -> pd.DataFrame:
        """Adds the day that a result is as of, and the first day that it covers unless it says so."""
        first, last = self.counts.dates.min(), self.counts.dates.max()
        start = table.pop("window_start").fillna(first) if "window_start" in table else first
        return table.assign(day=last, window_start=start)[["day", "window_start", *table.columns]]
