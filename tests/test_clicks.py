"""Requests and clicks as two logs."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from banditops.workspace.assembly import assemble
from banditops.workspace.days import available_days
from banditops.workspace.rehearsal import Rehearsal

from helpers import on_days, query, rows_by_day, small_log, write_log

SETTINGS = """
name = "shop"
[logs]
path = "logs/*"
time = "ts"
id = "request"
arm = "arm"
settle_seconds = 0
[clicks]
path = "logs/clicks*"
time = "ts"
id = "request"
settle_seconds = 0
"""
START = pd.Timestamp("2026-03-01")
FRAME = small_log().assign(request=lambda frame: "r" + frame.index.astype(str))
REQUESTS = FRAME.drop(columns="click")
CLICKS = FRAME.loc[FRAME["click"] == 1, ["ts", "request"]].assign(
    ts=lambda frame: frame["ts"] + pd.Timedelta("40min")
)


def make_workspace(root, requests, clicks, settings=SETTINGS):
    (root / "logs").mkdir(parents=True)
    (root / "banditops.toml").write_text(settings)
    write_log(root, "requests.csv", requests)
    write_log(root, "clicks.csv", clicks)
    return root


def rewards(root):
    return dict(query(root, "select request_id, reward from events"))


def test_open_windows_wait_and_later_files_restate_their_day(cli, tmp_path):
    early = on_days(CLICKS, 1, 2)
    cli("run", make_workspace(tmp_path, REQUESTS, early))
    closed = FRAME[FRAME["ts"] + pd.Timedelta("60min") <= early["ts"].max()]
    assert 300 < len(closed) < 600 and rewards(tmp_path) == dict(closed[["request", "click"]].to_numpy())
    assert query(tmp_path, "select rows from row_counts where outcome = 'waiting'") == [(600 - len(closed),)]
    assert "Nothing is pending" in cli("run", tmp_path).out

    (tmp_path / "logs/requests.csv").unlink()
    last = pd.DataFrame({"ts": [START + pd.Timedelta("4D")], "request": "unknown"})
    write_log(tmp_path, "clicks-2.csv", pd.concat([on_days(CLICKS, 3, 4), last]))
    progress = cli("run", tmp_path).err
    assert rewards(tmp_path) == dict(FRAME[["request", "click"]].to_numpy())
    assert "2026-03-02  analyze" in progress and "2026-03-01  analyze" not in progress
    naive = "select sum(clicks) from arm_ctr where estimator = 'naive' and segment = 'all' and day(day) = 2"
    assert query(tmp_path, naive) == [(on_days(FRAME, 1, 2)["click"].sum(),)]


def test_a_day_whose_clicks_have_not_come_is_no_day_without_clicks(cli, tmp_path):
    cli("run", make_workspace(tmp_path, REQUESTS, pd.concat([on_days(CLICKS, 1, 3), on_days(CLICKS, 2)[:1]])))
    assert set(rows_by_day(tmp_path)) == {1, 3}
    [(message,)] = query(tmp_path, "select message from health where check_name = 'missing_days'")
    assert "2026-03-02" in message


def test_clicks_that_match_nothing_are_refused(cli, tmp_path):
    make_workspace(tmp_path, REQUESTS, CLICKS.assign(request=CLICKS["request"].str.upper()))
    assert "no click matches a request" in cli("ingest", tmp_path, fails=True).error


def test_init_finds_both_logs_and_a_click_goes_to_its_slot(cli, tmp_path):
    slots = pd.concat([REQUESTS.assign(position=1), REQUESTS.assign(position=2)])
    names = {"request": "request_id"}
    slots.rename(columns=names).to_csv(tmp_path / "shown.csv", index=False)
    CLICKS.rename(columns=names).assign(position=2).to_json(
        tmp_path / "clicks.jsonl", orient="records", lines=True, date_format="iso"
    )
    cli("init", tmp_path / "shop", "--logs", tmp_path / "shown.csv", "--clicks", tmp_path / "clicks.jsonl")
    seen = json.loads(cli("check", tmp_path / "shop", "--format", "json").out)
    assert sum(seen["row_counts"]["logs"].values()) == 1800
    cli("ingest", tmp_path / "shop")
    assert query(tmp_path / "shop", "select slot, sum(reward) from events group by slot order by slot") == [
        ("1", 0),
        ("2", seen["reward"]),
    ]
    assert len(CLICKS) - 5 < seen["reward"] <= len(CLICKS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('arm = "arm"', 'arm = "arm"\nreward = "click"', "must have no `reward`"),
        ('arm = "arm"', 'arm = "arm"\nslot = "region"', "needs a `slot` or an `arm`"),
        ("[clicks]", "[clicks]\nwindow = 5", "Did you mean 'window_minutes'"),
    ],
)
def test_settings_that_cannot_join_are_refused(cli, tmp_path, old, new, message):
    make_workspace(tmp_path, REQUESTS, CLICKS, SETTINGS.replace(old, new))
    assert message in cli("check", tmp_path, fails=True).error


@given(
    st.lists(st.integers(1380, 1500), min_size=1, max_size=6),  # minutes around a midnight
    st.lists(
        st.tuples(st.integers(0, 6), st.sampled_from([-6, -5, 0, 1, 30, 60, 61, 200]), st.integers(0, 3)),
        max_size=9,
    ),
    st.integers(0, 2),
)
def test_the_join_equals_a_plain_loop(shown, tries, repeats):
    clicks = sorted({(shown[at % len(shown)] + delay, at): value for at, delay, value in tries}.items())
    expected, outcomes = dict.fromkeys(range(len(shown)), 0), Counter()
    for (minute, at), value in clicks:
        delay = minute - shown[at] if at < len(shown) else -99
        outcome = "no reward" if not value else "orphan" if delay < -5 else "late" if delay > 60 else None
        if outcome is None:
            outcome, expected[at] = "double" if expected[at] else "counted", expected[at] or value
        outcomes[outcome] += 1

    def as_frame(rows):
        frame = pd.DataFrame(rows, columns=["ts", "request", "value"])
        return frame.assign(ts=START + pd.to_timedelta(frame["ts"], "min"), arm="a")

    # Two more requests make both days exist, and a click long after closes every window.
    requests = [(minute, at, 0) for at, minute in enumerate(shown)] + [(0, 98, 0), (2800, 99, 0)]
    clicked = [(minute, at, value) for (minute, at), value in clicks] + [(9000, 97, 1)]
    with tempfile.TemporaryDirectory() as folder:
        root = make_workspace(
            Path(folder, "shop"),
            as_frame(requests + requests[:repeats]),
            as_frame(clicked),
            SETTINGS + 'reward = "value"',
        )
        rehearsal = Rehearsal(root, Path(folder), None)
        rehearsal.read()
        records = [assemble(rehearsal, each) for each in available_days(rehearsal).values()]
        events = duckdb.read_parquet([file for record in records for file in record.files["events"]])
        found = events.select("request_id::int, reward").fetchall()
    assert sorted(found) == sorted((expected | {98: 0, 99: 0}).items())
    assert sum((Counter(record.row_counts["clicks"]) for record in records), Counter()) == outcomes
