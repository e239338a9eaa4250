import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import banditops as bo
from banditops.analysis.window import Window
from banditops.models import rewards
from banditops.models.bandit import draw as draw_arms
from banditops.models.sampling import keep_rewarded
from banditops.models.thompson import chance_of_best

from worlds import FEATURES, Draw, World, draw_world

ARMS = ["a0", "a1", "a2", "a3"]
CONTEXT = {"wide": True, "region": "east", "size": 0.5}


@pytest.fixture(scope="module")
def draw():
    return draw_world(World(ctr=0.05, days=2, requests=15_000, exploration=1), seed=0)


@pytest.fixture(scope="module")
def bandit(draw):
    return bo.Bandit(ARMS, FEATURES, seed=0).update(draw.logs())


def test_an_untrained_bandit_is_uniform(draw):
    assert (bo.Bandit(ARMS, FEATURES).probabilities(draw.frame) == 0.25).all().all()


def test_it_learns_the_best_arm_for_each_context_and_keeps_its_floor(draw, bandit):
    chances = bandit.probabilities(draw.frame)
    assert np.allclose(chances.sum(axis=1), 1) and chances.min().min() >= bandit.exploration / 4
    earned, uniform, oracle = (
        (chances * draw.rates).sum(axis=1),
        draw.rates.mean(axis=1),
        draw.rates.max(axis=1),
    )
    assert (earned - uniform).mean() > 0.75 * (oracle - uniform).mean()


def test_batches_add_up(draw):
    features = ["wide", "region"]
    whole, parts = bo.Bandit(ARMS, features).update(draw.logs()), bo.Bandit(ARMS, features)
    for _, day in draw.frame.groupby(draw.frame["ts"].dt.day):
        parts.update(Draw(day, draw.rates).logs())
    assert np.allclose(whole.probabilities(draw.frame), parts.probabilities(draw.frame))


def test_served_frequencies_match_the_logged_propensities(bandit):
    chances = bandit.probabilities(pd.DataFrame([CONTEXT])).iloc[0]
    choices = [bandit.choose(CONTEXT, request_id=f"r{index}") for index in range(20_000)]
    assert all(choice.propensity == chances[choice.arm] for choice in choices[:500])
    served = pd.Series([choice.arm for choice in choices]).value_counts()[ARMS]
    assert stats.chisquare(served, chances * len(choices)).pvalue > 0.001
    assert bandit.choose(CONTEXT, request_id="r7") == choices[7]
    assert choices[0].model_version == bandit.version != bo.Bandit(ARMS, FEATURES).version


def test_unseen_and_missing_values_are_served_alike_by_both_methods(bandit):
    odd = [
        CONTEXT | change for change in ({"region": "moon"}, {"region": None}, {"size": None}, {"size": 1e9})
    ]
    for context, (_, chances) in zip(odd, bandit.probabilities(pd.DataFrame(odd)).iterrows(), strict=True):
        choice = bandit.choose(context, "r1")
        assert choice.propensity == pytest.approx(chances[choice.arm], rel=1e-12)


def test_mistakes_are_named(draw, bandit):
    with pytest.raises(bo.BanditopsError, match="lacks feature 'region'"):
        bandit.choose({"wide": True, "regoin": "east", "size": 0.5})
    with pytest.raises(bo.BanditopsError, match="'wide' must be a number or a boolean"):
        bandit.choose(CONTEXT | {"wide": "very"})
    with pytest.raises(bo.BanditopsError, match="'a3'"):
        bo.Bandit(ARMS[:3], FEATURES).update(draw.logs())
    with pytest.raises(bo.BanditopsError, match="distinct"):
        bo.Bandit(["a", "a"])


def test_a_saved_model_serves_the_same(tmp_path, draw, bandit):
    bandit.save(tmp_path / "model")
    loaded = bo.Bandit.load(tmp_path / "model")
    assert loaded.choose(CONTEXT, "r1") == bandit.choose(CONTEXT, "r1")
    assert loaded.probabilities(draw.frame).equals(bandit.probabilities(draw.frame))
    with pytest.raises(bo.BanditopsError, match="cannot be updated"):
        loaded.update(draw.logs())


def test_damaged_and_newer_model_files_are_refused(tmp_path, bandit):
    path = tmp_path / "model.npz"
    bandit.save(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(bo.BanditopsError, match="damaged"):
        bo.Bandit.load(path)
    np.savez(path, header=np.frombuffer(json.dumps({"format": 99}).encode(), np.uint8))
    with pytest.raises(bo.BanditopsError, match="newer"):
        bo.Bandit.load(path)


@given(st.lists(st.tuples(st.floats(-1, 1), st.floats(0.01, 1)), min_size=1, max_size=8))
@example([(0.0, 1.0), (0.0, 0.015625), (0.0, 0.5)])
def test_thompson_chances_match_sampling(arms):
    mean, deviation = np.array(arms).T
    winners = np.random.default_rng(0).normal(mean, deviation, (40_000, len(arms))).argmax(axis=1)
    sampled = np.bincount(winners, minlength=len(arms)) / len(winners)
    assert chance_of_best(mean[None], deviation[None])[0] == pytest.approx(sampled, abs=0.03)


def test_an_arm_with_no_chance_is_never_drawn():
    chances = np.tile([0, 0.3, 0.7, 0], (3, 1))
    assert draw_arms(chances, np.array([0, 0.3, np.nextafter(1, 0)])).tolist() == [1, 2, 2]


def test_the_reward_model_finds_the_same_optimum_as_a_general_optimiser(draw):
    window = Window(
        bo.Logs(draw.frame.assign(arm="a"), arm="arm", reward="click", features=FEATURES).counts()
    )
    counts, codes = window.counts, window.contexts.codes[window.contexts.index]
    design = window.encoder.design(codes)
    variance = np.where(window.encoder.owner == 0, 1e6, rewards.SHARED_EFFECT_VARIANCE)

    def loss(coefficients):
        log_odds = design @ coefficients
        fit = counts["n"] @ np.logaddexp(0, log_odds) - counts["r"] @ log_odds
        return fit + (coefficients**2 / variance).sum() / 2

    expected = special.expit(design @ optimize.minimize(loss, np.zeros(design.shape[1])).x)
    model = window.fit_rewards(np.ones(len(codes), dtype=bool), interactions=False)
    assert model.rewards(codes)[:, 0] == pytest.approx(expected, rel=0.002)


def test_a_sample_keeps_the_clicks_and_the_totals():
    clicks = (np.random.default_rng(1).random(200_000) < 0.01).astype(float)
    kept, weight = keep_rewarded(np.ones(len(clicks)), clicks, 10_000)
    assert len(kept) < 10_000 and clicks[kept] @ weight == clicks[kept].sum() == clicks.sum()
    assert weight.sum() == pytest.approx(len(clicks), rel=0.05)
