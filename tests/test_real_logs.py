"""ZOZO's Open Bandit Dataset (Saito, Aihara, Matsutani and Narita, arXiv 2008.07146), where it is at hand."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

import banditops as bo

from helpers import REPOSITORY, query

FOLDER = Path(os.environ.get("OPEN_BANDIT_DATA", REPOSITORY.parent / "shared/data/obd"))
# The uniform policy's IPW and SNIPW according to Open Bandit Pipeline 0.5.7.
PUBLISHED = {"bts_men": (0.003008626327, 0.003189423162), "bts_women": (0.007437577542, 0.002373046143)}
FULL_DATA_CTR = {"men": 0.0051, "women": 0.0048}
UNIFORM = "from policy_value where day = '2019-11-30' and policy = 'uniform'"


def sample(name):
    if not (path := FOLDER / f"{name}.csv.gz").exists():
        pytest.skip("set OPEN_BANDIT_DATA to a folder with the Open Bandit samples")
    return path


@pytest.mark.parametrize("campaign", ["men", "women"])
def test_uniform_from_the_bandits_log_agrees_with_the_random_log(campaign):
    def headline(name, policy):
        frame = pd.read_csv(sample(f"{name}_{campaign}"))
        roles = {"time": "timestamp", "arm": "item_id", "propensity": "propensity_score", "slot": "position"}
        logs = bo.Logs(frame, reward="click", features=[f"user_feature_{at}" for at in range(4)], **roles)
        return bo.evaluate(logs).values.query("headline").set_index("policy").loc[policy]

    estimated, measured = headline("bts", "uniform"), headline("random", "production")
    assert estimated["ci_lower"] < measured["ci_upper"] and measured["ci_lower"] < estimated["ci_upper"]


@pytest.mark.parametrize("name", ["bts_men", "bts_women", "random_men", "random_women"])
def test_init_and_run(cli, tmp_path, name):
    path = sample(name)
    cli("init", tmp_path, "--logs", path)
    cli("run", tmp_path)

    frame = pd.read_csv(path)
    weight = 1 / frame["item_id"].nunique() / frame["propensity_score"]
    by_hand = ((weight * frame["click"]).mean(), (weight * frame["click"]).sum() / weight.sum())
    sql = f"select estimator, estimate {UNIFORM} and propensity = 'logged'"
    rows = json.loads(cli("sql", tmp_path, sql, "--format", "json").out)
    values = {row["estimator"]: row["estimate"] for row in rows}
    for expected in (by_hand, PUBLISHED.get(name, by_hand)):
        assert (values["ipw"], values["snipw"]) == pytest.approx(expected, abs=5e-13)

    assert query(tmp_path, "select count(*), count(distinct slot) from events") == [(10_000, 3)]
    [(lower, upper)] = query(tmp_path, f"select ci_lower, ci_upper {UNIFORM} and headline")
    assert lower < FULL_DATA_CTR[name.split("_")[1]] < upper
    assert query(tmp_path, "select distinct verdict from policy_verdict") == [("undecided",)]
    [(audit,)] = query(tmp_path, "select max_by(message, day) from health where check_name = 'propensities'")
    assert ("effective sample size of 2.1" in audit and "cannot be trusted" in audit) == (name == "bts_women")
    assert query(tmp_path, "select count(*) from arm_ctr where ci_upper <= ci_lower") == [(0,)]
