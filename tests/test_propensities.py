"""The audit of logged propensities, and those estimated beside or in place of them."""

import numpy as np
import pandas as pd
import pytest

import banditops as bo

from worlds import Draw, World, draw_world

WORLD = World(ctr=0.2, days=3, requests=6000, exploration=0.3)


@pytest.fixture(scope="module")
def draw():
    return draw_world(WORLD, seed=0)


def audit(logs):
    return bo.evaluate(logs, suggest=False).health[0]


def with_propensities(draw, values):
    return Draw(draw.frame.assign(p=values), draw.rates).logs()


@pytest.mark.parametrize("exploration", [0, 0.1])
def test_right_propensities_never_fail_the_audit(exploration):
    worlds = (World(ctr=0.1, days=3, requests=1500, exploration=exploration, arms=arms) for arms in (2, 12))
    assert all(
        audit(draw_world(world, seed).logs()).status != "fail" for world in worlds for seed in range(8)
    )


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (lambda p: 0.25, "times as often"),
        (lambda p: p / 2, "times as often"),
        (lambda p: ((p - 0.07) / 0.71).clip(upper=1), "Arm|add up"),  # as it was before the floor
        (lambda p: 0.775, "add up to 3.10"),  # the favourite's, whatever was shown
        (np.sqrt, "add up to"),
    ],
)
def test_wrong_propensities_are_named_and_replaced(draw, wrong, cause):
    logs = with_propensities(draw, wrong(draw.frame["p"]))
    check = audit(logs)
    assert check.status == "fail" and pd.Series([check.message]).str.contains(cause).all()
    headline, without = (bo.arm_ctr(each).query("headline") for each in (logs, draw.logs(None)))
    columns = ["estimate", "ci_lower", "ci_upper"]
    if "3 of 3" in check.message:
        assert headline[columns].to_numpy() == pytest.approx(without[columns].to_numpy())
    assert headline["estimate"].to_numpy() == pytest.approx(draw.rates.mean().to_numpy(), rel=0.15)
    assert "assumes that the features explain" in bo.evaluate(logs, suggest=False).verdicts["reason"][0]


def test_a_fault_on_an_earlier_day_only_warns(draw):
    check = audit(with_propensities(draw, draw.frame["p"].mask(draw.frame["ts"].dt.day == 2, 0.25)))
    assert check.status == "warn" and "1 of 3 days" in check.message


@pytest.mark.parametrize("model", ["logistic", "boosting", "forest"])
@pytest.mark.parametrize("propensity", ["p", None])
def test_each_learner_recovers_the_truth(model, propensity):
    errors = []
    for seed in range(4):
        draw = draw_world(World(ctr=0.3, days=2, requests=8000, exploration=0.4), seed)
        arms = {arm: f"'{arm}'" for arm in draw.rates}
        values = bo.evaluate(draw.logs(propensity), arms, suggest=False, propensity_model=model).values
        ipw = values.query("estimator == 'ipw' and propensity == 'estimated'").set_index("policy")["estimate"]
        errors.append(ipw[list(arms)] / draw.rates.mean() - 1)
    # The naive CTR of the last arm is a fifth too high.
    assert np.abs(np.mean(errors, axis=0)).max() < 0.06


def test_an_unknown_learner_is_refused(draw):
    with pytest.raises(bo.BanditopsError, match="Did you mean 'forest'"):
        bo.evaluate(draw.logs(), propensity_model="forrest")


def test_estimating_a_known_propensity_makes_ipw_more_precise():
    errors, changes = [], []
    for seed in range(25):
        draw = draw_world(World(ctr=0.3, days=2, requests=6000, exploration=0.8), seed)
        ipw = bo.arm_ctr(draw.logs()).query("estimator == 'ipw'")
        errors.append(ipw.assign(square=(ipw["estimate"] - ipw["arm"].map(draw.rates.mean())) ** 2))
        width = (ipw["ci_upper"] - ipw["ci_lower"]).to_numpy()
        assert ipw["width_change"].to_numpy()[1::2] == pytest.approx(width[1::2] / width[::2] - 1)
        changes.append(ipw["width_change"].mean())
    mse = pd.concat(errors).groupby("propensity")["square"].mean()
    assert mse["estimated"] < 0.85 * mse["logged"] and np.mean(changes) < -0.1


def test_a_propensity_that_uses_a_hidden_feature_is_kept():
    random = np.random.default_rng(0)
    hidden = random.random(40_000) < 0.5
    chance = np.where(hidden, 0.9, 0.1)
    first = random.random(len(hidden)) < chance
    click = random.random(len(hidden)) < np.where(hidden, 0.3, 0.1)
    frame = pd.DataFrame({"arm": first, "click": click, "p": np.where(first, chance, 1 - chance), "x": 1})
    logs = bo.Logs(frame, arm="arm", reward="click", propensity="p", features=["x"])
    assert audit(logs).status == "ok"
    assert bo.arm_ctr(logs).query("headline")["estimate"].to_numpy() == pytest.approx(0.2, abs=0.015)


@pytest.mark.parametrize("propensity", ["p", None])
@pytest.mark.parametrize("boundary", [lambda x: x > 0.5, lambda x: x > 0.43, lambda x: x > 0.06])
def test_what_a_deterministic_log_never_tried_is_bounded(propensity, boundary):
    random = np.random.default_rng(0)
    x = random.random(20_000)
    first = boundary(x)
    click = random.random(len(x)) < np.where(first, 0.2, 0.02)
    frame = pd.DataFrame({"x": x, "arm": np.where(first, "a", "b"), "click": click, "p": 1.0})
    logs = bo.Logs(frame, arm="arm", reward="click", propensity=propensity, features=["x"])
    always_a = bo.arm_ctr(logs).query("headline").iloc[0]
    assert np.isnan(always_a["estimate"])
    assert always_a["unsupported"] == pytest.approx(1 - first.mean(), abs=0.001)
    assert always_a["ci_lower"] < 0.2 * first.mean() and always_a["ci_upper"] > 1 - 0.8 * first.mean()
    result = bo.evaluate(logs, {"a": "'a'", "b": "'b'"})
    assert "promote" not in set(result.verdicts["verdict"])
    assert result.health[0].status == "warn" and "deterministic" in result.health[0].message
