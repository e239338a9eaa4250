import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import banditops as bo

from helpers import logged_ipw
from worlds import FEATURES, World, draw_world

BEST = "case when wide then 'a3' else 'a0' end"
WORST = "case when wide then 'a0' else 'a3' end"


@pytest.fixture(scope="module")
def draw():
    return draw_world(World(ctr=0.1, days=4, requests=10_000, exploration=0.5), seed=0)


def test_every_kind_of_candidate_sees_exact_values(draw):
    def function(contexts):
        small = contexts["size"] < 0.3141
        return pd.DataFrame({"a1": small * 1.0, "a2": ~small * 1.0}).sort_values("a1")

    rule = "case when size < 0.3141 then 'a1' else 'a2' end -- a comment"
    frame = draw.frame
    score = frame["click"] / frame["p"]
    by_size = (score * (frame["arm"] == np.where(frame["size"] < 0.3141, "a1", "a2"))).mean()
    by_shares = (score * frame["arm"].map({"a0": 0.75, "a1": 0.25}).fillna(0)).mean()

    binned = logged_ipw(
        bo.evaluate(draw.logs(), {"rule": rule, "shares": {"a0": 0.75, "a1": 0.25}}, suggest=False)
    )
    assert binned.to_dict() == pytest.approx(
        {"uniform": score.mean() / 4, "rule": by_size, "shares": by_shares}
    )
    assert logged_ipw(bo.evaluate(draw.logs(), {"function": function}))["function"] == pytest.approx(by_size)


def test_verdicts_follow_the_truth(draw):
    greedy = bo.Bandit(draw.rates.columns, FEATURES, exploration=0)
    result = bo.evaluate(draw.logs(), {"best": BEST, "worst": WORST, "greedy": greedy})
    verdicts = result.verdicts.set_index("policy")
    assert verdicts["verdict"].to_dict() == {
        "uniform": "reject",
        "best": "promote",
        "worst": "reject",
        "greedy": "promote",
        "policy_tree": "promote",
    }
    best = verdicts.loc["best"]
    lift = np.where(draw.frame["wide"], draw.rates["a3"], draw.rates["a0"]).mean() - draw.production
    assert best["lift_lower"] < lift < best["lift_upper"]
    assert result.values.groupby("policy")["headline"].sum().eq(1).all()

    # An RCT of the size given has 80% power for the estimated lift.
    control = draw.frame["click"].mean()
    treated = control + best["lift"]
    error = np.sqrt((control * (1 - control) + treated * (1 - treated)) / (best["rct_requests"] / 2))
    assert stats.norm.cdf(best["lift"] / error - 1.96) == pytest.approx(0.8, abs=0.001)
    assert pd.isna(verdicts.loc["worst", "rct_requests"])


def test_candidates_that_equal_production_get_no_verdict():
    candidates = {f"a{index}": f"'a{index}'" for index in range(4)} | {"best": BEST, "worst": WORST}
    wrong = 0
    for seed in range(20):
        logs = draw_world(World(effect="none", days=2), seed).logs()
        wrong += (bo.evaluate(logs, candidates).verdicts["verdict"] != "undecided").any()
    assert wrong <= 1


def test_a_bandit_gains_nothing_from_having_seen_the_log():
    logs = draw_world(World(effect="none", ctr=0.2, arms=8, days=2, requests=500), seed=0).logs()
    arms = [f"a{index}" for index in range(8)]
    fresh, trained = bo.Bandit(arms, FEATURES), bo.Bandit(arms, FEATURES).update(logs)
    values = logged_ipw(bo.evaluate(logs, {"fresh": fresh, "trained": trained}))
    assert values["fresh"] == values["trained"]


BROKEN = {
    "unknown arm": ("'a9'", "'a9'"),
    "unknown column": ("case when colour = 'red' then 'a0' else 'a1' end", "colour"),
    "outcome": ("case when reward > 0 then 'a0' else 'a1' end", "reward"),
    "logged arm": ("arm", "arm"),
    "subquery": ("(select max(arm) from events)", "features only"),
    "position": ("#4", "features only"),
    "two statements": ("'a0'; select 1", "Parser Error"),
    "aggregate": ("max(region)", "aggregate"),
    "no else": ("case when wide then 'a0' end", "gives no arm"),
    "failing cast": ("region::int", "gives no arm"),
    "short shares": ({"a0": 0.5, "a1": 0.4}, "sum to 0.9"),
    "negative share": ({"a0": 1.5, "a1": -0.5}, "negative"),
    "missing share": ({"a0": float("nan")}, "sum to nan"),
    "crash": (lambda contexts: contexts["colour"], "KeyError"),
    "wrong shape": (lambda contexts: [1], "must return a DataFrame"),
    "other features": (bo.Bandit(["a0", "a1"], ["colour"]), "colour"),
    "file": ("(select content from read_text('x'))", "features only"),
    "setting": ("current_setting('home_directory')", "features only"),
    "other table": ("events.reward", "features only"),
    "chance": ("case when random() < 0.5 then 'a0' else 'a1' end", "volatile"),
    "integer division": ("case when size // 10 = 3 then 'a0' else 'a1' end", "floor(x / 10)"),
    "number as text": ("case when size::text = '1' then 'a0' else 'a1' end", "Cast to int"),
    "number in text": ("'a' || size", "Cast to int"),
    "empty table": (pd.DataFrame(), "empty"),
    "exit": (lambda contexts: sys.exit(), "SystemExit"),
    "bad setting": (bo.Grid(bo.Bandit(["a0"]), seed=["x"]), "impossible value"),
    "empty grid": (bo.Grid("$arm", arm=[]), "no values"),
    "no kind": (3, "is not a rule"),
}


def test_a_broken_candidate_fails_alone():
    logs = draw_world(World(days=1, requests=2000), seed=0).logs()
    result = bo.evaluate(logs, {name: candidate for name, (candidate, _) in BROKEN.items()} | {"fine": BEST})
    assert {name.split("[")[0] for name in result.errors} == set(BROKEN)
    verdicts = result.verdicts.set_index(result.verdicts["policy"].str.split("[").str[0])
    for name, (_, cause) in BROKEN.items():
        assert cause in verdicts.loc[name, "reason"], name
        assert verdicts.loc[name, "verdict"] == "undecided"
    assert set(result.values["policy"]) == {"production", "uniform", "fine", "greedy", "policy_tree"}


def test_reserved_names_are_refused(draw):
    with pytest.raises(bo.BanditopsError, match="always evaluated"):
        bo.evaluate(draw.logs(), {"uniform": BEST})
