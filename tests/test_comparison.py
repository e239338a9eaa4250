"""Differences between arms, the arms that may be the best, and the causes of the naive table's bias."""

import numpy as np
import pytest

import banditops as bo

from helpers import restricted_log
from worlds import World, draw_world


def test_all_differences_are_covered_at_once_and_the_best_arm_is_kept():
    covered, kept, dropped = [], [], []
    for seed in range(20):
        draw = draw_world(
            World(ctr=0.2, arms=5, days=2, requests=4000, effect="ratio", exploration=0.5), seed
        )
        result, truth = bo.compare_arms(draw.logs()), draw.rates.mean()
        pairs = result.differences
        assert len(pairs) == 20
        true = pairs["arm"].map(truth) - pairs["other_arm"].map(truth)
        covered.append(true.between(pairs["ci_lower"], pairs["ci_upper"]).all())
        best = result.ctr.query("headline").set_index("arm")["may_be_best"]
        assert set(best.index[~best]) == set(pairs.query("ci_upper < 0")["arm"])
        kept.append(best["a4"])
        dropped.append(not best["a0"])
    assert sum(covered) >= 17 and all(kept) and all(dropped)


def test_equal_arms_are_seldom_told_apart():
    worlds = (draw_world(World(effect="none", days=3, arms=6), seed) for seed in range(20))
    assert sum(not bo.arm_ctr(draw.logs())["may_be_best"].all() for draw in worlds) <= 3


def test_many_arms_are_each_compared_with_the_leader():
    pairs = bo.compare_arms(draw_world(World(arms=25, days=1), 0).logs()).differences
    assert len(pairs) == 24 and pairs["other_arm"].nunique() == 1


def test_arms_meet_only_on_requests_that_could_get_both():
    frame, eligible, rates = restricted_log(0, 40_000)
    logs = bo.Logs(frame, arm="arm", reward="click", propensity="p", eligible="offered", features=["wide"])
    result = bo.compare_arms(logs)
    # On its own requests `c` has the highest CTR, and yet it is the worst arm for each of them.
    headline = result.ctr.query("headline").set_index("arm")
    assert headline["estimate"].idxmax() == "c" and not headline["may_be_best"]["c"]
    [pair] = result.differences.query("arm == 'c' and other_arm == 'b'").itertuples()
    assert pair.ci_lower < (rates[:, 2] - rates[:, 1])[eligible[:, 2]].mean() < pair.ci_upper


def test_the_gap_is_put_down_to_the_feature_that_the_bandit_selects_by():
    draw = draw_world(World(ctr=0.1, requests=10_000), 0)
    gaps = bo.compare_arms(draw.logs()).gaps.query("arm == 'a3'")
    frame, rate = draw.frame, draw.rates["a3"]
    surplus = frame["wide"][frame["arm"] == "a3"].mean() - frame["wide"].mean()
    assert gaps["feature"].iloc[0] == "wide"
    assert gaps["contribution"].iloc[0] == pytest.approx(
        surplus * np.diff(rate.groupby(frame["wide"]).mean())[0], rel=0.15
    )
    assert gaps["contribution"].sum() == pytest.approx(gaps["gap"].iloc[0])


def test_named_segments_use_exact_values_or_say_what_is_wrong():
    draw = draw_world(World(ctr=0.1, days=2), 0)
    table = bo.arm_ctr(draw.logs(), ["size < 0.217 or wide"]).query("segment != 'all' and arm == 'a2'")
    inside = draw.frame.query("size < 0.217 or wide")
    ipw = table.query("estimator == 'ipw' and propensity == 'logged'")["estimate"].item()
    assert ipw == pytest.approx(((inside["arm"] == "a2") * inside["click"] / inside["p"]).mean())
    for condition, cause in [("region", "true or false"), ("size > 9", "no request"), ("click = 1", "click")]:
        with pytest.raises(bo.BanditopsError, match=f"Segment '{condition}'.*{cause}"):
            bo.arm_ctr(draw.logs(), condition)
