"""Races bandits against each other, on arms whose rates are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from banditops.arrays import Floats
from banditops.errors import SettingsError
from banditops.models.bandit import Bandit, draw
from banditops.models.strategies import STRATEGIES, Beliefs, parse_strategy, sample_beta


@dataclass(frozen=True)
class Race:
    """Rewards are the true rates of the arms drawn, which have the clicks' mean and less noise."""

    rewards: Floats  # for each round, the mean over runs and requests
    totals: Floats  # for each run
    requests: int  # in a round
    oracle: float  # the total of always picking the best arm

    def summary(self) -> dict[str, float | None]:
        total, runs = float(self.totals.mean()), len(self.totals)
        return {
            "final_reward": float(self.rewards[-1]),
            "cumulative_reward": total,
            "standard_error": float(self.totals.std(ddof=1)) / runs**0.5 if runs > 1 else None,
            "regret": self.oracle - total,
        }


def race_on_rates(policy: str, rates: Sequence[float], rounds: int, runs: int, seed: int) -> Race:
    """All runs at once. Each learns after every round, and has no exploration floor."""
    strategy, random, truth = parse_strategy(policy), np.random.default_rng(seed), np.array(rates)
    if strategy.model != "means":
        raise SettingsError(f"{policy} needs features. Leave --rates out to race it in the simulator.")
    (trials, wins), offered = np.zeros((2, runs, len(truth))), np.ones(len(truth), bool)
    rewards, totals, each = np.empty(rounds), np.zeros(runs), np.arange(runs)
    for index in range(rounds):
        beliefs = Beliefs(wins / np.maximum(trials, 1), trials * 0, trials, offered)
        # One draw from the posteriors is Thompson sampling, and spares working out its probabilities.
        chances = (
            sample_beta(beliefs, random) if strategy is STRATEGIES["thompson"] else strategy.chances(beliefs)
        )
        arm = draw(chances, random.random(runs))
        if index < strategy.learns_until:
            trials[each, arm] += 1
            wins[each, arm] += random.random(runs) < truth[arm]
        rewards[index], totals = truth[arm].mean(), totals + truth[arm]
    return Race(rewards, totals, 1, rounds * float(truth.max()))


def race_in_simulator(policy: str, days: int, requests: int, runs: int, seed: int) -> Race:
    """A round is a day of the demo's traffic. Each learns once a day, and has the default floor."""
    from banditops.logs.frame import Logs  # slow to load, and not needed for plain rates
    from banditops.simulation import FEATURE_TRUTH, INTERSTITIAL_GAIN, simulate_day, true_ctr

    rewards, best = np.empty((2, runs, days))
    for run in range(runs):
        bandit = Bandit(INTERSTITIAL_GAIN, FEATURE_TRUTH, policy=policy)
        for day in range(days):
            frame = simulate_day(bandit, date(2026, 3, 1) + timedelta(day), requests, seed * runs + run)
            rates = true_ctr(frame)[bandit.arms].to_numpy()
            rewards[run, day] = rates[np.arange(requests), frame["arm"].cat.codes].mean()
            best[run, day] = rates.max(axis=1).mean()
            bandit.update(Logs(frame, arm="arm", reward="reward", features=bandit.features))
    return Race(rewards.mean(axis=0), rewards.sum(axis=1) * requests, requests, best.sum() / runs * requests)
