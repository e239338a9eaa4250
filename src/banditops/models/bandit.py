"""A bandit that learns in batches. Loading one and choosing with it need numpy alone."""

from __future__ import annotations

import hashlib
import uuid
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from banditops.arrays import Floats, Integers, Mask
from banditops.defaults import EXPLORATION, POLICY, POSTERIOR_SCALE
from banditops.errors import LogError, SettingsError, listing, suggestion
from banditops.models.choice import Choice
from banditops.models.encoding import Encoder, distinct_rows, label
from banditops.models.model import ArmModel
from banditops.models.model_file import fingerprint_model, read_model, write_model
from banditops.models.strategies import Beliefs, evenly, parse_strategy

if TYPE_CHECKING:
    import pandas as pd

    from banditops.logs.bins import Bins
    from banditops.logs.counts import Counts
    from banditops.logs.frame import Logs

CHUNK_SCORES = 8_192
MOST_REMEMBERED_CHANCES = 1_000_000
NEW_ARM_SHARE = 0.01  # of the mean arm's impressions


class Bandit:
    """Picks each arm with the chance that it is the best for the request, or as another `policy` does.

    `exploration` is the share of traffic spread evenly over the arms, which gives every arm a floor of
    `exploration / len(arms)`. `posterior_scale` multiplies the model's uncertainty: lower is greedier.
    """

    def __init__(
        self,
        arms: Iterable[str],
        features: Iterable[str] = (),
        *,
        policy: str = POLICY,
        seed: int = 0,
        exploration: float = EXPLORATION,
        posterior_scale: float = POSTERIOR_SCALE,
    ) -> None:
        self.arms = _arm_names(arms)
        if not 0 <= exploration <= 1:
            raise SettingsError(f"exploration is a share from 0 to 1, not {exploration}.")
        if not posterior_scale > 0:
            raise SettingsError(f"posterior_scale must be above 0, not {posterior_scale}.")
        self.features = list(features)
        self.policy, self.strategy = str(policy), parse_strategy(str(policy))
        self.seed = int(seed)
        self.exploration = float(exploration)
        self.posterior_scale = float(posterior_scale)
        self._history: Counts | None = None
        self._bins: Bins = {}
        self._retired: set[str] = set()
        self.adopt(None)

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that build an untrained bandit like this one."""
        names = ("arms", "features", "policy", "seed", "exploration", "posterior_scale")
        return {name: getattr(self, name) for name in names}

    def update(self, logs: Logs) -> Self:
        """Learns from one more batch."""
        self._require_history()
        if self.model is not None and self.model.trials.sum() >= self.strategy.learns_until:
            return self
        from banditops.models.history import extended

        history, bins = extended(self._history, self._bins, logs, self.features)
        if unknown := sorted(set(history.arms) - {*self.arms, *self._retired}):
            raise LogError(f"The logs have arms that the bandit lacks: {listing(unknown)}. See `set_arms`.")
        self.fit(history)
        self._history, self._bins = history, bins
        return self

    def set_arms(self, arms: Iterable[str]) -> Self:
        """Adds and retires arms. A new one is explored as if it could be any of the others."""
        self._require_history()
        arms = _arm_names(arms)
        self._retired |= set(self.arms)
        self.arms = arms
        return self.fit(self._history) if self._history else self.adopt(None)

    def fit(self, counts: Counts, cells: Mask | None = None) -> Self:
        """Learns afresh from these counts."""
        from banditops.models.training import train

        return self.adopt(train(self.strategy, counts, cells, self.arms, self.features))

    def probabilities(self, contexts: pd.DataFrame, eligible: Mask | None = None) -> pd.DataFrame:
        """One row a context and one column an arm: the probabilities that `choose` draws from.

        `eligible` has the same shape, and says which arms each request can get.
        """
        import pandas as pd

        self._require_features(contexts.columns)
        distinct = self._encoder.encode(contexts)
        if eligible is None:
            chances = self._chances(distinct.codes)[distinct.index]
        else:
            offered = np.asarray(eligible, dtype=bool)
            if offered.shape != (len(contexts), len(self.arms)):
                raise LogError(
                    f"`eligible` needs one row a context and one column for each of {listing(self.arms)}."
                )
            keys = [(distinct.index, len(distinct.codes)), *((column, 2) for column in offered.T)]
            example, index = distinct_rows(len(contexts), keys)
            chances = self._chances(distinct.codes[distinct.index[example]], offered[example])[index]
        return pd.DataFrame(chances, index=contexts.index, columns=self.arms, copy=False)

    def scores(self, contexts: pd.DataFrame) -> Floats:
        """One row a context and one column an arm. Within a row, they rank the arms by expected reward."""
        self._require_features(contexts.columns)
        if self.model is None:
            return np.zeros((len(contexts), len(self.arms)))
        distinct = self._encoder.encode(contexts)
        return self.model.scores(distinct.codes)[distinct.index]

    def choose(
        self, context: Mapping[str, Any], request_id: str | None = None, eligible: Iterable[str] | None = None
    ) -> Choice:
        """Draws an arm. With the same model and seed, a request id always gets the same one."""
        self._require_features(context)
        codes = tuple(feature.code(context[feature.name]) for feature in self._encoder.features)
        offered = None if eligible is None else frozenset(map(label, eligible))
        known = self._remembered.get((codes, offered))
        if known is None:
            mask = None if offered is None else np.array([[arm in offered for arm in self.arms]])
            row = self._chances(np.array([codes], dtype=np.uint8), mask)[0]
            known = row.tolist(), row.cumsum().tolist()
            if len(self._remembered) * len(self.arms) < MOST_REMEMBERED_CHANCES:
                self._remembered[codes, offered] = known
        chances, cumulative = known
        request_id = uuid.uuid4().hex if request_id is None else str(request_id)
        digest = hashlib.blake2b(f"{self.seed}:{request_id}".encode(), digest_size=8).digest()
        uniform = (int.from_bytes(digest) >> 11) / 2**53
        arm = bisect_right(cumulative, uniform * cumulative[-1], hi=len(chances) - 1)
        features = {name: context[name] for name in self.features}
        among = None if offered is None else [name for name in self.arms if name in offered]
        return Choice(self.arms[arm], chances[arm], self.version, request_id, features, among)

    def save(self, path: Path | str) -> None:
        write_model(Path(path), self.settings, self.model)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        settings, model = read_model(Path(path))
        return cls(**settings).adopt(model)

    @cached_property
    def version(self) -> str:
        return fingerprint_model(self.settings, self.model)

    def adopt(self, model: ArmModel | None) -> Self:
        """Acts on this model from now on."""
        self.model = model
        self._encoder = Encoder([]) if model is None else model.encoder
        self._remembered: dict[object, tuple[list[float], list[float]]] = {}
        self._scale = np.ones(len(self.arms))
        if model is not None and self.strategy.model == "logistic":
            # An arm that has hardly been shown keeps its whole uncertainty, so that it gets its turn.
            newness = np.exp(-((model.trials / model.trials.mean() / NEW_ARM_SHARE) ** 2))
            self._scale = newness + (1 - newness) * self.posterior_scale
        vars(self).pop("version", None)
        return self

    def _chances(self, codes: Integers, eligible: Mask | None = None) -> Floats:
        shape = len(codes), len(self.arms)
        offered = np.ones(shape, dtype=bool) if eligible is None else eligible
        if not offered.any(axis=1).all():
            raise LogError(f"Each request needs an eligible arm among the bandit's: {listing(self.arms)}.")
        chances = evenly(offered)
        if self.model is not None:
            step = CHUNK_SCORES // len(self.arms) + 1
            for start in range(0, len(codes), step):
                rows = slice(start, start + step)
                mean, deviation = self.model.posterior(codes[rows])
                trials = np.broadcast_to(self.model.trials, mean.shape)
                best = self.strategy.chances(Beliefs(mean, deviation * self._scale, trials, offered[rows]))
                chances[rows] = self.exploration * chances[rows] + (1 - self.exploration) * best
        return np.minimum(chances, 1.0)

    def _require_history(self) -> None:
        if self.model is not None and self._history is None:
            raise SettingsError("A loaded model does not hold its past batches, so it cannot be updated.")

    def _require_features(self, given: Any) -> None:
        for name in self.features:
            if name not in given:
                raise LogError(f"The context lacks feature {name!r}. {suggestion(name, map(str, given))}")


def _arm_names(arms: Iterable[str]) -> list[str]:
    names = [label(arm) or "" for arm in arms]
    if not names or "" in names or len(set(names)) < len(names):
        raise SettingsError(f"A bandit needs arms with distinct names, not [{listing(names)}].")
    return names


def draw(chances: Floats, uniform: Floats) -> Integers:
    """The arm that each uniform number in [0, 1) selects. An arm with no chance is never drawn."""
    cumulative = chances.cumsum(axis=-1)
    return (cumulative[..., :-1] <= uniform[..., None] * cumulative[..., -1:]).sum(axis=-1)
