"""The daily checks of `health`."""

import numpy as np
import pandas as pd
import pytest

from banditops.analysis.monitoring import daily_checks
from banditops.analysis.window import Window

from helpers import on_days, small_log
from worlds import Draw

FRAME = small_log(days=5, requests=4000)
BEFORE, LAST = on_days(FRAME, 1, 2, 3, 4), on_days(FRAME, 5)


def warnings(frame):
    checks = daily_checks(Window(Draw(frame, None).logs().counts()))
    return {check.name: check.message for check in checks if check.status != "ok"}


@pytest.mark.parametrize(("days", "requests"), [(2, 100), (3, 1000), (8, 3000)])
def test_ordinary_days_pass(days, requests):
    # The logger's own learning does raise its CTR.
    assert not any(warnings(small_log(days, requests, seed)).keys() - {"ctr_shift"} for seed in range(8))


@pytest.mark.parametrize(
    ("last", "name", "text"),
    [
        (LAST[:1500], "volume", "1,500 impressions, against 4,000 to 4,000"),
        (LAST.assign(click=LAST["click"] * (np.arange(4000) % 2)), "ctr_shift", "The mean reward is 0.0"),
        (LAST.assign(ts=LAST["ts"] + pd.Timedelta("2D")), "missing_days", "'2026-03-05', '2026-03-06'"),
        (LAST.replace({"arm": {"a0": "b"}}), "arms", "New: 'b'. Gone: 'a0'."),
        (LAST.assign(size=LAST["size"] ** 3), "feature_drift", "'size'."),
        (LAST.replace({"region": {"east": "East"}}), "feature_drift", "'region'."),
    ],
)
def test_each_change_is_named_by_its_own_check(last, name, text):
    found = warnings(pd.concat([BEFORE, last]))
    assert list(found) == [name] and text in found[name]
