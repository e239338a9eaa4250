"""`Logs`: DataFrames as pandas makes them."""

import pandas as pd
import pytest

import banditops as bo

from helpers import small_log
from worlds import FEATURES

ROLES = {"time": "ts", "arm": "arm", "reward": "click", "propensity": "p", "features": FEATURES}
FRAME = small_log()


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype({"arm": "category", "region": "category", "click": bool}),
        lambda frame: frame.astype({"ts": str, "click": str, "p": str}),
        lambda frame: frame.assign(ts=frame["ts"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        lambda frame: frame.set_axis([7] * len(frame)).assign(unused=[[1]] * len(frame)),
    ],
)
def test_dtypes_and_index_change_nothing(change):
    expected = bo.arm_ctr(bo.Logs(FRAME, **ROLES))
    pd.testing.assert_frame_equal(bo.arm_ctr(bo.Logs(change(FRAME), **ROLES)), expected, rtol=1e-6)


@pytest.mark.parametrize("dtype", [int, float, object, "category"])
def test_numbered_arms_become_text(dtype):
    frame = FRAME.assign(arm=FRAME["arm"].str[1].astype(int).astype(dtype))
    result = bo.evaluate(bo.Logs(frame, **ROLES), {"rule": "2", "shares": {2: 1}})
    assert not result.errors
    assert set(bo.arm_ctr(bo.Logs(frame, **ROLES))["arm"]) == {"0", "1", "2", "3"}


def test_odd_names_stay_text():
    names = ['a "b"; drop table events', "n", "feature_0", "地域", "{0}"]
    frame = FRAME.assign(**dict.fromkeys(names, FRAME["region"]), arm=FRAME["arm"] + "'; --")
    logs = bo.Logs(frame, **ROLES | {"features": names})
    assert set(bo.heterogeneity(logs).features["feature"]) == set(names)
    assert not bo.evaluate(logs, {"rule": "case when n = 'east' then 'a0''; --' else 'a1''; --' end"}).errors


@pytest.mark.parametrize(
    ("frame", "roles", "message"),
    [
        (FRAME, {"reward": "clicks"}, "column 'clicks' is missing. Did you mean 'click'"),
        (FRAME.assign(p=FRAME["p"].mask(FRAME.index == 5, 0)), {}, "index 5: column 'p' is '0.0'"),
        (FRAME.assign(p=FRAME["p"].mask(FRAME.index == 5)), {}, "index 5: column 'p' is empty"),
        (FRAME.assign(click=float("inf")), {}, "900 rows have such problems"),
        (FRAME.assign(arm=None), {}, "column 'arm' is empty"),
        (FRAME.head(0), {}, "no rows"),
        (FRAME, {"features": ["click"]}, "both the reward and a feature"),
        (FRAME, {"timezone": "Mars"}, "not a time zone"),
        (FRAME.assign(arm=range(900)), {}, "900 arms"),
    ],
)
def test_bad_frames_are_refused_with_the_place_and_cause(frame, roles, message):
    with pytest.raises(bo.BanditopsError, match=message):
        bo.arm_ctr(bo.Logs(frame, **ROLES | roles))
