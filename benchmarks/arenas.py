"""Worlds in which bandits are raced, with one update a day. The tests use them too."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

VISITORS = 3000  # the kinds of request that a world's traffic is drawn from


@dataclass(frozen=True)
class Day:
    visitors: np.ndarray  # a row of the world's contexts for each request
    rates: np.ndarray  # by context and arm
    luck: np.ndarray  # a request is clicked where this is below the rate of its arm


@dataclass(frozen=True)
class Arena:
    """Three features move every arm's rate, and so does the day. `kind` says how the arms differ."""

    kind: str
    ctr: float
    arms: int
    requests: int = 10_000
    levels: tuple[int, ...] = (2, 3, 4, 6, 5)
    numbers: int = 1
    effect: float = 0.3  # the arms' standard deviation, as a log of their rates
    change_day: int = 7
    days: int = 14

    def draw(self, seed: int) -> tuple[pd.DataFrame, Iterator[Day]]:
        random = np.random.default_rng([seed, self.arms, *self.kind.encode()])
        codes = [random.choice(k, VISITORS, p=random.dirichlet(np.full(k, 6))) for k in self.levels]
        numbers = random.normal(size=(self.numbers, VISITORS))
        contexts = pd.DataFrame(
            {f"c{at}": np.char.add("v", code.astype(str)) for at, code in enumerate(codes)}
            | {f"n{at}": number.round(3) for at, number in enumerate(numbers)}
        )
        base = 0.3 * random.normal(size=self.levels[0])[codes[0]] + 0.2 * np.tanh(numbers[0])
        base += 0.2 * random.normal(size=self.levels[-1])[codes[-1]]
        first, second = (self._differences(random, codes, numbers) for _ in range(2))

        def days() -> Iterator[Day]:
            for day in range(self.days):
                turned = {"abrupt change": day >= self.change_day, "slow drift": day / self.days}
                angle = np.pi / 2 * turned.get(self.kind, 0)
                differences = np.cos(angle) * first + np.sin(angle) * second
                rates = self.ctr * np.exp(base[:, None] + random.normal(0, 0.07) + self.effect * differences)
                yield _day(random, rates.clip(max=0.9), self.requests)

        return contexts, days()

    def _differences(self, random: np.random.Generator, codes: list, numbers: np.ndarray) -> np.ndarray:
        def by(code: np.ndarray | int) -> np.ndarray:
            table = random.normal(size=(np.max(code) + 1, self.arms))
            return ((table - table.mean(axis=1, keepdims=True)) / table.std(axis=1, keepdims=True))[code]

        overall = by(np.zeros(VISITORS, dtype=int))
        if self.kind == "no context effect":
            return overall
        if self.kind == "interactions":
            return 0.4 * overall + 0.9 * by(codes[0] * self.levels[1] + codes[1])
        if self.kind == "numeric, linear":
            return 0.4 * overall + 0.8 * numbers[0][:, None] * by(0) + 0.45 * numbers[1][:, None] * by(0)
        if self.kind == "numeric, curved":
            bump = np.cos(1.5 * numbers[1][:, None] + random.uniform(0, 2 * np.pi, self.arms))
            return 0.4 * overall + 0.6 * by((numbers[0] > 0.4).astype(int)) + bump
        return 0.4 * overall + 0.9 * by(codes[1])


@dataclass(frozen=True)
class Digits:
    """The arm is a guess at the label. No image comes twice, so nothing is gained by remembering them.

    The images and labels are by E. Alpaydin and C. Kaynak, from the UCI Machine Learning Repository.
    """

    kind: str = "digits"
    arms: int = 10
    days: int = 14

    def draw(self, seed: int) -> tuple[pd.DataFrame, Iterator[Day]]:
        images, labels = load_digits(return_X_y=True)
        batches = np.array_split(np.random.default_rng(seed).permutation(len(labels)), self.days)
        days = (Day(batch, np.eye(10)[labels], np.full(len(batch), 0.5)) for batch in batches)
        return pd.DataFrame(images).add_prefix("pixel_"), days


def _day(random: np.random.Generator, rates: np.ndarray, requests: int) -> Day:
    return Day(random.integers(VISITORS, size=requests), rates, random.random(requests))


# No default was chosen on these.
ARENAS = [
    Arena("one driver", 0.005, 4, requests=30_000),
    Arena("one driver", 0.1, 40),
    Arena("interactions", 0.02, 6, requests=20_000),
    Arena("interactions", 0.08, 12),
    Arena("no context effect", 0.01, 5, requests=20_000),
    Arena("no context effect", 0.05, 24),
    Arena("abrupt change", 0.03, 4, requests=20_000),
    Arena("abrupt change", 0.1, 10, change_day=5),
    Arena("slow drift", 0.02, 5, requests=20_000),
    Arena("slow drift", 0.07, 10),
    Arena("numeric, linear", 0.04, 8, levels=(2, 4), numbers=6),
    Arena("numeric, curved", 0.06, 6, levels=(2, 4), numbers=6),
    Digits(),
]


def lost_clicks(arena: Arena | Digits, make_player, seed: int) -> float:
    """Expected clicks of the best arms, less those of the arms shown."""
    contexts, days = arena.draw(seed)
    player, lost = make_player(contexts, arena.arms, seed), 0.0
    for index, day in enumerate(days):
        arm = player.choose(day.visitors)
        rates = day.rates[day.visitors, arm]
        lost += (day.rates.max(axis=1)[day.visitors] - rates).sum()
        if index < arena.days - 1:
            player.learn(day.visitors, arm, (day.luck < rates).astype(int))
    return lost
