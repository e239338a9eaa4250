"""What keeps a bad model from being live."""

from dataclasses import replace

import numpy as np
import pandas as pd

import banditops as bo
from banditops.analysis.safety import objection
from banditops.analysis.window import Window

from helpers import make_workspace, on_days, query, small_log, write_log
from worlds import FEATURES, Draw, World, draw_world


def live_version(root):
    [(listed,)] = query(root, "select distinct version from model_versions where live")
    assert bo.Bandit.load(root / "models/live.npz").version == listed
    return listed


def test_ordinary_updates_go_through_and_a_broken_model_does_not():
    for seed in range(10):
        draw = draw_world(World(ctr=0.1, days=3, requests=3000), seed)
        window, arms = Window(draw.logs().counts()), list(draw.rates)
        live = bo.Bandit(arms, FEATURES).update(Draw(on_days(draw.frame, 1, 2), None).logs())
        new = bo.Bandit(arms, FEATURES).fit(window.counts)
        assert objection(window, new, live) is None
    assert "not all finite" in objection(
        window, new.adopt(replace(new.model, mean=new.model.mean * np.nan)), None
    )


def test_a_clearly_worse_model_is_not_published(cli, tmp_path):
    """On the second day the worse arm goes mostly to keen users, whom no feature shows."""
    random, days = np.random.default_rng(0), []
    for day, rows, leaning in ((1, 4000, 0), (2, 40_000, 0.4)):
        keen = random.random(rows) < 0.5
        chance = 0.5 + np.where(keen, leaning, -leaning)
        worse = random.random(rows) < chance
        columns = {
            "ts": pd.Timestamp(2026, 3, day) + pd.to_timedelta(np.arange(rows), "s"),
            "arm": np.where(worse, "worse", "better"),
            "p": np.where(worse, chance, 1 - chance),
            "click": random.random(rows) < 0.05 + 0.4 * keen + 0.1 * ~worse,
        }
        days.append(pd.DataFrame(columns).assign(wide=True, region="east", size=1))
    root = make_workspace(tmp_path, pd.concat(days))
    cli("ingest", root)
    cli("update", root)
    versions = query(root, "select version, published from model_versions group by all order by min(day)")
    assert [published for _, published in versions] == [True, False] and live_version(root) == versions[0][0]
    [(status, message)] = query(
        root, "select status, message from health where check_name = 'model' and day(day) = 2"
    )
    assert status == "fail" and "neither had seen" in message


def test_a_rollback_holds_until_it_is_released(cli, tmp_path):
    frame = small_log(days=4)
    root = make_workspace(tmp_path, on_days(frame, 1, 2, 3), extra="[bandit]\npolicy = 'thompson'\n")

    def update():
        cli("ingest", root)
        cli("update", root)
        return [
            version
            for (version,) in query(root, "select version from model_versions group by all order by min(day)")
        ]

    assert "no model yet" in cli("rollback", root, fails=True).error
    first, second, third = update()
    assert live_version(root) == third
    cli("rollback", root)
    write_log(root, "more.csv", on_days(frame, 4))
    *_, fourth = update()
    assert live_version(root) == second
    assert query(root, "select status from health where check_name = 'model' and day(day) = 4") == [("warn",)]
    cli("rollback", root)
    assert live_version(root) == first
    assert "No model was published before" in cli("rollback", root, fails=True).error
    assert "no model 'abc'" in cli("rollback", root, "--to", "abc", fails=True).error
    cli("rollback", root, "--to", third)
    assert live_version(root) == third
    cli("rollback", root, "--release")
    assert live_version(root) == fourth
    assert query(root, "select distinct round(sum(share), 9) from model_versions group by day") == [(1,)]


def test_every_arm_can_be_replaced(cli, tmp_path):
    frame = small_log()
    frame["arm"] = frame["arm"].where(frame["ts"].dt.day == 1, "new " + frame["arm"])
    cli("run", make_workspace(tmp_path, frame, extra='[bandit]\narms = ["new a0", "new a1"]'))
    assert bo.Bandit.load(tmp_path / "models/live.npz").model.trials.all()
