"""A contextual Thompson-sampling bandit that learns in batches."""

import hashlib
import uuid
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from banditops.arrays import Floats, Integers, Mask
from banditops.errors import LogError, SettingsError, listing, suggestion
from banditops.logs.counts import Counts, positions
from banditops.models.encoding import Encoder, label
from banditops.models.model_file import fingerprint_model, read_model, write_model
from banditops.models.rewards import RewardModel, fit_rewards
from banditops.models.settings import EXPLORATION, POSTERIOR_SCALE
from banditops.models.thompson import chance_of_best

if TYPE_CHECKING:
    from banditops.logs.frame import Logs

CHUNK_SCORES = 8_192
MOST_REMEMBERED_CONTEXTS = 100_000


class Choice(NamedTuple):
    arm: str
    propensity: float
    model_version: str
    request_id: str


class Bandit:
    """Picks each arm with the chance that it is the best for the request.

    `exploration` is the share of traffic spread evenly over the arms, which gives every arm a floor of
    `exploration / len(arms)`. `posterior_scale` multiplies the model's uncertainty: lower is greedier.
    """

    def __init__(
        self,
        arms: Iterable[str],
        features: Iterable[str] = (),
        *,
        seed: int = 0,
        exploration: float = EXPLORATION,
        posterior_scale: float = POSTERIOR_SCALE,
    ) -> None:
        self.arms = [label(arm) or "" for arm in arms]
        if not self.arms or "" in self.arms or len(set(self.arms)) < len(self.arms):
            raise SettingsError(f"A bandit needs arms with distinct names, not [{listing(self.arms)}].")
        if not 0 <= exploration <= 1:
            raise SettingsError(f"exploration is a share from 0 to 1, not {exploration}.")
        if not posterior_scale > 0:
            raise SettingsError(f"posterior_scale must be above 0, not {posterior_scale}.")
        self.features = list(features)
        self.seed = int(seed)
        self.exploration = float(exploration)
        self.posterior_scale = float(posterior_scale)
        self._history: Counts | None = None
        self.adopt(None)

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that build an untrained bandit like this one."""
        names = ("arms", "features", "seed", "exploration", "posterior_scale")
        return {name: getattr(self, name) for name in names}

    def update(self, logs: "Logs") -> Self:
        """Learns from one more batch."""
        if self.model is not None and self._history is None:
            raise SettingsError("A loaded model does not hold its past batches, so it cannot be updated.")
        batch = logs.counts()
        if unknown := sorted(set(batch.arms) - set(self.arms)):
            raise LogError(f"The logs have arms that the bandit lacks: {listing(unknown)}.")
        history = batch.pooled(self.features, earlier=self._history)
        self.fit(history)
        self._history = history
        return self

    def fit(self, counts: Counts, cells: Mask | None = None) -> Self:
        """Learns afresh from these counts. Cells of other arms are passed over."""
        arm = positions(counts.cells["arm"], self.arms)
        cells = arm >= 0 if cells is None else cells & (arm >= 0)
        if not cells.any():
            return self.adopt(None)
        encoder = Encoder.fit(counts.contexts, counts.kinds(self.features), counts["n"])
        contexts = encoder.encode(counts.contexts)
        return self.adopt(fit_rewards(counts, encoder, contexts, cells=cells, arms=self.arms))

    def probabilities(self, contexts: pd.DataFrame, eligible: Mask | None = None) -> pd.DataFrame:
        """One row a context and one column an arm: the probabilities that `choose` draws from.

        `eligible` has the same shape, and says which arms each request can get.
        """
        self._require_features(contexts.columns)
        distinct = self._encoder.encode(contexts)
        if eligible is None:
            chances = self._chances(distinct.codes)[distinct.index]
        else:
            chances = self._chances(distinct.codes[distinct.index], np.asarray(eligible, dtype=bool))
        return pd.DataFrame(chances, index=contexts.index, columns=self.arms, copy=False)

    def expected_rewards(self, contexts: pd.DataFrame) -> Floats:
        """One row a context and one column an arm. An untrained bandit expects nothing."""
        self._require_features(contexts.columns)
        if self.model is None:
            return np.zeros((len(contexts), len(self.arms)))
        distinct = self._encoder.encode(contexts)
        return self.model.rewards(distinct.codes)[distinct.index]

    def choose(
        self, context: Mapping[str, Any], request_id: str | None = None, eligible: Iterable[str] | None = None
    ) -> Choice:
        """Draws an arm. With the same model and seed, a request id always gets the same one."""
        self._require_features(context)
        codes = tuple(feature.code(context[feature.name]) for feature in self._encoder.features)
        offered = None if eligible is None else frozenset(map(label, eligible))
        chances = self._remembered.get((codes, offered))
        if chances is None:
            mask = None if offered is None else np.array([[arm in offered for arm in self.arms]])
            chances = self._chances(np.array([codes], dtype=np.uint8), mask)[0]
            if len(self._remembered) < MOST_REMEMBERED_CONTEXTS:
                self._remembered[codes, offered] = chances
        request_id = uuid.uuid4().hex if request_id is None else str(request_id)
        digest = hashlib.blake2b(f"{self.seed}:{request_id}".encode(), digest_size=8).digest()
        arm = int(draw(chances, np.array((int.from_bytes(digest) >> 11) / 2**53)))
        return Choice(self.arms[arm], float(chances[arm]), self.version, request_id)

    def save(self, path: Path | str) -> None:
        write_model(Path(path), self.settings, self.model)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        settings, model = read_model(Path(path))
        return cls(**settings).adopt(model)

    @cached_property
    def version(self) -> str:
        return fingerprint_model(self.settings, self.model)

    def adopt(self, model: RewardModel | None) -> Self:
        """Acts on this model from now on."""
        self.model = model
        self._encoder = Encoder([]) if model is None else model.encoder
        self._remembered: dict[object, Floats] = {}
        vars(self).pop("version", None)
        return self

    def _chances(self, codes: Integers, eligible: Mask | None = None) -> Floats:
        shape = len(codes), len(self.arms)
        offered = np.ones(shape, dtype=bool) if eligible is None else eligible
        if offered.shape != shape or not offered.any(axis=1).all():
            raise LogError(f"Each request needs an eligible arm among the bandit's: {listing(self.arms)}.")
        chances = offered / offered.sum(axis=1, keepdims=True)
        if self.model is not None:
            step = CHUNK_SCORES // len(self.arms) + 1
            for start in range(0, len(codes), step):
                rows = slice(start, start + step)
                mean, deviation = self.model.posterior(codes[rows])
                best = chance_of_best(np.where(offered[rows], mean, -1e6), deviation * self.posterior_scale)
                chances[rows] = self.exploration * chances[rows] + (1 - self.exploration) * best
        return np.minimum(chances, 1.0)

    def _require_features(self, given: Any) -> None:
        for name in self.features:
            if name not in given:
                raise LogError(f"The context lacks feature {name!r}. {suggestion(name, map(str, given))}")


def draw(chances: Floats, uniform: Floats) -> Integers:
    """The arm that each uniform number in [0, 1) selects. An arm with no chance is never drawn."""
    cumulative = chances.cumsum(axis=-1)
    return (cumulative[..., :-1] <= uniform[..., None] * cumulative[..., -1:]).sum(axis=-1)
