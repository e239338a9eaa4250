"""Grids, tables of choices, and the candidates that come without asking."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import banditops as bo

from helpers import logged_ipw, make_workspace, query, write_log
from worlds import FEATURES, World, draw_world

DRAW = draw_world(World(ctr=0.1, days=4, requests=3000, exploration=0.5), seed=1)
FRAME = DRAW.frame.assign(req=[f"{index:06}" for index in DRAW.frame.index])
LOGS = bo.Logs(FRAME, time="ts", id="req", arm="arm", reward="click", propensity="p", features=FEATURES)
CHOICES = FRAME[["req"]].assign(arm=np.random.default_rng(0).choice(["a0", "a2"], len(FRAME)))


def by_hand(chance, frame=FRAME):
    return (chance * frame["click"] / frame["p"]).mean()


def by_size(cut):
    return by_hand(FRAME["arm"] == np.where(FRAME["size"] < cut, "a1", "a2"))


@settings(max_examples=8)
@given(st.lists(st.floats(-0.1, 1.1), min_size=1, max_size=12, unique=True))
def test_any_thresholds_are_applied_to_exact_values(cuts):
    grid = bo.Grid("case when size < $cut then 'a1' else 'a2' end", cut=cuts)
    values = logged_ipw(bo.evaluate(LOGS, {"r": grid}, suggest=False))
    assert [values[f"r[cut={cut}]"] for cut in cuts] == pytest.approx([by_size(cut) for cut in cuts])


def test_grids_of_rules_functions_and_bandits():
    def constant(contexts, share):
        return pd.DataFrame({"a0": share, "a1": 1 - share}, index=contexts.index)

    bandit = bo.Bandit(DRAW.rates.columns, ["wide"], exploration=0.1)
    candidates = {
        "r": bo.Grid("case when region = '$arm' then 'a3' else $arm end", arm=["a0", "it's"]),
        "f": bo.Grid(constant, share=[0.25]),
        "b": bo.Grid(bandit, exploration=[0.1, 1, 7]),
        "alone": bandit,
        "typo": bo.Grid(bandit, floor=[1]),
    }
    result = bo.evaluate(LOGS, candidates, suggest=False)
    values = logged_ipw(result)
    assert values["r[arm=a0]"] == pytest.approx(by_hand(FRAME["arm"] == "a0"))
    assert values["f[share=0.25]"] == pytest.approx(
        by_hand(FRAME["arm"].map({"a0": 0.25, "a1": 0.75}).fillna(0))
    )
    assert values["b[exploration=0.1]"] == values["alone"]
    assert values["b[exploration=1]"] == pytest.approx(by_hand(0.25, FRAME[FRAME["ts"].dt.day > 1]))
    assert set(result.errors) == {"r[arm=it's]", "b[exploration=7]", "typo[floor=1]"}
    with pytest.raises(bo.BanditopsError, match="limit of 1,000"):
        bo.evaluate(LOGS, {"many": bo.Grid("$a || $b", a=range(40), b=range(40))})


def test_tables_of_choices():
    share = np.random.default_rng(1).random(len(FRAME))
    later = FRAME["ts"].dt.day > 2
    candidates = {
        "arms": CHOICES.sample(frac=1, random_state=0),
        "indexed": CHOICES.set_index("req"),
        "shares": pd.DataFrame({"request_id": FRAME["req"], "a0": share, "a3": 1 - share}),
        "by feature": pd.DataFrame({"Wide": ["TRUE", "FALSE"], "arm": ["a3", "a0"]}),
        "later days": CHOICES[later],
    }
    result = bo.evaluate(LOGS, candidates, suggest=False)
    same = FRAME["arm"] == CHOICES["arm"]
    assert logged_ipw(result).drop("uniform").to_dict() == pytest.approx(
        {
            "arms": by_hand(same),
            "indexed": by_hand(same),
            "shares": by_hand(np.select([FRAME["arm"] == "a0", FRAME["arm"] == "a3"], [share, 1 - share])),
            "by feature": by_hand(FRAME["arm"] == np.where(FRAME["wide"], "a3", "a0")),
            "later days": by_hand(same[later], FRAME[later]),
        }
    )
    assert result.verdicts.set_index("policy")["window_start"].dt.day.tolist() == [1, 1, 1, 1, 1, 3]


def test_tables_that_differ_only_in_their_key_stay_apart():
    frame = FRAME.assign(small=FRAME["size"] < 0.5)
    logs = bo.Logs(frame, arm="arm", reward="click", propensity="p", features=["wide", "small"])
    tables = {key: pd.DataFrame({key: [True, False], "arm": ["a3", "a0"]}) for key in logs.features}
    tables["small"] = tables["small"].set_index("small", drop=False)
    values = logged_ipw(bo.evaluate(logs, tables, suggest=False))
    for key in tables:
        assert values[key] == pytest.approx(by_hand(frame["arm"] == np.where(frame[key], "a3", "a0")))


def test_a_function_sees_categories_as_the_frame_had_them():
    def by_tier(contexts):
        return pd.DataFrame({"a1": contexts["tier"] == 1, "a2": contexts["tier"] != 1})

    frame = FRAME.assign(tier=pd.Categorical(FRAME.index % 3))
    logs = bo.Logs(frame, arm="arm", reward="click", propensity="p", features=["tier"])
    value = logged_ipw(bo.evaluate(logs, {"f": by_tier}, suggest=False))["f"]
    assert value == pytest.approx(by_hand(frame["arm"] == np.where(frame["tier"] == 1, "a1", "a2")))


def test_a_broken_table_fails_alone():
    broken = {
        "gap": (CHOICES[FRAME["click"] == 1], "must cover whole days"),
        "no match": (CHOICES.assign(req="x" + CHOICES["req"]), "no choice for 12,000 requests"),
        "twice": (pd.concat([CHOICES, CHOICES.head(1).assign(arm="a1")]), "more than one choice"),
        "unknown arm": (CHOICES.assign(arm="a9"), "'a9'"),
        "no key": (CHOICES[["arm"]], "needs a column to match"),
        "no arm": (CHOICES[["req"]], "needs a column `arm`"),
        "empty arm": (CHOICES.assign(arm=CHOICES["arm"].mask(CHOICES.index == 3)), "index 3"),
        "short": (CHOICES[["req"]].assign(a0=0.4, a1=0.4), "sum to 0.8"),
    }
    result = bo.evaluate(LOGS, {name: table for name, (table, _) in broken.items()} | {"fine": CHOICES})
    assert set(result.errors) == set(broken)
    for name, (_, cause) in broken.items():
        assert cause in result.errors[name], name


def test_the_printed_tree_is_the_rule_that_was_scored_on_later_days():
    random = np.random.default_rng(0)
    rows = 40_000
    frame = pd.DataFrame(
        {
            "ts": pd.Timestamp("2026-03-01") + pd.to_timedelta(np.arange(rows) * 4 / rows, "D"),
            "user age": np.where(random.random(rows) < 0.05, np.nan, random.uniform(18, 70, rows)),
            "order": random.choice(["it's", "b", "c"], rows),
            "arm": random.choice(["x", "y", "z"], rows),
            "p": 1 / 3,
        }
    )
    best = np.where(frame["user age"] < 38, "x", np.where(frame["order"] == "it's", "y", "z"))
    frame["click"] = random.random(rows) < np.where(frame["arm"] == best, 0.15, 0.05)
    logs = bo.Logs(
        frame, time="ts", arm="arm", reward="click", propensity="p", features=["user age", "order"]
    )
    result = bo.evaluate(logs)
    tree = result.verdicts.set_index("policy").loc["policy_tree"]
    chosen = duckdb.from_df(frame).select(f"{tree['rule']} as chosen").df()["chosen"]
    later = frame["ts"] >= tree["window_start"]
    assert later.mean() == 0.5 and tree["verdict"] == "promote" and (chosen == best).mean() > 0.9
    assert logged_ipw(result)["policy_tree"] == pytest.approx(
        by_hand((chosen == frame["arm"])[later], frame[later])
    )


@pytest.mark.parametrize("days", [1, 3])
def test_suggestions_gain_nothing_from_noise(days):
    lifts = []
    for seed in range(20):
        world = World(effect="none", ctr=0.2, arms=6, days=days, requests=3000 // days, exploration=1)
        verdicts = bo.evaluate(draw_world(world, seed).logs()).verdicts.set_index("policy")
        lifts.append(verdicts.loc[["greedy", "policy_tree"], "lift"])
        assert "promote" not in set(verdicts["verdict"])
    lifts = pd.DataFrame(lifts)
    assert (lifts.mean() < 3 * lifts.sem()).all()


CANDIDATES = """
[candidates]
cut = { rule = "case when size < $cut then 'a1' else 'a2' end", grid = { cut = [0.3, 0.71] } }
floor = { bandit = {}, grid = { exploration = [0.02, 0.5] } }
code = { function = "policies.py:by_size", grid = { cut = [0.3] } }
elsewhere = { table = "choices.csv" }
no_file = { table = "absent.csv" }
no_code = { function = "policies.py:by_sise" }
"""
CODE = """
import pandas as pd

def by_size(contexts, cut):
    return pd.DataFrame({"a1": contexts["size"] < cut, "a2": contexts["size"] >= cut})
"""


def test_every_kind_in_a_workspace(cli, tmp_path):
    root = make_workspace(tmp_path, FRAME, extra='id = "req"\n' + CANDIDATES)
    (root / "policies.py").write_text(CODE)
    CHOICES.to_csv(root / "choices.csv", index=False, sep=";")

    def reported():
        where = "day = '2026-03-04' and estimator = 'ipw' and propensity = 'logged'"
        return dict(query(root, f"select policy, estimate from policy_value where {where}"))

    outcome = cli("run", root)
    assert "Did you mean 'by_size'" in outcome.err and "absent.csv cannot be read" in outcome.err
    values = reported()
    assert {"floor[exploration=0.02]", "floor[exploration=0.5]", "greedy", "policy_tree"} < set(values)
    assert [
        values[name] for name in ("cut[cut=0.3]", "cut[cut=0.71]", "code[cut=0.3]", "elsewhere")
    ] == pytest.approx([by_size(0.3), by_size(0.71), by_size(0.3), by_hand(FRAME["arm"] == CHOICES["arm"])])

    CHOICES.assign(arm="a3").to_csv(root / "choices.csv", index=False)
    progress = [line for line in cli("run", root).err.splitlines() if line.startswith("2026")]
    assert [line.split()[:2] for line in progress] == [["2026-03-04", "evaluate"]]
    assert reported()["elsewhere"] == pytest.approx(by_hand(FRAME["arm"] == "a3"))


def test_days_share_their_bins_until_a_feature_drifts(cli, tmp_path):
    from banditops.workspace.manifest import read_manifest

    root = make_workspace(tmp_path)
    write_log(root, "log.csv", FRAME.assign(size=FRAME["size"] + 5 * (FRAME["ts"].dt.day == 4)))
    cli("ingest", root)
    cli("update", root)
    first, second, third, moved = (
        record.bins["size"] for record in read_manifest(root).steps["bin"].values()
    )
    assert first == second == third and len(first) == 8 and min(moved) > 5
    assert all(len(repr(edge)) <= 4 for edge in first[:-1])
