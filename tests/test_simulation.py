from datetime import date

import numpy as np
import pytest
from scipy import stats

import banditops as bo
from banditops.simulation import draw_contexts, simulate_day, true_ctr
from banditops.workspace.reports import open_reports

from helpers import make_workspace, query
from story import tell_story


def test_the_templates_are_equal_overall_and_interstitial_changes_the_best():
    contexts = draw_contexts(np.random.default_rng(0), 400_000)
    rates = true_ctr(contexts)
    assert rates.mean().to_numpy() == pytest.approx(0.03, rel=0.005)
    assert (rates.idxmax(axis=1) == np.where(contexts["interstitial"], "video", "native")).all()


def test_a_day_that_daylight_saving_shortens_holds_all_its_requests():
    frame = simulate_day(bo.Bandit(["video"]), date(2026, 3, 8), 5000, seed=0, timezone="America/New_York")
    assert set(frame["time"].dt.tz_convert("America/New_York").dt.date) == {date(2026, 3, 8)}


def test_the_story_holds_on_most_seeds():
    stories = [tell_story(seed, days=5, requests=40_000) for seed in range(5)]
    for claim in stories[0]:
        assert sum(story[claim] for story in stories) >= 4, claim


def test_the_demo_is_a_closed_loop(cli, tmp_path):
    root = tmp_path / "demo"
    outcome = cli("demo", root, "--days", 3, "--requests", 20_000)
    assert "2026-03-03  evaluate" in outcome.err
    assert all(word in outcome.out for word in ("Truth", "crowns “video”", "interstitial", "by_format"))

    # Each day's logged propensities are those of the day before's model, and the arms follow them.
    [model] = (root / "models").glob("2026-03-02-*")
    with open_reports(root) as connection:
        events = connection.sql("from events where day = '2026-03-03'").df()
    chances = bo.Bandit.load(model).probabilities(events)
    shown = chances.columns.get_indexer(events["arm"])
    assert events["propensity"].to_numpy() == pytest.approx(
        chances.to_numpy()[events.index, shown], rel=1e-12
    )
    assert stats.chisquare(np.bincount(shown), chances.sum()).pvalue > 0.001
    assert events["propensity"].min() >= 0.1 / 4

    digest = "select count(*), sum(hash(events)) from events"
    before = query(root, digest)
    cli("run", root, "--day", "2026-03-02")
    assert query(root, digest) == before
    assert "no data for 2026-03-09" in cli("run", root, "--day", "2026-03-09", fails=True).error
    assert "starts on 2026-03-01" in cli("ingest", root, "--day", "2026-02-01", fails=True).error
    cli("run", root, "--day", "2026-03-04")
    assert query(root, "select count(distinct day) from policy_verdict") == [(4,)]
    assert "Truth" in cli("demo", root).out
    assert "other settings" in cli("demo", root, "--seed", 9, fails=True).error


def test_the_demo_leaves_a_real_workspace_alone(cli, tmp_path):
    assert "other settings" in cli("demo", make_workspace(tmp_path), fails=True).error
