"""`daily-cycle` on log files, and the reports that it publishes."""

import csv
import io
import json
import re
import shutil
import subprocess
import sys

import duckdb
import pandas as pd
import pytest
from prefect.client.orchestration import get_client

import banditops as bo
from banditops.flows.daily_cycle import daily_cycle
from banditops.workspace.manifest import read_manifest

from helpers import change_settings, make_workspace, on_days, query, rows_by_day, small_log, write_log
from worlds import Draw

FRAME = small_log(requests=1500)
RULE = "case when size < 0.4 then 'a0' else 'a3' end"
CANDIDATES = f"""
[candidates]
rule = "{RULE}"
shares = {{ shares = {{ a0 = 0.5, a1 = 0.5 }} }}
greedier = {{ bandit = {{ exploration = 0.01 }} }}
"""
KEYS = {
    "arm_ctr": "day, segment, arm, estimator, propensity",
    "arm_difference": "day, segment, arm, other_arm",
    "ctr_gap": "day, arm, feature",
    "policy_value": "day, policy, estimator, propensity",
    "policy_verdict": "day, policy",
    "heterogeneity": "day, feature",
    "model_versions": "day, arm",
    "health": "day, check_name",
    "traffic": "day, arm",
    "bandit_gain": "day, span",
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, prefect_url):
    root = make_workspace(tmp_path_factory.mktemp("cycle") / "shop", FRAME, extra=CANDIDATES)
    daily_cycle(str(root))
    return root


@pytest.fixture
def root(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy", symlinks=True)


def results(root):
    return {table: query(root, f"from {table} order by {key}") for table, key in KEYS.items()}


def done(outcome):
    """The days and steps that a command reports."""
    return {
        (int(line[8:10]), line.split()[1])
        for line in outcome.err.splitlines()
        if line.startswith("2026") and line.split()[1] != "read"
    }


@pytest.mark.parametrize("table", KEYS)
def test_each_table_has_every_day_and_one_row_per_key(finished, table):
    [(rows, keys, days)] = query(
        finished, f"select count(*), count(distinct ({KEYS[table]})), count(distinct day) from {table}"
    )
    assert rows == keys and days == 3


def test_the_flows_ran_on_prefect(finished):
    with get_client(sync_client=True) as client:
        runs = [run for run in client.read_flow_runs() if run.parameters.get("workspace") == str(finished)]
        names = {client.read_flow(run.flow_id).name for run in runs if run.state.is_completed()}
    assert names == {
        "daily-cycle",
        "ingest-logs",
        "update-bandit",
        "causal-analysis",
        "off-policy-evaluation",
    }


def test_reports_agree_with_python_and_know_no_later_day(finished):
    result = bo.evaluate(Draw(on_days(FRAME, 1, 2), None).logs(), {"rule": RULE})
    expected = result.values.query("policy == 'rule' and estimator == 'ipw' and propensity == 'logged'")
    with duckdb.connect(finished / "reports.duckdb", read_only=True) as connection:
        assert connection.table("policy_value").columns == [*result.values.columns, "truth"]
        assert connection.table("policy_verdict").columns == [*result.verdicts.columns, "truth"]
        assert connection.table("events").columns == [
            *("day", "time", "request_id", "arm", "slot", "reward", "propensity"),
            *("wide", "region", "size"),
        ]
        stored = connection.sql(
            "select * exclude (truth) from policy_value where day = '2026-03-02' and policy = 'rule' "
            "and estimator = 'ipw' and propensity = 'logged'"
        ).df()
    pd.testing.assert_frame_equal(stored, expected.reset_index(drop=True), check_dtype=False)


def test_a_rerun_gives_the_same_reports_and_keeps_the_newest_model_live(cli, root):
    before, live = results(root), bo.Bandit.load(root / "models/live.npz").version
    assert not done(cli("run", root))
    assert done(cli("run", root, "--day", "2026-03-01")) == {
        (1, step) for step in ("ingest", "update", "analyze", "evaluate")
    }
    assert results(root) == before
    assert bo.Bandit.load(root / "models/live.npz").version == live
    assert live in query(root, "select message from health where check_name = 'model' order by day")[-1][0]
    assert "Nothing is pending" in cli("run", root).out


def test_a_restated_day_redoes_what_was_built_on_it(cli, root, tmp_path):
    corrected = FRAME.assign(click=FRAME["click"].mask(FRAME.index.isin(range(2000, 2100)), 1))
    write_log(root, "log.csv", corrected)
    later = {(day, step) for day in (2, 3) for step in ("update", "analyze", "evaluate")}
    assert done(cli("run", root, "--day", "2026-03-02")) == {(2, "ingest"), *later}
    cli("run", make_workspace(tmp_path / "fresh", corrected, extra=CANDIDATES))
    assert results(root) == results(tmp_path / "fresh")


def test_a_changed_setting_redoes_only_what_it_affects(cli, root):
    with (root / "banditops.toml").open("a") as settings:
        settings.write("typo = \"'a9'\"\n")
    outcome = cli("run", root)
    assert done(outcome) == {(day, "evaluate") for day in (1, 2, 3)}
    assert "Candidate 'typo': it picks 'a9'" in outcome.err
    with (root / "banditops.toml").open("a") as settings:
        settings.write("[analysis]\nwindow_days = 2\n")
    assert done(cli("analyze", root)) == {(3, "analyze")}
    assert query(root, "select distinct day(window_start) from arm_ctr where day = '2026-03-03'") == [(2,)]


ANALYST = """
import duckdb, sys
session = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "reads")
if sys.argv[2] == "writes":
    session.execute("create table notes as select 1; delete from arm_ctr")
for _ in range(2):
    print(session.sql("select count(*), sum(reward) from events").fetchall(), flush=True)
    sys.stdin.readline()
"""


@pytest.mark.parametrize("mode", ["reads", "writes"])
def test_an_open_session_blocks_nothing_and_keeps_its_view(cli, root, mode):
    command = [sys.executable, "-c", ANALYST, root / "reports.duckdb", mode]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as analyst:
        first = analyst.stdout.readline()
        assert "a0" in cli("sql", root, "select arm from arm_ctr").out
        for rows in (4400, 4300, 4200):
            write_log(root, "log.csv", FRAME.head(rows))
            cli("ingest", root)
        assert analyst.communicate("\n\n")[0] == first != ""
    with duckdb.connect(root / "reports.duckdb") as connection:
        assert connection.sql("select count(*) from events").fetchall() == [(4200,)]
        assert connection.sql("select count(distinct day) from arm_ctr").fetchall() == [(3,)]


def test_a_moved_workspace_opens_and_runs(cli, root, tmp_path, monkeypatch):
    cli("ingest", root, "--day", "2026-03-01")
    moved = root.rename(tmp_path / "it's [moved] a=b")
    monkeypatch.chdir("/")
    with duckdb.connect(moved / "reports.duckdb", read_only=True) as connection:
        assert connection.sql("select count(*) from events").fetchall() == [(4500,)]
    assert not done(cli("run", moved))
    with duckdb.connect() as connection:
        path = str(moved / "reports.duckdb").replace("'", "''")
        connection.execute(f"attach '{path}' as shop (read_only)")
        assert connection.sql("select count(*) from shop.events").fetchall() == [(4500,)]


def test_two_runs_at_once_take_turns(root, prefect_url, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", prefect_url)
    before = results(root)
    command = [sys.executable, "-m", "banditops", "run", root, "--day", "2026-03-02"]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait(300) for run in runs] == [0, 0]
    assert results(root) == before and rows_by_day(root) == {1: 1500, 2: 1500, 3: 1500}


def test_a_lost_or_newer_manifest_is_refused_and_nothing_is_swept(cli, root):
    events, manifest = read_manifest(root).table_files("events"), root / "warehouse/manifest.json"
    manifest.write_text('{"format": 99}')
    assert "newer banditops" in cli("run", root, fails=True).error
    manifest.unlink()
    assert "missing or damaged" in cli("run", root, fails=True).error
    assert all((root / file).exists() for file in events)


def test_sql_formats(cli, finished):
    sql = "select 1 / 3 as x, date '2026-03-01' as d, null as n, '=1+1' as f, "
    sql += "'[red]' || chr(27) as t, 1 / 0 as i"
    assert json.loads(cli("sql", finished, sql, "--format", "json").out) == [
        {"x": 1 / 3, "d": "2026-03-01", "n": None, "f": "=1+1", "t": "[red]\x1b", "i": None}
    ]
    [row] = csv.DictReader(io.StringIO(cli("sql", finished, sql, "--format", "csv").out))
    assert (float(row["x"]), row["f"]) == (1 / 3, "'=1+1")
    assert "[red]\\x1b" in cli("sql", finished, sql).out
    assert json.loads(cli("sql", finished, "from events limit 0", "--format", "json").out) == []
    assert "colour" in cli("sql", finished, "select colour from events", fails=True).error
    assert "read-only" in cli("sql", finished, "delete from arm_ctr", fails=True).error


def test_every_table_and_column_has_a_comment_and_a_view_of_its_newest_day(finished):
    with duckdb.connect(finished / "reports.duckdb", read_only=True) as connection:
        for listed in ("duckdb_tables()", "duckdb_views()", "duckdb_columns()"):
            assert not connection.sql(f"from {listed} where not internal and comment is null").fetchall()
        for table in (*KEYS, "events"):
            newest = connection.sql(f"from {table} where day = '2026-03-03' order by all").fetchall()
            assert connection.sql(f"from latest_{table} order by all").fetchall() == newest != []


def test_commands_work_from_inside_a_workspace_and_point_the_way(cli, root, monkeypatch):
    assert "Did you mean" in cli("status", root.with_name("cpoy"), fails=True).error
    monkeypatch.chdir(root)
    assert (
        "One row per impression" in cli("sql").out and "4500" in cli("sql", "select count(*) from events").out
    )
    assert (
        cli("--version").out.startswith("banditops 0.")
        and "..." not in cli("--help").out.partition("Commands")[2]
    )
    assert "in quotes" in cli("init", "new", "--logs", "a.csv", "b.csv", fails=True).error
    change_settings(root, 'typo = "case when wyde then 1 end"\nother = { shares = { a9 = 1.0 } }')
    assert len(re.findall("Candidate '(typo|other)'", cli("check").err)) == 2
    assert "Next: " in cli("status", fails=True).out
    outcome = cli("evaluate", "--from", "2026-03-03")
    assert (
        done(outcome) == {(3, "evaluate")} and "2 not evaluated" in outcome.err and "greedier" in outcome.out
    )
