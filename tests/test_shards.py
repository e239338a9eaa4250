"""Logs with too many cells to hold. The limits are lowered so that small logs count as such."""

import numpy as np
import pandas as pd
import pytest

import banditops as bo
from banditops.analysis.sharding import prepare_frame
from banditops.logs import reduction, shards, stored
from banditops.logs.reduction import NO_DETAIL
from banditops.models import rewards

from helpers import make_workspace, query, restricted_log, write_log
from worlds import Draw, World, draw_world

NOISE = ["x0", "x1", "x2"]
KEYS = ["estimator", "propensity"]
EXACT = ["estimate", "ci_lower", "ci_upper", "impressions", "clicks", "ess", "window_start"]


def wide(seed, **world):
    draw = draw_world(World(**{"ctr": 0.05, "days": 2, "requests": 10_000, **world}), seed)
    noise = np.random.default_rng(seed).normal(size=(len(NOISE), len(draw.frame)))
    return Draw(
        draw.frame.assign(**dict(zip(NOISE, noise, strict=True))), draw.rates, [*draw.features, *NOISE]
    )


@pytest.fixture
def shrink(monkeypatch):
    def lower_limits(shard=4000):
        monkeypatch.setattr(reduction, "MOST_HELD_CELLS", 1000)
        monkeypatch.setattr(shards, "SHARD_CELLS", shard)
        monkeypatch.setattr(shards, "SAMPLE_CELLS", 4000)

    return lower_limits


def from_logged(table, *keys):
    rows = table.query("estimator == 'naive' or (propensity == 'logged' and estimator in ('ipw', 'snipw'))")
    return rows.set_index([*keys, *KEYS])[EXACT].sort_index()


def test_estimates_from_logged_propensities_are_exact_and_the_others_close(shrink):
    draw = wide(0)
    candidates = {
        "rule": "case when x0 < 0.123 then 'a0' else 'a3' end",
        "function": lambda contexts: pd.DataFrame({"a1": contexts["size"], "a2": 1 - contexts["size"]}),
        "gap": "case when x1 < 3.3 then 'a0' end",
    }

    def analyse():
        return bo.arm_ctr(draw.logs(), ["x2 > 3.2"]), bo.evaluate(draw.logs(), candidates, suggest=False)

    arms, held = analyse()
    shrink()
    window = prepare_frame(draw.logs(), NO_DETAIL, "auto")
    assert len(window.shards) > 4 and len(window.counts.cells) < 4500
    assert window.counts["n"].sum() == pytest.approx(20_000, rel=0.1) and window.audit.sound.all()
    sharded_arms, sharded = analyse()
    pd.testing.assert_frame_equal(
        from_logged(sharded_arms, "segment", "arm"), from_logged(arms, "segment", "arm"), rtol=1e-9
    )
    pd.testing.assert_frame_equal(
        from_logged(sharded.values, "policy"), from_logged(held.values, "policy"), rtol=1e-9
    )
    assert list(sharded.errors) == list(held.errors) == ["gap"]
    one, other = (each.values.query("headline") for each in (held, sharded))
    assert (abs(one["estimate"] - other["estimate"]) < (one["ci_upper"] - one["ci_lower"]) / 4).all()


def test_eligible_arms_and_missing_propensities_survive_the_shards(shrink):
    frame, eligible, rates = restricted_log(0)
    frame["x"] = np.random.default_rng(0).random(len(frame))
    shrink(shard=10_000)
    logs = bo.Logs(frame, arm="arm", reward="click", eligible="offered", features=["wide", "x"])
    truth = (rates * eligible).sum(axis=0) / eligible.sum(axis=0)
    headline = bo.arm_ctr(logs).query("headline")
    assert ((headline["ci_lower"] < truth) & (truth < headline["ci_upper"])).all()
    assert (headline["ci_upper"] - headline["ci_lower"] < 0.05).all()


def test_wrong_propensities_are_still_caught(shrink):
    shrink(shard=20_000)
    draw = wide(0, fixed=True, days=1)
    result = bo.evaluate(Draw(draw.frame.assign(p=0.25), None, draw.features).logs(), suggest=False)
    assert result.health[0].status == "fail"


def test_a_sample_finds_a_driver_and_invents_none(shrink):
    shrink(shard=20_000)
    found = bo.heterogeneity(wide(0, ctr=0.1, exploration=0.6).logs()).features
    assert found.query("confirmed")["feature"].tolist() == ["wide"]
    nulls = [
        bo.heterogeneity(wide(seed, effect="ratio", days=1, exploration=0.6).logs()).features
        for seed in range(6)
    ]
    assert all(each["p_value"].notna().all() for each in nulls)
    assert sum(each["confirmed"].any() for each in nulls) <= 1


def test_a_fit_on_few_cells_confirms_no_feature_that_only_moves_the_base_rate(monkeypatch):
    monkeypatch.setattr(rewards, "MOST_CELLS", 400)
    confirmed = []
    for seed in range(4):
        draw = wide(seed, ctr=0.15, effect="ratio", days=1, requests=60_000, exploration=1)
        confirmed.append(bo.heterogeneity(draw.logs()).features["confirmed"].any())
    assert sum(confirmed) <= 1


def test_the_flows_count_pieces_and_shards_alike(cli, tmp_path, shrink, monkeypatch):
    frame = wide(1, requests=3000).frame
    extra = (
        "[candidates]\nrule = \"case when size < 0.123 then 'a0' else 'a3' end\"\n[analysis]\nsuggest = false"
    )

    def run(name):
        root = make_workspace(tmp_path / name, extra=extra)
        for part in range(3):
            write_log(root, f"{part}.parquet", frame[part::3])
        cli("run", root)
        exact = "propensity = 'logged' and estimator in ('ipw', 'snipw') order by day, policy, estimator"
        values = query(root, f"select estimate, ci_upper, ess from policy_value where {exact}")
        return (
            np.array(values),
            query(root, "from traffic order by all"),
            len(list(root.glob("warehouse/counts/*"))),
        )

    whole = run("whole")
    monkeypatch.setattr(stored, "PIECE_BYTES", 1)
    pieces = run("pieces")
    shrink(shard=1500)
    sharded = run("sharded")
    for other in (pieces, sharded):
        assert other[0] == pytest.approx(whole[0], rel=1e-9) and other[1] == whole[1]
    assert sharded[2] > pieces[2] == whole[2] == 2
