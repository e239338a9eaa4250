"""What a workspace lets go of, and that what it stored stays readable."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import duckdb
import pytest

import banditops as bo
from banditops.workspace import publishing

from helpers import (
    change_settings,
    make_workspace,
    on_days,
    query,
    results,
    rows_by_day,
    small_log,
    write_log,
)

FRAME = small_log(days=6, requests=100)
SHORT = "[bandit]\nwindow_days = 2\npolicy = 'thompson'\n[analysis]\nwindow_days = 2\nsuggest = false\n"
FORMAT_1 = Path(__file__).parent / "data/format-1.tar.xz"


def days_in(root, table):
    return [day for (day,) in query(root, f"select distinct day(day) from {table} order by 1")]


def test_results_go_by_default_and_events_only_when_asked(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "SESSION_SECONDS", 0)
    root = make_workspace(tmp_path, on_days(FRAME, 1, 2, 3), extra=SHORT + "[retention]\ndays = 3\n")
    cli("run", root)
    cli("rollback", root, "--to", query(root, "select version from model_versions order by day")[0][0])
    write_log(root, "more.csv", on_days(FRAME, 4, 5, 6))
    cli("run", root)
    assert days_in(root, "arm_ctr") == days_in(root, "model_versions") == [4, 5, 6]
    assert days_in(root, "events") == [1, 2, 3, 4, 5, 6]
    # The live model stays, and so does the one that served the first day kept.
    assert sorted(path.name[9] for path in root.glob("models/2*")) == list("13456")
    assert len(list(root.glob("warehouse/counts/*"))) == 2
    assert "older than [retention] keeps" in cli("analyze", root, "--day", "2026-03-02", fails=True).error

    before = results(root, ["arm_ctr", "policy_verdict"])
    change_settings(root, "events_days = 2")
    assert "Nothing is pending" not in cli("run", root).out
    assert rows_by_day(root) == {5: 100, 6: 100} and results(root, before) == before
    assert len(list(root.glob("warehouse/events/**/*.parquet"))) == 3
    assert "Nothing is pending" in cli("run", root).out
    assert (
        "first day that can be redone is 2026-03-06"
        in cli("run", root, "--day", "2026-03-05", fails=True).error
    )

    write_log(root, "log.csv", on_days(FRAME, 1, 2, 3)[5:])
    cli("run", root)
    assert rows_by_day(root) == {5: 100, 6: 100} and results(root, before) == before
    cli("status", root)


def test_events_cannot_be_kept_for_less_than_a_window(cli, tmp_path):
    make_workspace(tmp_path, extra="[retention]\nevents_days = 5")
    assert "a window needs the events of 28 days" in cli("status", tmp_path, fails=True).error


@pytest.fixture
def restored(tmp_path):
    with tarfile.open(FORMAT_1) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "shop"


def test_a_workspace_of_format_1_opens_whole_and_goes_on(cli, restored):
    """The archive never changes. It holds the first two days of `FRAME`, and no log file."""
    before = results(restored)
    assert rows_by_day(restored) == {1: 100, 2: 100} and all(before.values())
    [(version,)] = query(restored, "select distinct version from model_versions where live")
    assert bo.Bandit.load(restored / "models/live.npz").version == version
    assert " analyze " not in cli("run", restored).err
    assert results(restored) == before
    write_log(restored, "next.csv", on_days(FRAME, 3))
    cli("run", restored)
    shown = "select sum(impressions) from latest_arm_ctr where estimator = 'naive' and segment = 'all'"
    assert query(restored, shown) == [(300,)]


OLD_CLIENT = """
import duckdb, sys
assert duckdb.__version__.startswith("1.4.")
session = duckdb.connect(sys.argv[1])
for (name,) in session.sql("show tables").fetchall():
    session.sql(f"from {name}").fetchall()
print(session.sql("select count(*), (select count(*) from latest_events) from events").fetchall(), flush=True)
session.execute("create table notes as select 1; delete from arm_ctr")
sys.stdin.read()
"""


@pytest.mark.skipif("OLD_DUCKDB" not in os.environ, reason="`make test` installs DuckDB 1.4")
def test_duckdb_1_4_opens_the_reports_and_its_crashed_session_harms_nothing(cli, restored):
    cli("run", restored)
    command = [sys.executable, "-c", OLD_CLIENT, restored / "reports.duckdb"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd="/", env={"PYTHONPATH": os.environ["OLD_DUCKDB"]}, **pipes) as analyst:
        assert analyst.stdout.readline() == "[(200, 100)]\n"
        cli("analyze", restored, "--day", "2026-03-02")
        analyst.kill()
    with duckdb.connect(restored / "reports.duckdb") as connection:
        assert connection.sql("select count(distinct day) from arm_ctr").fetchall() == [(2,)]
