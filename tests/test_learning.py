"""What the default bandit finds out by itself."""

import numpy as np
import pandas as pd
import pytest

import banditops as bo
from banditops.models import training
from banditops.models.hierarchy import solve

from arenas import Arena, lost_clicks
from players import Ours, Uniform

ARMS = ["a", "b", "c"]
SEEDS = range(3)


def day_of(seed, rates, rows=20_000, arms=ARMS):
    """A uniform log. `rates` gives each row's expected reward."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": random.random(rows) < 0.5,
            "y": random.random(rows) < 0.5,
            "noise": random.choice(list("pqrst"), rows),
            "size": random.normal(size=rows),
            "arm": random.choice(arms, rows),
        }
    )
    return frame.assign(click=(random.random(rows) < rates(frame)).astype(int))


def trained(*frames, arms=ARMS, **roles):
    bandit = bo.Bandit(arms, ["x", "y", "noise", "size"])
    for frame in frames:
        bandit.update(bo.Logs(frame, arm="arm", reward="click", features=bandit.features, **roles))
    return bandit


def share_right(bandit, frame, best):
    chances = bandit.probabilities(frame)
    return chances.to_numpy()[np.arange(len(frame)), chances.columns.get_indexer(best(frame))].mean()


def favouring(best):
    return lambda frame: 0.05 * (1 + 0.6 * (frame["arm"] == best(frame)))


def by_x(frame):
    return np.where(frame["x"], "a", "b")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "best",
    [
        lambda frame: np.where(frame["x"] == frame["y"], "a", "b"),
        lambda frame: np.where(frame["size"].abs() < 0.67, "a", "b"),
    ],
    ids=["a pair with no effects of its own", "a number with no trend"],
)
def test_it_finds_what_no_linear_model_can(seed, best):
    frame = day_of(seed, favouring(best), 40_000)
    assert share_right(trained(frame), frame, best) > 0.85


@pytest.mark.parametrize("seed", SEEDS)
def test_it_follows_a_swap_within_a_day_and_otherwise_keeps_its_past(seed):
    def swapped(frame):
        return np.where(frame["x"], "b", "a")

    past = [day_of([seed, day], favouring(by_x)) for day in range(5)]
    assert share_right(trained(*past, day_of(seed, favouring(swapped))), past[0], swapped) > 0.85
    # Too small a day to learn from, on which every arm is halved.
    slump = day_of(seed, lambda frame: favouring(by_x)(frame) / 2, 1000)
    assert share_right(trained(*past, slump), past[0], by_x) > 0.9


@pytest.mark.parametrize("seed", SEEDS)
def test_a_better_slot_is_not_taken_for_a_better_arm(seed):
    frame = day_of(seed, lambda frame: 0)
    random = np.random.default_rng([seed, 1])
    top = random.random(len(frame)) < np.where(frame["arm"] == "c", 0.8, 0.2)
    rate = np.where(top, 0.15, 0.03) * np.where(frame["arm"] == "a", 1.4, 1)
    frame = frame.assign(slot=2 - top, click=(random.random(len(frame)) < rate).astype(int))
    assert frame.groupby("arm")["click"].mean().idxmax() == "c"
    assert trained(frame, slot="slot").probabilities(frame)["a"].mean() > 0.85


@pytest.mark.parametrize("seed", SEEDS)
def test_it_follows_revenue_rather_than_clicks(seed):
    frame = day_of(seed, lambda frame: np.where(frame["arm"] == "a", 0.15, 0.1))
    price = np.random.default_rng(seed).lognormal(3, 0.5, len(frame)) * np.where(frame["arm"] == "b", 2.2, 1)
    assert trained(frame.assign(click=frame["click"] * price)).probabilities(frame)["b"].mean() > 0.9


def test_a_new_arm_gets_its_turn_and_a_retired_one_none():
    frame = day_of(0, favouring(by_x))
    bandit = trained(frame).set_arms(["a", "b", "new"])
    chances = bandit.probabilities(frame)
    assert list(chances) == ["a", "b", "new"] and chances["new"].mean() > 0.05
    assert share_right(bandit, frame, by_x) > 0.6
    # The retired arm may still turn up in the next log.
    later = day_of(1, favouring(lambda _: "new"), arms=[*ARMS, "new"])
    bandit.update(bo.Logs(later, arm="arm", reward="click", features=bandit.features))
    assert bandit.probabilities(frame)["new"].mean() > 0.3


def test_batches_beyond_the_days_that_it_tells_apart_still_count():
    bandit = bo.Bandit(["a", "b"])
    for batch in range(32):
        frame = pd.DataFrame({"arm": ["a", "b"] * 10, "click": [1, 0, 0, batch % 2] * 5})
        bandit.update(bo.Logs(frame, arm="arm", reward="click"))
    assert bandit.model.trials.tolist() == [320, 320]


@pytest.mark.parametrize("clicks", [0, 1])
def test_a_log_whose_rewards_are_all_alike_leaves_the_arms_alike(clicks):
    frame = day_of(0, lambda _: clicks, 3000)
    assert trained(frame, frame).probabilities(frame).mean().between(0.15, 0.55).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sampled_fit_finds_the_driver_and_trusts_no_noise(seed, monkeypatch):
    monkeypatch.setattr(training, "MOST_NUMBERS", 40_000)
    frame = day_of(seed, lambda frame: 4 * favouring(by_x)(frame), 100_000)
    frame["noise"] = np.random.default_rng(seed).integers(40, size=len(frame)).astype(str)
    assert share_right(trained(frame), frame, by_x) > 0.85


def test_in_a_closed_loop_it_loses_a_fraction_of_what_uniform_does():
    arena = Arena("one driver", 0.05, 5, days=6)
    ours, uniform = (sum(lost_clicks(arena, player, seed) for seed in SEEDS) for player in (Ours, Uniform))
    assert ours < 0.35 * uniform  # of which the uniform first day is 0.17


@pytest.mark.parametrize("seed", SEEDS)
def test_solving_arm_by_arm_equals_one_large_system(seed):
    random = np.random.default_rng(seed)
    arms, width, own = 3, 5, np.array([0, 2, 3])
    designs, outcomes = random.normal(size=(arms, 20, width)), random.normal(size=(arms, 20))
    shared_variance, own_variance = random.uniform(0.1, 2, width), random.uniform(0.1, 2, len(own))
    gram, pull = designs.transpose(0, 2, 1) @ designs, np.einsum("ari,ar->ai", designs, outcomes)
    solution = solve(gram, pull, shared_variance, own, own_variance)

    whole = np.vstack(
        [np.hstack([each, np.kron(np.eye(arms)[[at]], each[:, own])]) for at, each in enumerate(designs)]
    )
    prior = 1 / np.concatenate([shared_variance, np.tile(own_variance, arms)])
    covariance = np.linalg.inv(whole.T @ whole + np.diag(prior))
    mean, information = covariance @ whole.T @ outcomes.ravel(), 1 / np.diag(covariance) - prior
    assert np.append(solution.shared.mean, solution.own.mean) == pytest.approx(mean)
    assert np.append(solution.shared.information, solution.own.information) == pytest.approx(information)


@pytest.mark.parametrize(
    ("logged", "passed"),
    [
        (["17.0", "18.0"], [17.0, 18]),
        (["True", "False"], [True, False]),
        (np.float32([0.7, 0.9]), [0.7, 0.9]),
    ],
)
def test_a_request_is_served_by_the_value_that_its_log_would_show(logged, passed):
    frame = day_of(0, favouring(by_x))
    bandit = trained(frame.assign(x=np.where(frame["x"], *logged)))
    chosen = [[bandit.choose({**frame.iloc[0], "x": x}, str(at)).arm for at in range(50)] for x in passed]
    assert chosen[0].count("a") > 40 and chosen[1].count("b") > 40


@pytest.mark.parametrize("order", [1, -1])
def test_a_batch_may_lack_a_features_every_value(order):
    frame = day_of(0, favouring(by_x))
    batches = [frame, frame[:500].assign(x=None, noise=None, size=None)]
    assert share_right(trained(*batches[::order]), frame, by_x) > 0.85
