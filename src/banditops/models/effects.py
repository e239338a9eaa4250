"""The effects in a contextual model, and how their variances are learned."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from banditops.arrays import Floats
from banditops.models import relevance
from banditops.models.hierarchy import Estimates
from banditops.models.model import Term

# Prior chances that an effect is there at all.
FEATURE_CHANCE, SHARED_FEATURE_CHANCE, SHARED_PAIR_CHANCE, SHARED_CHANGE_ODDS = 0.3, 0.5, 0.2, 0.1
FIRST_VARIANCE = 0.1**2
DAMPING = 0.5  # correlated features that all jump to their best variance overshoot together
NEGLIGIBLE_SHARE = 0.02
LEAST_DAY_VARIANCE = 0.03**2


@dataclass
class Effect:
    """A term with a shape over the days. Arms share its coefficients, and each deviates from them."""

    term: Term
    shape: int = 0  # a row of `time_shapes`
    chance: float = FEATURE_CHANCE  # that arms deviate, before the data
    belief: float = 1.0  # and after
    variance: float = FIRST_VARIANCE  # of the deviations; 0 once they are dropped
    shared_variance: float = FIRST_VARIANCE

    @property
    def is_plain(self) -> bool:
        return self.shape == 0 and len(self.term.features) == 1


def learn_deviations(effects: Sequence[Effect], own: Estimates) -> None:
    arms = len(own.mean)  # of which the shared coefficient uses up one
    judged = _judge(effects, own, [effect.chance for effect in effects], FEATURE_CHANCE, (arms - 1) / arms)
    for effect, (belief, variance) in zip(effects, judged, strict=True):
        effect.belief, effect.variance = belief, _towards(effect.variance, variance)


def learn_shared(effects: Sequence[Effect], shared: Estimates) -> None:
    chances = [each.chance * SHARED_CHANGE_ODDS if each.shape else SHARED_PAIR_CHANCE for each in effects]
    for effect, (_, variance) in zip(
        effects, _judge(effects, shared, chances, SHARED_FEATURE_CHANCE), strict=True
    ):
        effect.shared_variance = _towards(effect.shared_variance, variance)


def day_variance(score: Floats, information: Floats) -> float:
    """From the usual step between days, so that one sudden fall stays a surprise which arms must explain."""
    if len(score) < 4:
        return FIRST_VARIANCE
    steps = np.diff(score / (information + 1e-9))
    usual = np.median(steps**2) / 0.455 / 2 - np.median(1 / (information + 1e-9))
    return max(LEAST_DAY_VARIANCE, float(usual))


def drop_negligible(effects: Sequence[Effect]) -> None:
    """Doubtful effects that together hardly move a score cost time and exploration."""
    budget = NEGLIGIBLE_SHARE * sum(effect.variance for effect in effects)
    for effect in sorted(effects, key=lambda effect: effect.variance):
        if effect.belief < 0.5 and (budget := budget - effect.variance) > 0:
            effect.variance = 0.0


def _towards(old: float, new: float) -> float:
    return float(old * (new / old) ** DAMPING)


def _judge(
    effects: Sequence[Effect],
    estimates: Estimates,
    chances: list[float],
    plain_chance: float,
    weight: float = 1,
) -> list[tuple[float, float]]:
    """Each effect's belief and variance. Plain effects share a prior, which is learned from them all."""
    _, score, information = map(np.atleast_2d, estimates)
    *starts, last = np.cumsum([0, *(effect.term.width for effect in effects)])
    evidence = weight * np.add.reduceat(
        relevance.log_evidence(score[:, :last], information[:, :last]), starts
    )
    plain = [effect.is_plain for effect in effects]
    priors = relevance.prior(np.array(chances))
    priors[plain] = relevance.learned_prior(evidence[plain], relevance.prior(np.array(plain_chance)))
    posterior = relevance.posterior(evidence, priors)
    typical = np.add.reduceat(information[:, :last].mean(axis=0), starts) / np.diff([*starts, last])
    return list(zip(1 - posterior[:, 0], relevance.matched_variance(posterior, typical), strict=True))
