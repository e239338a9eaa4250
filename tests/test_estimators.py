"""The estimators against plain calculations on rows, and against known truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import banditops as bo
from banditops.analysis.estimators import doubly_robust
from banditops.analysis.forecasts import splits
from banditops.analysis.intervals import Interval, gamma_interval, reward_interval
from banditops.analysis.policies import always
from banditops.analysis.scoring import score_policies
from banditops.analysis.window import Window

from worlds import Draw, World, draw_world


def pick(table, **where):
    [row] = table.loc[(table[list(where)] == pd.Series(where)).all(axis=1)].itertuples()
    return row


@pytest.fixture(scope="module")
def draw():
    return draw_world(World(ctr=0.1, days=3, requests=3000), seed=0)


def test_naive_ipw_and_snipw_are_the_textbook_formulas(draw):
    frame, table = draw.frame, bo.arm_ctr(draw.logs())
    for arm in draw.rates:
        shown = frame["arm"] == arm
        weight = shown / frame["p"]
        naive = pick(table, arm=arm, estimator="naive")
        ipw = pick(table, arm=arm, estimator="ipw", propensity="logged")
        snipw = pick(table, arm=arm, estimator="snipw", propensity="logged")
        assert naive.estimate == pytest.approx(frame["click"][shown].mean(), rel=1e-12)
        assert ipw.estimate == pytest.approx((weight * frame["click"]).mean(), rel=1e-12)
        assert snipw.estimate == pytest.approx(np.average(frame["click"], weights=weight), rel=1e-12)
        assert ipw.ess == pytest.approx(weight.sum() ** 2 / (weight**2).sum(), rel=1e-12)
        assert (ipw.impressions, ipw.clicks) == (shown.sum(), frame["click"][shown].sum())

        score = weight * frame["click"]
        variance = score.var(ddof=0) / len(frame)
        lower = stats.gamma.ppf(0.025, score.mean() ** 2 / variance, scale=variance / score.mean())
        assert ipw.ci_lower == pytest.approx(lower, rel=1e-9)
    assert table[table["headline"]]["arm"].tolist() == list(draw.rates)


def test_doubly_robust_on_counts_equals_a_calculation_on_rows(draw):
    window = Window(draw.logs().counts())
    cells, predicted = window.counts.cells, np.empty((len(window.counts.cells), 4))
    fitted = None
    for index, (past, present) in enumerate(splits(window.counts)):
        assert not (past & present).any()
        fitted = window.fit_rewards(past, start=fitted if index > 1 else None)
        codes = window.contexts.codes[window.contexts.index[present]]
        predicted[present] = fitted.rewards(codes)
    # Within a cell every row has the same propensity here, so the rows can be written out again.
    rows = np.repeat(np.arange(len(cells)), cells["n"])
    click = np.concatenate([np.arange(n) < r for n, r in zip(cells["n"], cells["r"], strict=True)])
    weight = ((cells["arm"] == "a1") * cells["max_w"]).to_numpy()[rows]
    model = predicted[rows, 1]
    correction = np.average(click - model, weights=weight)
    score = model + weight * (click - model - correction) / weight.mean()

    evidence = score_policies(window, {"a1": always(1)})[0]["a1"]["logged"]
    gradient = doubly_robust(evidence.moments.means)[1]
    assert evidence.value("dr") == pytest.approx(model.mean() + correction, rel=1e-9)
    assert evidence.moments.variance(gradient) == pytest.approx(score.var() / len(rows), rel=1e-6)


def test_later_days_are_scored_by_earlier_days_only(draw):
    window = Window(draw.logs().counts())
    day, pairs = window.counts.day, splits(window.counts)
    assert (sum(present.astype(int) for _, present in pairs) == 1).all()
    for past, present in pairs[2:]:
        assert day[past].max() < day[present].min()


@pytest.mark.parametrize("clicks", [0, 1, 7, 500])
def test_with_equal_weights_the_gamma_interval_is_the_exact_poisson_one(clicks):
    lower, upper = gamma_interval(clicks, clicks, step=1, tail=0.025)
    assert stats.poisson.cdf(clicks, upper) == pytest.approx(0.025)
    assert stats.poisson.sf(clicks - 1, lower) == pytest.approx(0.025) if clicks else lower == 0


@given(st.floats(0, 1), st.floats(0, 0.01), st.floats(1e-6, 0.5))
def test_an_interval_has_width_and_stays_in_range(value, variance, weight):
    lower, upper = reward_interval(value, variance, weight, Interval(0, 1), 0.025)
    assert 0 <= lower <= upper <= 1
    assert lower < upper or variance > min(value, 1 - value) ** 2


@given(
    st.lists(
        st.tuples(
            st.sampled_from("abc"), st.sampled_from([0, 0, 1, 2.5, -1]), st.floats(0.001, 1), st.booleans()
        ),
        min_size=1,
        max_size=30,
    )
)
def test_any_small_log_gives_textbook_values_inside_their_intervals(rows):
    frame = pd.DataFrame(rows, columns=["arm", "reward", "p", "x"])
    logs = bo.Logs(frame, arm="arm", reward="reward", propensity="p", features=["x"])
    result = bo.evaluate(logs)
    expected = (frame["reward"] / frame["p"]).mean() / frame["arm"].nunique()
    assert pick(
        result.values, policy="uniform", estimator="ipw", propensity="logged"
    ).estimate == pytest.approx(expected, abs=1e-9)
    for table in (result.values, bo.arm_ctr(logs)):
        assert not (table["ci_lower"] > table["estimate"] + 1e-12).any()
        assert not (table["estimate"] > table["ci_upper"] + 1e-12).any()
        assert (table["estimate"].notna() | (table["impressions"] == 0) | (table["unsupported"] > 0)).all()
        assert (table["ci_lower"] < table["ci_upper"]).all()
    assert set(result.verdicts["verdict"]) == {"undecided"} and not result.errors
    assert not bo.heterogeneity(logs).features["confirmed"].any()


def test_row_order_changes_nothing(draw):
    shuffled = Draw(draw.frame.sample(frac=1, random_state=0), draw.rates)
    pd.testing.assert_frame_equal(bo.arm_ctr(draw.logs()), bo.arm_ctr(shuffled.logs()), rtol=1e-6)


@pytest.mark.parametrize("propensity", ["p", None])
def test_the_headline_covers_the_truth_where_the_naive_ctr_does_not(propensity):
    covered = []
    for seed in range(25):
        draw = draw_world(World(ctr=0.1, days=3, requests=6000), seed)
        table = bo.arm_ctr(draw.logs(propensity))
        truth = table["arm"].map(draw.rates.mean())
        covered.append(table.assign(covers=truth.between(table["ci_lower"], table["ci_upper"])))
    table = pd.concat(covered)
    headline = table[table["headline"]]
    assert set(headline["propensity"]) == {"estimated"}
    assert headline["covers"].mean() >= 0.88  # three standard errors below 95%
    assert (headline["ci_upper"] - headline["ci_lower"]).median() < 0.04
    assert table[table["estimator"] == "naive"]["covers"].mean() < 0.7


def test_revenue_is_estimated_like_clicks():
    covered = []
    for seed in range(15):
        draw = draw_world(World(ctr=0.1, days=2, requests=6000), seed)
        draw.frame["revenue"] = draw.frame["click"] * np.random.default_rng(seed).gamma(
            2, 20, len(draw.frame)
        )
        table = bo.arm_ctr(draw.logs(reward="revenue")).query("headline")
        covered += list(
            (40 * table["arm"].map(draw.rates.mean())).between(table["ci_lower"], table["ci_upper"])
        )
    assert np.mean(covered) >= 0.86


def test_a_log_without_clicks_gives_no_certainty(draw):
    table = bo.arm_ctr(Draw(draw.frame.assign(click=0), draw.rates).logs())
    assert (table["ci_upper"] > 0).all() and (table["ci_lower"] == 0).all()


def test_shrinkage_lies_between_the_direct_method_and_dr_and_has_less_error():
    errors = []
    for seed in range(30):
        draw = draw_world(World(ctr=0.1, requests=1000, exploration=0.02), seed)
        values = bo.evaluate(draw.logs(), {"one": "'a0'"}, suggest=False).values
        one = values.query("policy == 'one' and propensity != 'logged'").set_index("estimator")["estimate"]
        assert min(one["dm"], one["dr"]) <= one["shrunk"] <= max(one["dm"], one["dr"])
        errors.append((one - draw.rates["a0"].mean()) ** 2)
    mse = pd.DataFrame(errors).mean()
    assert mse["shrunk"] < 0.8 * mse["dr"]


def test_sums_of_days_add_up_to_the_window(draw):
    window = Window(draw.logs().counts())
    policies = {day: always(1, lambda counts, day=day: counts.day == day) for day in range(3)} | {
        "all": always(1)
    }
    moments = {name: score["logged"].moments for name, score in score_policies(window, policies)[0].items()}
    assert (moments[0] + moments[1] + moments[2]).products == pytest.approx(moments["all"].products)
