"""Every kind of bandit, `banditops compare`, and serving."""

import csv
import io
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import banditops as bo
from banditops.models.strategies import STRATEGIES

from helpers import query
from worlds import FEATURES, World, draw_world

DRAW = draw_world(World(ctr=0.1, days=2, requests=6000, exploration=1), seed=0)
ARMS = list(DRAW.rates)


def trained(policy, frame, **settings):
    return bo.Bandit(["a", "b", "c"], policy=policy, exploration=0, **settings).update(
        bo.Logs(frame, arm="arm", reward="click")
    )


SMALL = pd.DataFrame(
    {"arm": list("a" * 10 + "b" * 4 + "c" * 6), "click": [1] * 6 + [0] * 4 + [1, 1, 0, 0] + [1] + [0] * 5}
)
MEANS, TRIALS = np.array([0.6, 0.5, 1 / 6]), np.array([10, 4, 6])


def softmax(temperature):
    return np.exp(MEANS / temperature) / np.exp(MEANS / temperature).sum()


def beta_chances():
    posterior = stats.beta(1 + MEANS * TRIALS, 1 + (1 - MEANS) * TRIALS)
    return integrate.quad_vec(
        lambda x: posterior.pdf(x) * posterior.cdf(x).prod() / posterior.cdf(x), 1e-6, 1
    )[0]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("epsilon-greedy:0.3", [0.8, 0.1, 0.1]),
        ("softmax:0.2", softmax(0.2)),
        ("annealed-softmax:2", softmax(2 / math.log(math.e + 20))),
        ("ucb1", np.eye(3)[(MEANS + np.sqrt(2 * math.log(20) / TRIALS)).argmax()]),
        ("thompson", beta_chances()),
        ("ab-test:21", [1 / 3] * 3),
        ("ab-test:20", [1, 0, 0]),
    ],
)
def test_probabilities_are_the_textbook_ones(policy, expected):
    chances = trained(policy, SMALL).probabilities(SMALL[:1]).iloc[0]
    assert chances.to_numpy() == pytest.approx(expected, abs=0.01 if policy == "thompson" else 1e-9)


def test_an_ab_test_stays_committed():
    later = pd.DataFrame({"arm": ["a", "c"] * 100, "click": [0, 1] * 100})
    bandit = trained("ab-test:20", SMALL).update(bo.Logs(later, arm="arm", reward="click"))
    assert bandit.choose({}).arm == "a"


def test_linucb_is_a_ridge_regression_with_a_bonus():
    frame = DRAW.frame[:300]
    logs = bo.Logs(frame, arm="arm", reward="click", features=["region"])
    bandit = bo.Bandit(ARMS, ["region"], policy="linucb:1.5", exploration=0).update(logs)
    design = pd.get_dummies(frame["region"]).assign(one=1).to_numpy(float)
    rate, scores = (frame["click"].sum() + 0.5) / 301, []
    for arm in ARMS:
        own = design[frame["arm"] == arm]
        inverse = np.linalg.inv(own.T @ own + np.eye(5))
        mean = design @ inverse @ own.T @ frame["click"][frame["arm"] == arm]
        scores.append(mean + 1.5 * np.sqrt(rate * (1 - rate) * ((design @ inverse) * design).sum(axis=1)))
    assert (bandit.probabilities(frame).to_numpy().argmax(axis=1) == np.argmax(scores, axis=0)).all()


@pytest.mark.parametrize("policy", STRATEGIES)
def test_each_keeps_the_floor_survives_a_file_and_is_a_candidate(policy, tmp_path):
    bandit = bo.Bandit(ARMS, FEATURES, policy=policy).update(DRAW.logs())
    chances = bandit.probabilities(DRAW.frame[:50])
    assert np.allclose(chances.sum(axis=1), 1) and chances.min().min() >= bandit.exploration / 4
    bandit.save(tmp_path / "model")
    assert bo.Bandit.load(tmp_path / "model").probabilities(DRAW.frame[:50]).equals(chances)
    assert bandit.choose(DRAW.frame.iloc[0], eligible=["a2"]).propensity == pytest.approx(1)
    assert not bo.evaluate(DRAW.logs(), {"it": bandit}, suggest=False).errors


def test_compare_reproduces_the_five_arm_experiment(cli, tmp_path):
    # From a separate simulation of the formulas, with 4,000 runs.
    expected = {
        "epsilon-greedy:0.5": 696.9,
        "softmax:0.2": 795.0,
        "softmax:0.5": 650.0,
        "ucb1": 826.8,
        "thompson": 886.5,
    }
    options = "--rates", ".1,.3,.5,.7,.9", "--runs", 300, "--format", "csv", "--plot", tmp_path / "race.svg"
    rows = list(csv.DictReader(io.StringIO(cli("compare", *expected, *options).out)))
    for row in rows:
        margin = 4 * float(row["standard_error"]) + 0.5
        assert float(row["cumulative_reward"]) == pytest.approx(expected.pop(row["policy"]), abs=margin)
    assert not expected and "<svg" in (tmp_path / "race.svg").read_text()


def test_contextual_bandits_win_in_the_simulator(cli):
    outcome = cli(
        "compare", "thompson", "linucb", "contextual-thompson", "--rounds", 3, "--runs", 2, "--format", "csv"
    )
    plain, *contextual = (float(row["regret"]) for row in csv.DictReader(io.StringIO(outcome.out)))
    assert max(contextual) < 0.8 * plain


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ucb"], "Did you mean 'ucb1'"),
        (["ucb1:2"], "takes no parameter"),
        (["epsilon-greedy:2"], "from 0 to 1"),
        (["softmax:0"], "above 0"),
        (["linucb", "--rates", ".1,.2"], "needs features"),
        (["ucb1", "--rates", "10%,20%"], "--rates"),
        (["ucb1", "--plot", "race.gif"], "--plot"),
    ],
)
def test_compare_names_a_mistake(cli, arguments, message):
    assert message in cli("compare", *arguments, fails=True).error


SERVER = """
import csv, sys
import banditops as bo

bandit = bo.Bandit.load(sys.argv[1])
rows = [
    bandit.choose({"wide": n % 3 == 0, "region": "east", "size": n / 200}, n, ["a0", "a1", "a3"][n % 2 :])
    .record(f"2026-03-01 10:{n % 60:02}:00", int(n % 7 == 0))
    for n in range(200)
]
with open(sys.argv[2], "w") as file:
    writer = csv.DictWriter(file, rows[0])
    writer.writeheader()
    writer.writerows(rows)
print(sorted({"pandas", "duckdb", "scipy", "pydantic", "sklearn"} & set(sys.modules)))
"""


def test_a_server_needs_numpy_alone_and_its_records_are_read_as_they_are(cli, tmp_path):
    bo.Bandit(ARMS, FEATURES).update(DRAW.logs()).save(tmp_path / "model")
    command = [sys.executable, "-c", SERVER, tmp_path / "model", tmp_path / "log.csv"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"
    cli("init", tmp_path / "shop", "--logs", tmp_path / "log.csv")
    cli("ingest", tmp_path / "shop")
    sql = "select count(propensity), sum(len(eligible_arms)), count(request_id), count(wide) from events"
    assert query(tmp_path / "shop", sql) == [(200, 500, 200, 200)]
