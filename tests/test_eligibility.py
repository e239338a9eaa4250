"""Requests that could get only some of the arms, and requests that show several."""

import json

import numpy as np
import pandas as pd
import pytest

import banditops as bo

from helpers import ARMS, logged_ipw, make_workspace, query, restricted_log


def as_logs(frame, propensity="p"):
    return bo.Logs(
        frame, arm="arm", reward="click", propensity=propensity, eligible="offered", features=["wide"]
    )


def test_policies_choose_among_the_eligible_arms_or_defer():
    frame, eligible, _ = restricted_log(0)
    result = bo.evaluate(as_logs(frame), {"rule": "'c'", "shares": {"c": 1}})
    weight = np.where(eligible[:, 2], (frame["arm"] == "c") / frame["p"], 1)
    values = logged_ipw(result)
    assert values["rule"] == pytest.approx((weight * frame["click"]).mean())
    assert values["shares"] == pytest.approx(values["rule"])
    assert values["uniform"] == pytest.approx((frame["click"] / eligible.sum(axis=1) / frame["p"]).mean())
    assert f"On {1 - eligible[:, 2].mean():.1%} its arms are not eligible" in result.verdicts["reason"][1]
    assert not result.errors and result.health[0].status == "ok"
    assert (result.values["unsupported"] == 0).all()


@pytest.mark.parametrize("propensity", ["p", None])
def test_an_arm_is_judged_on_the_requests_that_could_get_it(propensity):
    covered = []
    for seed in range(10):
        frame, eligible, rates = restricted_log(seed, 8000)
        headline = bo.arm_ctr(as_logs(frame, propensity)).query("headline")
        truth = np.average(rates, axis=0, weights=eligible)
        covered += list((headline["ci_lower"] < truth) & (truth < headline["ci_upper"]))
        assert (headline["ci_upper"] - headline["ci_lower"]).max() < 0.08
    assert np.mean(covered) >= 0.83  # three standard errors below 95%


@pytest.mark.parametrize(
    "spell", [",".join, " | ".join, json.dumps, lambda arms: str([*map(str, arms)]), set]
)
def test_spellings_of_a_list(spell):
    frame = restricted_log(0, 300)[0]
    spelt = frame.assign(offered=frame["offered"].map(spell))
    pd.testing.assert_frame_equal(bo.arm_ctr(as_logs(spelt)), bo.arm_ctr(as_logs(frame)))


def test_a_shown_arm_must_be_eligible():
    frame = restricted_log(0, 300)[0].assign(offered="b,c")
    with pytest.raises(bo.BanditopsError, match=r"column 'offered' is 'b,c'.*shown arm among them"):
        as_logs(frame)


def test_a_workspace_reads_lists(cli, tmp_path):
    frame, eligible, _ = restricted_log(0, 3000)
    frame = frame.assign(region="x", size=1.0)
    root = make_workspace(
        tmp_path, frame.assign(offered=frame["offered"].map(",".join)), extra='eligible = "offered"\n'
    )
    cli("run", root)
    assert query(root, "select sum(len(eligible_arms)) from events") == [(eligible.sum(),)]
    where = "policy = 'uniform' and estimator = 'ipw' and propensity = 'logged'"
    [(value,)] = query(root, f"select estimate from policy_value where {where}")
    assert value == pytest.approx((frame["click"] / eligible.sum(axis=1) / frame["p"]).mean())


def test_the_bandit_serves_only_eligible_arms():
    frame, eligible, _ = restricted_log(0, 3000)
    bandit = bo.Bandit(ARMS, ["wide"]).update(as_logs(frame))
    chances = bandit.probabilities(frame, eligible).to_numpy()
    assert (chances[~eligible] == 0).all() and chances.sum(axis=1) == pytest.approx(1)
    assert chances[eligible].min() == pytest.approx(bandit.exploration / 3)
    for row in frame.head(30).itertuples():
        choice = bandit.choose({"wide": row.wide}, row.Index, eligible=row.offered)
        assert choice.propensity == pytest.approx(chances[row.Index, list(ARMS).index(choice.arm)])
        assert choice.arm in row.offered
    with pytest.raises(bo.BanditopsError, match="needs an eligible arm"):
        bandit.choose({"wide": True}, eligible=["z"])


def test_suggestions_do_not_fill_every_slot_with_one_arm():
    random = np.random.default_rng(0)
    requests, rates = 15_000, np.array([0.3, 0.2, 0.05, 0.02])
    arm = random.permuted(np.tile(np.arange(4), (requests, 1)), axis=1)[:, :2].ravel()
    frame = pd.DataFrame(
        {"request": np.repeat(np.arange(requests), 2), "slot": np.tile([2, 10], requests), "arm": arm}
    )
    frame = frame.assign(p=0.25, click=random.random(len(arm)) < rates[arm])
    result = bo.evaluate(bo.Logs(frame, id="request", slot="slot", arm="arm", reward="click", propensity="p"))
    headline = result.values.query("headline").set_index("policy")["estimate"]
    assert headline[["greedy", "policy_tree"]].to_numpy() == pytest.approx(0.25, abs=0.02)
    assert result.verdicts["rule"].dropna().tolist() == ["case slot when '10' then '1' else '0' end"]


def test_an_empty_list_means_every_arm():
    frame, _, _ = restricted_log(0, 300)
    frame["offered"] = [[] for _ in range(len(frame))]
    assert as_logs(frame).counts().eligible(np.arange(3)) is None
