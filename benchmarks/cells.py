"""The logs on which evaluation is judged, each with three candidates and their true values."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from digits import draw_digits
from worlds import Draw, World, draw_world

USUAL = World(requests=2000)


@dataclass(frozen=True)
class Problem:
    draw: Draw
    candidates: dict[str, object]  # `uniform` comes without asking
    choices: np.ndarray  # by policy, row and arm: uniform, then the candidates
    propensity: str | None = "p"

    @property
    def truth(self) -> pd.Series:
        values = (self.choices * self.draw.rates.to_numpy()).sum(axis=2).mean(axis=1)
        return pd.Series(values, ["uniform", *self.candidates])


def _problem(draw: Draw, candidate: object, its_choices: np.ndarray) -> Problem:
    uniform, first = np.zeros((2, *its_choices.shape))
    uniform[:], first[:, 0] = 1 / uniform.shape[1], 1
    return Problem(draw, {"targeted": candidate, "one arm": "'a0'"}, np.stack([uniform, its_choices, first]))


def simulated(change: Callable[[Problem], Problem] = lambda problem: problem, **world: object):
    def make(seed: int) -> Problem:
        draw = draw_world(replace(USUAL, **world), seed)
        last = draw.rates.shape[1] - 1
        choices = np.eye(last + 1)[np.where(draw.frame["wide"], last, 0)]
        return change(_problem(draw, f"case when wide then 'a{last}' else 'a0' end", choices))

    return make


def digits(exploration: float):
    def make(seed: int) -> Problem:
        draw, classifier = draw_digits(seed, exploration)
        return _problem(draw, classifier, classifier(draw.frame).to_numpy())

    return make


def logging(wrong: Callable[[pd.Series], object]) -> Callable[[Problem], Problem]:
    def change(problem: Problem) -> Problem:
        frame = problem.draw.frame
        return replace(problem, draw=replace(problem.draw, frame=frame.assign(p=wrong(frame["p"]))))

    return change


def as_revenue(problem: Problem) -> Problem:
    frame = problem.draw.frame
    prices = np.random.default_rng(frame["click"].sum()).lognormal(3, 1, len(frame))
    rates = problem.draw.rates * np.exp(3.5)
    return replace(problem, draw=Draw(frame.assign(click=frame["click"] * prices), rates))


# The peers can read these.
SOUND = {
    "3% CTR, 4 arms": simulated(),
    "0.3% CTR": simulated(ctr=0.003, requests=4000),
    "30% CTR": simulated(ctr=0.3),
    "10 clicks": simulated(ctr=0.005, requests=300),
    "20 arms": simulated(arms=20, ctr=0.05),
    "80 arms": simulated(arms=80, ctr=0.1, days=4, requests=2500),
    "1% CTR, no floor": simulated(ctr=0.01, exploration=0),
    "10% CTR, no floor": simulated(ctr=0.1, exploration=0),
    "rates that double": simulated(drift=1),
    "arms that swap": simulated(ctr=0.1, swap=True),
    "tangled effects": simulated(ctr=0.1, effect="tangled"),
    "one uniform day": simulated(days=1, requests=10_000),
    "digits": digits(0.2),
}
OTHERS = {
    "no floor, arms that swap": simulated(ctr=0.1, exploration=0, swap=True),
    "no floor, tangled effects": simulated(ctr=0.03, exploration=0, effect="tangled"),
    "revenue": simulated(as_revenue, ctr=0.1),
    "no propensities": simulated(
        lambda problem: replace(problem, propensity=None), ctr=0.1, days=3, requests=4000
    ),
    "1/K logged": simulated(logging(lambda p: 0.25), ctr=0.1, days=3, requests=4000),
}
