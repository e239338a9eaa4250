"""The default bandit's model: a logistic regression that finds out where and when the arms differ.

It starts with an effect for each feature, and adds the pairs and the changes that the residuals ask for.
Deviations that do not matter shrink to nothing, so they cost no exploration.
"""

import numpy as np

from banditops.arrays import Floats
from banditops.models.bases import INTERCEPT, feature_terms, pair_terms, time_shapes
from banditops.models.effects import (
    FIRST_VARIANCE,
    Effect,
    day_variance,
    drop_negligible,
    learn_deviations,
    learn_shared,
)
from banditops.models.encoding import Encoder
from banditops.models.hierarchy import Solution, solve
from banditops.models.model import ArmModel, Term
from banditops.models.rewards import SHARED_INTERCEPT_VARIANCE, logistic
from banditops.models.sample import Sample
from banditops.models.sampling import smoothed_rate
from banditops.models.screening import feature_belief, propose

MOST_FIRST_COLUMNS, MOST_COLUMNS = 96, 256
MOST_PAIRED_FEATURES = 12
ADDED_A_ROUND = 4
ENTRY_ODDS = (-2.0, 0.0, 2.0)  # the log-odds that an effect needs in each round
MOST_STEPS, TOLERANCE = 8, 0.03  # in log-odds
SLOT_VARIANCE = 1.0


def fit_contextual(encoder: Encoder, sample: Sample, trials: Floats) -> ArmModel:
    fit = _Fit(encoder, sample)
    fit.converge()
    for odds in ENTRY_ODDS:
        if not fit.extend(odds):
            break
        fit.converge()
    return fit.model(trials)


class _Fit:
    def __init__(self, encoder: Encoder, sample: Sample) -> None:
        self.encoder, self.sample, self.shapes = encoder, sample, time_shapes(sample.days)
        shares = sample.trials / sample.trials.sum()
        by_feature = (
            feature_terms(at, feature, np.bincount(sample.codes[:, at], shares, feature.size))
            for at, feature in enumerate(encoder.features)
        )
        self.singles = [terms for terms in by_feature if terms]
        self.pairs: list[Term] = []
        narrowest = sorted((term for terms in self.singles for term in terms), key=lambda term: term.width)
        room = np.cumsum([term.width for term in narrowest]) <= MOST_FIRST_COLUMNS
        self.effects = [Effect(INTERCEPT, chance=1.0), *map(Effect, narrowest[: room.sum()])]
        self.day_variance = FIRST_VARIANCE
        rate = smoothed_rate(sample.trials, sample.successes)
        self.offset = np.log(rate / (1 - rate))
        self.log_odds = np.full(len(shares), self.offset)

    def converge(self) -> None:
        """Newton's method, with the variances learned between its steps."""
        sample, design = self.sample, self._design()
        width = design.shape[1]
        gram, pull = np.empty((sample.arms, width, width)), np.empty((sample.arms, width))
        for _ in range(MOST_STEPS):
            chance = logistic(self.log_odds)
            weight = sample.trials * chance * (1 - chance)
            working = weight * (self.log_odds - self.offset) + sample.successes - sample.trials * chance
            for arm, rows in enumerate(sample.rows_by_arm):
                scaled = design[rows] * np.sqrt(weight[rows])[:, None]
                gram[arm], pull[arm] = scaled.T @ scaled, working[rows] @ design[rows]
            for _ in range(2):
                self._learn_variances(self._solve(gram, pull)[0])
            drop_negligible(self._deviating)
            self.solution, coefficients = self._solve(gram, pull)
            fitted = [design[rows] @ coefficients[arm] for arm, rows in enumerate(sample.rows_by_arm)]
            step = self.offset + np.concatenate(fitted) - self.log_odds
            self.log_odds = self.log_odds + step.clip(-1.5, 1.5)  # a full step from far away overshoots
            if weight @ step**2 < TOLERANCE**2 * weight.sum():
                break

    def extend(self, least_odds: float) -> bool:
        """Whether any effect was added."""
        ranked = sorted(self.singles, key=lambda terms: -feature_belief(self.effects, terms[0].features[0]))
        self.pairs = self.pairs or pair_terms(ranked[:MOST_PAIRED_FEATURES])
        terms = [INTERCEPT, *(term for terms in self.singles for term in terms), *self.pairs]
        wanted = propose(self.sample, logistic(self.log_odds), self.shapes, terms, self.effects)
        effects = {(effect.term, effect.shape): effect for effect in self.effects}
        added = 0
        for odds, effect in sorted(wanted, key=lambda proposal: -proposal[0]):
            if odds <= least_odds or added == ADDED_A_ROUND:
                break
            more = effects | {(effect.term, effect.shape): effect}
            if sum(term.width for term, _ in more) <= MOST_COLUMNS:
                effects, added = more, added + 1
        self.effects = list(effects.values())
        return added > 0

    def model(self, trials: Floats) -> ArmModel:
        """As of the last day, and on the features that matter alone."""
        used = sorted({at for effect in self._deviating for at in effect.term.features})
        terms = [
            Term(tuple(map(used.index, each.term.features)), each.term.basis * self.shapes[each.shape, -1])
            for each in self._deviating
        ]
        encoder = Encoder([self.encoder.features[at] for at in used])
        return ArmModel(encoder, terms, self.solution.own.mean, self.solution.covariance, trials)

    @property
    def _deviating(self) -> list[Effect]:
        return [effect for effect in self.effects if effect.variance]

    def _design(self) -> Floats:
        """The effects' columns, then one for each slot and day."""
        sample = self.sample
        blocks = [effect.term.columns(sample.codes) for effect in self.effects]
        for effect, block in zip(self.effects, blocks, strict=True):
            if effect.shape:
                block *= self.shapes[effect.shape, sample.day][:, None]
        levels = (np.eye(codes.max() + 1)[codes] for codes in (sample.slot, sample.day))
        return np.concatenate([*blocks, *levels], axis=1)

    def _solve(self, gram: Floats, pull: Floats) -> tuple[Solution, Floats]:
        """Also each arm's whole coefficients."""
        widths, days = [effect.term.width for effect in self.effects], self.sample.days
        variance = np.repeat([effect.variance for effect in self.effects], widths)
        own = np.flatnonzero(variance)
        shared = np.full(len(pull.T), SLOT_VARIANCE)
        shared[: sum(widths)] = np.repeat([effect.shared_variance for effect in self.effects], widths)
        shared[0], shared[-days:] = SHARED_INTERCEPT_VARIANCE, self.day_variance
        solution = solve(gram, pull, shared, own, variance[own])
        coefficients = np.tile(solution.shared.mean, (len(pull), 1))
        coefficients[:, own] += solution.own.mean
        return solution, coefficients

    def _learn_variances(self, solution: Solution) -> None:
        learn_deviations(self._deviating, solution.own)
        learn_shared(self.effects, solution.shared)
        _, score, information = (values[-self.sample.days :] for values in solution.shared)
        self.day_variance = day_variance(score, information)
