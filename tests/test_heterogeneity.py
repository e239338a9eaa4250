import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import banditops as bo
from banditops.analysis.interaction import LevelTable

from drivers import PATTERNS, draw_driver
from helpers import make_workspace, query
from worlds import Draw, World, draw_arms, draw_world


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
    assert "identifier" in table["note"]["user"] and "hardly varies" in table["note"]["constant"]


def test_what_cannot_be_tested_says_why():
    draw = draw_world(World(ctr=0.01, days=2, requests=500), seed=0)
    few = bo.heterogeneity(draw.logs()).features
    assert few["p_value"].isna().all() and few["note"].str.contains("clicks").all()
    draw.frame["arm"] = "only"
    assert bo.heterogeneity(draw.logs()).features["note"].str.contains("two arms").all()
    assert bo.heterogeneity(bo.Logs(draw.frame, arm="arm", reward="click")).features.empty


def test_the_score_test_equals_a_weighted_two_way_analysis():
    """With variances that are a level's times an arm's, the two statistics are the same."""
    random = np.random.default_rng(0)
    rows, precision = random.uniform(100, 300, 5), random.uniform(0.1, 0.5, 3)
    variances = np.outer(rows, 1 / precision)
    totals = 3 * random.normal(size=(5, 3)) * np.sqrt(variances)
    table = LevelTable(totals[None, None], variances[None, None], rows[None], precision[None], None)

    root = (rows[:, None] / np.sqrt(variances)).ravel()
    margins = np.hstack([np.repeat(np.eye(5), 3, axis=0), np.tile(np.eye(3), (5, 1))]) * root[:, None]
    means = (totals / rows[:, None]).ravel() * root
    chi_square = ((means - margins @ np.linalg.lstsq(margins, means)[0]) ** 2).sum()
    assert table.test(np.eye(5)).p_value == pytest.approx(stats.chi2.sf(chi_square, 8), rel=1e-6)


@pytest.mark.parametrize("pattern", ["category", "threshold", "slope", "interaction"])
def test_a_planted_driver_is_confirmed_and_its_effects_are_recovered(pattern):
    found, errors, covered = 0, [], []
    for seed in range(3):
        draw = draw_driver(pattern, 0.6, seed)
        result, asked = bo.heterogeneity(draw.logs()), draw.frame[::20]
        found += set(result.features.query("confirmed")["feature"]) == set(PATTERNS[pattern][0])
        effects, truth = result.effects(asked, "a0"), (draw.rates["a1"] - draw.rates["a0"])[::20]
        errors.append((effects["effect"] - truth).pow(2).mean() / truth.var())
        covered.append(truth.between(effects["ci_lower"], effects["ci_upper"]).mean())
    assert found >= 2 and np.mean(errors) < 0.2 and np.mean(covered) > 0.88


@pytest.mark.parametrize(("gain", "changes"), [(0, True), (1.0, False), (0.45, pd.NA)])
def test_a_change_of_size_is_told_from_a_change_of_best_arm(gain, changes):
    found = [
        bo.heterogeneity(draw_driver("category", 0.45, seed, gain=gain, rows=30_000).logs()).features.iloc[0]
        for seed in range(2)
    ]
    assert [(top["feature"], str(top["changes_best_arm"])) for top in found] == [("c2", str(changes))] * 2
    assert all(top["calibration_p_value"] < 0.05 for top in found)


def test_a_proxy_is_not_confirmed_beside_its_driver():
    draw, random = draw_driver("threshold", 0.7, 0), np.random.default_rng(0)
    frame = draw.frame.assign(low=draw.frame["n2"] < 0.3)
    frame["proxy"] = frame["low"] ^ (random.random(len(frame)) < 0.15)
    table = bo.heterogeneity(Draw(frame, draw.rates, ["proxy", "low", "c1"]).logs()).features.set_index(
        "feature"
    )
    assert table["confirmed"].to_dict() == {"low": True, "proxy": False, "c1": False}
    assert "adds nothing to 'low'" in table["note"]["proxy"]


def test_an_arm_that_ran_for_two_days_makes_no_finding():
    """The base rate and a feature both shift on those days."""
    confirmed = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        day = np.repeat(np.arange(8), 2500)
        sale = (day == 3) | (day == 4)
        arm = np.where(sale, random.choice(["a", "b", "c"], len(day)), random.choice(["a", "b"], len(day)))
        frame = pd.DataFrame({"arm": arm, "mobile": random.random(len(day)) < 0.3 + 0.4 * sale})
        frame["ts"] = pd.Timestamp("2026-03-01") + pd.to_timedelta(day * 86400 + frame.index % 2500, "s")
        frame["click"] = random.random(len(day)) < 0.05 + 0.15 * sale * frame["mobile"]
        logs = bo.Logs(
            frame.assign(p=1 / (2 + sale)),
            time="ts",
            arm="arm",
            reward="click",
            propensity="p",
            features=["mobile"],
        )
        result = bo.heterogeneity(logs)
        confirmed += result.features["confirmed"].any()
    assert confirmed <= 2
    assert bo.arm_ctr(logs).query("headline")["unsupported"].tolist() == pytest.approx([0, 0, 0.75], abs=0.02)
    assert (result.effects(frame[:1])["effect"].abs() < 0.03).all()


def test_effects_check_their_arguments():
    draw = draw_driver("none", 0, 0, rows=3000, arms=3)
    result = bo.heterogeneity(draw.logs())
    assert list(result.effects(draw.frame[5:7], "a2")["arm"].items()) == [
        (5, "a0"),
        (6, "a0"),
        (5, "a1"),
        (6, "a1"),
    ]
    with pytest.raises(bo.BanditopsError, match="not a logged arm"):
        result.effects(draw.frame, "z")
    with pytest.raises(bo.BanditopsError, match="lack feature 'c0'"):
        result.effects(draw.frame.drop(columns="c0"))


def test_every_segment_in_the_report_is_a_condition_on_events(cli, tmp_path):
    frame = draw_driver("threshold", 0.7, 0).frame.rename(columns={"n2": "size", "c2": "region"})
    frame["wide"] = frame["c0"] == "v0"
    segments = """[analysis]\nsegments = ["size < 0.123 and wide", "colour = 'red'"]\n"""
    root = make_workspace(tmp_path, frame, extra=segments)
    outcome = cli("run", root)
    assert "The best arm depends on “size”" in outcome.out and "Segment \"colour = 'red'\"" in outcome.err
    rows = query(
        root,
        "select segment, window_start, estimate from arm_ctr where day = '2026-03-06' and arm = 'a1' "
        "and estimator = 'ipw' and propensity = 'logged'",
    )
    assert len(rows) >= 4 and "size < 0.123 and wide" in [row[0] for row in rows]
    for segment, start, estimate in rows:
        inside = (
            duckdb.from_df(frame)
            .filter(f"ts >= '{start}' and ({'true' if segment == 'all' else segment})")
            .df()
        )
        assert estimate == pytest.approx(((inside["arm"] == "a1") * inside["click"] / inside["p"]).mean())


def even_log(random, features, rates, chances=None, **roles):
    """`rates` and `chances` have one column an arm. The log is uniform unless they say otherwise."""
    chances = np.full(rates.shape, 1 / rates.shape[1]) if chances is None else chances
    arm, each = draw_arms(random, chances), np.arange(len(rates))
    click = (random.random(len(rates)) < rates[each, arm]) * roles.pop("price", 1)
    frame = features.assign(arm=arm, p=chances[each, arm], click=click + roles.pop("refund", 0) * (each == 0))
    names = [name for name in features if name not in roles.values()]
    return bo.Logs(frame, arm="arm", reward="click", propensity="p", features=names, **roles)


def flags(random, rows=200_000):
    return pd.DataFrame(random.random((rows, 2)) < 0.5, columns=["u", "v"])


def an_arm_that_one_corner_never_gets(random):
    x = flags(random)
    corner = (x["u"] & x["v"]).to_numpy()[:, None]
    return even_log(random, x, (0.05 + 0.15 * corner) * np.ones(3), np.where(corner, [0.5, 0.5, 0], 1 / 3))


def a_constant_ratio_on_a_base_rate_that_interacts(random):
    x = flags(random)
    return even_log(random, x, np.outer(np.where(x["u"] == x["v"], 0.09, 0.03), [1, 1.5]))


def one_refund(random):
    x = flags(random)
    return even_log(random, x, np.outer(0.03 + 0.06 * x["u"], [1, 1.5]), price=10, refund=-20)


def arms_that_differ_by_slot(random):
    x = flags(random, 50_000)
    x["v"] = x["u"] ^ (random.random(len(x)) < 0.2)
    return even_log(random, x, np.where(x[["v"]], [0.1, 0.05], [0.05, 0.1]), slot="v")


@pytest.mark.parametrize(
    "trap",
    [
        an_arm_that_one_corner_never_gets,
        a_constant_ratio_on_a_base_rate_that_interacts,
        one_refund,
        arms_that_differ_by_slot,
    ],
)
def test_large_logs_without_a_driver(trap):
    tables = [bo.heterogeneity(trap(np.random.default_rng(seed))).features for seed in range(5)]
    assert sum(table["confirmed"].any() for table in tables) <= 1


def test_effects_follow_a_minority_and_say_where_they_cannot():
    random = np.random.default_rng(0)
    rows = 100_000
    x = pd.DataFrame({"vip": random.random(rows) < 0.05, "os": random.choice(["ios", "web"], rows)})
    web = (x[["os"]] == "web").to_numpy()
    rates = np.column_stack([np.full(rows, 0.1), np.where(x["vip"], 0.2, 0.09), np.full(rows, 0.1)])
    x["offered"] = np.where(web[:, 0], "0,1", "0,1,2")
    logs = even_log(random, x, rates, np.where(web, [0.5, 0.5, 0], 1 / 3), eligible="offered")
    asked = pd.DataFrame({"vip": [True, False, None], "os": ["ios", "web", "ios"]})
    effects = bo.heterogeneity(logs).effects(asked)["effect"].to_numpy()
    assert effects == pytest.approx([0.1, -0.01, np.nan, 0, np.nan, np.nan], abs=0.035, nan_ok=True)


def test_a_reversal_in_a_rare_level_is_seen():
    random = np.random.default_rng(0)
    country = random.choice(20, 100_000, p=np.arange(30, 10, -1) / 410)
    logs = even_log(
        random,
        pd.DataFrame({"country": country.astype(str)}),
        np.where(country[:, None] == 17, [0.08, 0.2], [0.1, 0.06]),
    )
    assert bo.heterogeneity(logs).features["changes_best_arm"].item()


def test_what_moves_the_base_rate_is_not_confirmed_beside_a_strong_driver():
    """The driver's effect on the difference between arms does grow with `base`."""

    def confirmed(seed):
        random, rows = np.random.default_rng(seed), 60_000
        driver, base, second = random.random((3, rows)) < 0.5
        arm = random.random(rows) < np.where(driver, 0.8, 0.2)
        rate = np.where(base, 0.2, 0.05) * np.where(arm == driver, 1.5, 0.5)
        rate = rate * (1 + 0.25 * (seed % 2) * np.where(arm == second, 1, -1))
        frame = pd.DataFrame({"driver": driver, "base": base, "second": second, "arm": arm})
        frame = frame.assign(click=random.random(rows) < rate, p=np.where(arm == driver, 0.8, 0.2))
        logs = bo.Logs(
            frame, arm="arm", reward="click", propensity="p", features=["driver", "base", "second"]
        )
        return set(bo.heterogeneity(logs).features.query("confirmed")["feature"])

    right = [confirmed(seed) == ({"driver", "second"} if seed % 2 else {"driver"}) for seed in range(12)]
    assert sum(right) >= 10
