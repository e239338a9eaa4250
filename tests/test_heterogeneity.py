import numpy as np
import pandas as pd
import pytest

import banditops as bo

from worlds import World, draw_world


@pytest.mark.parametrize("days", [1, 4])
def test_the_driver_is_found_and_ranked_first(days):
    found = 0
    for seed in range(6):
        logs = draw_world(World(ctr=0.1, days=days, requests=30_000 // days, exploration=0.3), seed).logs()
        top = bo.heterogeneity(logs).features.iloc[0]
        found += top["feature"] == "wide" and top["confirmed"]
    assert found >= 5


@pytest.mark.parametrize("effect", ["none", "ratio", "difference"])
def test_features_that_move_only_the_base_rate_are_seldom_confirmed(effect):
    world = World(ctr=0.1, days=2, requests=10_000, exploration=0.3, effect=effect)
    tables = [bo.heterogeneity(draw_world(world, seed).logs()).features for seed in range(20)]
    assert all(table["p_value"].notna().all() for table in tables)
    assert sum(table["confirmed"].any() for table in tables) <= 3  # at 5%, more has a chance of 1.6%


def test_a_numeric_driver_among_awkward_features():
    random = np.random.default_rng(0)
    size = 40_000
    age, arm = random.uniform(18, 70, size), random.choice(["a", "b"], size)
    frame = pd.DataFrame(
        {
            "arm": arm,
            "click": random.random(size) < np.where((age < 35) == (arm == "a"), 0.08, 0.03),
            "age": np.where(random.random(size) < 0.1, np.nan, age),
            "constant": 1,
            "empty": None,
            "user": [f"u{index}" for index in range(size)],
        }
    )
    logs = bo.Logs(frame, arm="arm", reward="click", features=["age", "constant", "empty", "user"])
    table = bo.heterogeneity(logs).features.set_index("feature")
    assert table["confirmed"].to_dict() == {"age": True, "constant": False, "empty": False, "user": False}
    assert table["importance"].sum() == pytest.approx(1)


def test_what_cannot_be_tested_says_why():
    draw = draw_world(World(ctr=0.01, days=2, requests=500), seed=0)
    few = bo.heterogeneity(draw.logs()).features
    assert few["p_value"].isna().all() and few["note"].str.contains("clicks").all()
    draw.frame["arm"] = "only"
    assert bo.heterogeneity(draw.logs()).features["note"].str.contains("two arms").all()
    assert bo.heterogeneity(bo.Logs(draw.frame, arm="arm", reward="click")).features.empty
