"""Logs that invite a confident wrong answer. In each, the candidate shows arm `b` to everyone."""

import numpy as np
import pandas as pd
import pytest

import banditops as bo


def two_arms(random, features, chance, rate_a, rate_b, logged=None):
    """`chance` is that of `b`."""
    b = random.random(len(features)) < chance
    frame = features.assign(
        arm=np.where(b, "b", "a"), click=random.random(len(b)) < np.where(b, rate_b, rate_a)
    )
    frame["p"] = np.where(b, chance, 1 - chance) if logged is None else logged
    roles = {"propensity": None if logged is False else "p", "features": list(features)}
    return bo.Logs(frame, arm="arm", reward="click", **roles), np.mean(rate_b)


def wrong_propensity_behind_an_interaction(random):
    features = pd.DataFrame(random.random((20_000, 3)) < 0.5, columns=["x", "y", "z"])
    either = features["x"] ^ features["y"]
    rate = np.where(either, 0.15, 0.05)
    return two_arms(random, features, np.where(either, 0.8, 0.2), rate, rate, logged=0.5)


def no_propensity_and_a_long_tail(random):
    x = random.lognormal(0, 1.5, 100_000)
    rate = 0.02 + 0.5 * x / (x + 10)
    return two_arms(random, pd.DataFrame({"x": x}), (x / (x + 10)).clip(0.05, 0.95), rate, rate, logged=False)


def an_argmax_of_linear_scores(random):
    features = pd.DataFrame(random.normal(size=(20_000, 4)), columns=list("wxyz"))
    ahead = features.sum(axis=1) > 0
    return two_arms(random, features, ahead * 1.0, 0.1, np.where(ahead, 0.2, 0), logged=False)


def a_small_segment_that_never_gets_the_arm(random):
    vip = random.random(40_000) < 0.03
    return two_arms(random, pd.DataFrame({"vip": vip}), ~vip * 0.1, 0.1 + 0.7 * vip, 0.1 - 0.1 * vip)


def placements_that_no_feature_shows(random):
    rows = 20_000
    second, usual = random.random(rows) < 0.5, random.random(rows) < 0.7
    frame = pd.DataFrame({"arm": np.array(list("abcd"))[2 * second + usual], "p": np.where(usual, 0.7, 0.3)})
    frame["click"] = random.random(rows) < np.where(second, 0.05, 0.15)
    return bo.Logs(frame, arm="arm", reward="click", propensity="p"), 0.1


def an_arm_that_starts_on_the_second_day(random):
    rows = 40_000
    day = np.where(np.arange(rows) < 0.03 * rows, 0, 1)
    b = random.random(rows) < day * 0.1
    frame = pd.DataFrame(
        {
            "ts": pd.Timestamp("2026-03-01") + pd.to_timedelta(day * 86400 + np.arange(rows), "s"),
            "arm": np.where(b, "b", random.choice(["a", "c"], rows)),
            "p": np.where(b, 0.1, (1 - day * 0.1) / 2),
            "click": random.random(rows) < np.where(day == 0, 0.8, 0.1),
        }
    )
    return bo.Logs(frame, time="ts", arm="arm", reward="click", propensity="p"), 0.1 * 0.97


@pytest.mark.parametrize(
    "trap",
    [
        wrong_propensity_behind_an_interaction,
        no_propensity_and_a_long_tail,
        an_argmax_of_linear_scores,
        a_small_segment_that_never_gets_the_arm,
        placements_that_no_feature_shows,
        an_arm_that_starts_on_the_second_day,
    ],
)
def test_nothing_is_promoted_and_the_interval_holds_the_truth(trap):
    covered = 0
    for seed in range(5):
        logs, truth = trap(np.random.default_rng(seed))
        result = bo.evaluate(logs, {"b": "'b'"}, suggest=False)
        [value] = result.values.query("headline and policy == 'b'").itertuples()
        covered += value.ci_lower <= truth <= value.ci_upper
        assert result.verdicts["verdict"][1] != "promote"
    assert covered >= 4


def test_slots_that_share_their_luck_widen_the_interval():
    covered = []
    for seed in range(30):
        random = np.random.default_rng(seed)
        request = np.repeat(np.arange(1000), 10)
        rate = np.where(random.random(1000) < 0.2, 0.5, 0.0)[request]
        frame = pd.DataFrame({"id": request, "slot": np.tile(np.arange(10), 1000), "p": 0.5})
        frame = frame.assign(arm=random.choice(["a", "b"], len(rate)), click=random.random(len(rate)) < rate)
        logs = bo.Logs(frame, id="id", slot="slot", arm="arm", reward="click", propensity="p")
        headline = bo.evaluate(logs, suggest=False).values.query("headline")
        covered.append(((headline["ci_lower"] < 0.1) & (headline["ci_upper"] > 0.1)).all())
    assert np.mean(covered) >= 0.83  # three standard errors below 95%; independent slots give 60%


def test_rewards_far_from_zero_lose_no_power():
    random = np.random.default_rng(0)
    b = random.random(10_000) < 0.5
    frame = pd.DataFrame(
        {"arm": np.where(b, "b", "a"), "p": 0.5, "score": 1e4 + 0.2 * b + random.normal(size=len(b))}
    )
    verdict = bo.evaluate(
        bo.Logs(frame, arm="arm", reward="score", propensity="p"), {"b": "'b'"}
    ).verdicts.iloc[1]
    assert verdict["verdict"] == "promote" and verdict["lift_lower"] < 0.1 < verdict["lift_upper"]
