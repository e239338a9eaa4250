"""How each kind of bandit turns what it believes into probabilities. Arrays have one column an arm."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from banditops.arrays import Floats, Mask
from banditops.errors import SettingsError, suggestion
from banditops.models.thompson import chance_of_best

BETA_DRAWS = 20_000


class Beliefs(NamedTuple):
    mean: Floats  # on a scale of 0 to 1, or in log-odds for a logistic model
    deviation: Floats
    trials: Floats
    offered: Mask


def _best(scores: Floats, offered: Mask) -> Floats:
    """Ties share equally."""
    scores = np.where(offered, scores, -np.inf)
    top = scores == scores.max(axis=-1, keepdims=True)
    return top / top.sum(axis=-1, keepdims=True)


def evenly(offered: Mask) -> Floats:
    return offered / offered.sum(axis=-1, keepdims=True)


def _rounds(beliefs: Beliefs) -> Floats:
    return beliefs.trials.sum(axis=-1, keepdims=True)


def _epsilon_greedy(beliefs: Beliefs, epsilon: float) -> Floats:
    return epsilon * evenly(beliefs.offered) + (1 - epsilon) * _best(beliefs.mean, beliefs.offered)


def _softmax(beliefs: Beliefs, temperature: Floats | float) -> Floats:
    scores = np.where(beliefs.offered, beliefs.mean / temperature, -np.inf)
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _annealed_softmax(beliefs: Beliefs, temperature: float) -> Floats:
    return _softmax(beliefs, temperature / np.log(math.e + _rounds(beliefs)))


def _ucb1(beliefs: Beliefs, _: float) -> Floats:
    bonus = np.sqrt(2 * np.log(np.maximum(_rounds(beliefs), 1)) / np.maximum(beliefs.trials, 1))
    return _best(np.where(beliefs.trials > 0, beliefs.mean + bonus, np.inf), beliefs.offered)


def sample_beta(beliefs: Beliefs, random: np.random.Generator, size: tuple[int, ...] | None = None) -> Floats:
    """The arm that wins each draw from the Beta posteriors, as a row of probabilities."""
    wins = beliefs.mean * beliefs.trials
    return _best(random.beta(1 + wins, 1 + np.maximum(beliefs.trials - wins, 0), size), beliefs.offered)


def _beta_thompson(beliefs: Beliefs, _: float) -> Floats:
    """With a fixed seed, so that the same beliefs always give the same probabilities."""
    rows = (Beliefs(*row) for row in zip(*beliefs, strict=True))
    size = BETA_DRAWS, beliefs.mean.shape[1]
    return np.array([sample_beta(row, np.random.default_rng(0), size).mean(axis=0) for row in rows])


def _test_then_commit(beliefs: Beliefs, rounds: float) -> Floats:
    return np.where(_rounds(beliefs) < rounds, evenly(beliefs.offered), _best(beliefs.mean, beliefs.offered))


def _linucb(beliefs: Beliefs, errors: float) -> Floats:
    return _best(beliefs.mean + errors * beliefs.deviation, beliefs.offered)


def _contextual_thompson(beliefs: Beliefs, _: float) -> Floats:
    return chance_of_best(np.where(beliefs.offered, beliefs.mean, -1e6), beliefs.deviation)


@dataclass(frozen=True)
class Strategy:
    rule: Callable[[Beliefs, float], Floats]
    model: Literal["means", "linear", "logistic"] = "means"
    parameter: float = math.nan  # if it has one
    most: float = math.inf

    def chances(self, beliefs: Beliefs) -> Floats:
        return self.rule(beliefs, self.parameter)

    @property
    def learns_until(self) -> float:
        """The rounds after which it has committed."""
        return self.parameter if self.rule is _test_then_commit else math.inf


STRATEGIES = {
    "contextual-thompson": Strategy(_contextual_thompson, "logistic"),
    "linucb": Strategy(_linucb, "linear", parameter=1.0),
    "thompson": Strategy(_beta_thompson),
    "ucb1": Strategy(_ucb1),
    "epsilon-greedy": Strategy(_epsilon_greedy, parameter=0.1, most=1),
    "softmax": Strategy(_softmax, parameter=0.1),
    "annealed-softmax": Strategy(_annealed_softmax, parameter=1.0),
    "ab-test": Strategy(_test_then_commit, parameter=10_000),
}


def parse_strategy(text: str) -> Strategy:
    """As in `ucb1` or `epsilon-greedy:0.2`."""
    name, colon, value = text.strip().lower().partition(":")
    if name not in STRATEGIES:
        raise SettingsError(f"{name!r} is not a bandit policy. {suggestion(name, STRATEGIES)}")
    strategy = STRATEGIES[name]
    if not colon:
        return strategy
    if math.isnan(strategy.parameter):
        raise SettingsError(f"{text!r}: {name} takes no parameter.")
    try:
        parameter = float(value)
    except ValueError:
        parameter = math.nan
    if not 0 <= parameter <= min(strategy.most, 1e300) or (parameter == 0 and "softmax" in name):
        expected = "from 0 to 1" if strategy.most == 1 else "above 0"
        raise SettingsError(
            f"{text!r}: {name} takes a number {expected}, as in {name}:{strategy.parameter:g}."
        )
    return Strategy(strategy.rule, strategy.model, parameter)
