"""`banditops.toml`, and `init`, which writes it."""

import numpy as np
import pytest

from banditops.workspace.settings import load_settings

from helpers import make_workspace, rows_by_day, small_log

FRAME = small_log()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("timezone =", "timezon =", "unknown setting `timezon`. Did you mean 'timezone'?"),
        ("reward =", "rewards =", "unknown setting `logs.rewards`. Did you mean 'reward'?"),
        ('arm = "arm"', "", "the setting `logs.arm` is missing"),
        ('"UTC"', '"Tokyo"', "'Tokyo' is not a time zone"),
        ('"number"', '"float"', "`logs.features.size`"),
        ("size =", "click =", "both the reward and a feature"),
        ('"shop"', '"a/b"', "deployment's name"),
        ("[logs]", "[logs", "not valid TOML"),
        ("[logs]", "[bandit]\nexploration = 0\n[logs]", "`bandit.exploration`"),
        ("[logs]", "[bandit]\nfeatures = ['colour']\n[logs]", "'colour' is not a feature"),
        ("[logs]", "[schedule]\ncron = 'daily'\n[logs]", "not a cron schedule"),
        ("[logs]", "[candidates.x]\n[logs]", "exactly one of"),
        ("[logs]", "[candidates.x.bandit]\nfloor = 1\n[logs]", "unknown setting `candidates.x.bandit.floor`"),
        ("[logs]", "[simulation]\nfirst_day = 2026-03-01\n[logs]", "either [logs] or [simulation]"),
    ],
)
def test_a_bad_setting_is_named_and_nothing_is_written(cli, tmp_path, old, new, message):
    settings = make_workspace(tmp_path, FRAME) / "banditops.toml"
    settings.write_text(settings.read_text().replace(old, new))
    error = cli("run", tmp_path, fails=True).error
    assert message in error and str(settings) in error
    assert {path.name for path in tmp_path.iterdir()} == {"banditops.toml", "logs"}


def test_init_proposes_features_and_never_an_outcome(cli, tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    rows, click = len(FRAME), FRAME["click"]
    FRAME.assign(
        request_id=FRAME.index,
        shop_id=random.integers(5, size=rows),
        postal=random.choice(["007", "120"], rows),
        converted=click * (random.random(rows) < 0.2),
        seconds=(click * random.random(rows)).replace(0, np.nan),
        depth=click * 5 + random.random(rows),
        colour=FRAME["arm"].map({"a0": "red", "a1": "red", "a2": "blue", "a3": "green"}),
        model_score=random.random(rows),
        user=[f"u{index}" for index in range(rows)],
        loaded=FRAME["ts"],
        **{'odd "name"\n.x': FRAME["region"]},
    ).to_csv(tmp_path / "log.csv")
    monkeypatch.chdir(tmp_path)
    assert "click (proposed)" in cli("init", "shop", "--logs", "*.csv", "--time", "ts").out

    logs = load_settings(tmp_path / "shop").logs
    assert logs.roles == {
        "time": "ts",
        "id": "request_id",
        "arm": "arm",
        "reward": "click",
        "propensity": "p",
    }
    assert logs.features == {
        "wide": "boolean",
        "region": "category",
        "size": "number",
        "shop_id": "category",
        "postal": "category",
        'odd "name"\n.x': "category",
    }
    monkeypatch.chdir("/")
    cli("ingest", tmp_path / "shop")
    assert rows_by_day(tmp_path / "shop") == {1: 300, 2: 300, 3: 300}


def test_init_keeps_logs_inside_the_workspace_movable(cli, tmp_path):
    (tmp_path / "logs").mkdir()
    FRAME.to_csv(tmp_path / "logs/log.csv", index=False)
    cli("init", tmp_path, "--logs", tmp_path / "logs/*.csv", "--features", "Region, size")
    logs = load_settings(tmp_path).logs
    assert (logs.path, logs.features) == ("logs/*.csv", {"region": "category", "size": "number"})
    assert "already exists" in cli("init", tmp_path, "--logs", tmp_path / "logs", fails=True).error


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (FRAME, ["--reward", "clicks"], "column 'clicks' is missing"),
        (FRAME, ["--reward", "click", "--features", "click"], "both the reward and a feature"),
        (FRAME, ["--timezone", "Mars"], "not a time zone"),
        (FRAME, ["--logs", "nowhere/*.csv"], "No file matches"),
        (FRAME.rename(columns={"arm": "banner"}), [], "Name it with --arm"),
        (FRAME.head(0), [], "no rows"),
    ],
)
def test_a_failed_init_leaves_no_folder(cli, tmp_path, frame, options, message):
    frame.to_csv(tmp_path / "log.csv", index=False)
    assert (
        message in cli("init", tmp_path / "shop", "--logs", tmp_path / "log.csv", *options, fails=True).error
    )
    assert not (tmp_path / "shop").exists()
