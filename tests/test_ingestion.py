"""`ingest-logs`: files come, change and go, and every impression counts once."""

from datetime import UTC, datetime

import pandas as pd
import pytest

from helpers import make_workspace, on_days, query, rows_by_day, small_log, stored_files, write_log

FRAME = small_log()
ALL = {1: 300, 2: 300, 3: 300}


@pytest.fixture
def root(tmp_path, cli):
    cli("ingest", make_workspace(tmp_path / "shop", FRAME))
    return tmp_path / "shop"


def test_a_rerun_replaces_a_day(cli, root):
    cli("ingest", root, "--day", "2026-03-02")
    assert rows_by_day(root) == ALL
    write_log(root, "log.csv", FRAME.drop(index=[0, *range(300, 400)]).assign(click=1))
    cli("ingest", root, "--day", "2026-03-02")
    assert rows_by_day(root) == {1: 299, 2: 200, 3: 300}
    assert query(root, "select min(reward) from events") == [(1,)]


def test_a_day_that_a_correction_drops_is_gone(cli, root):
    write_log(root, "log.csv", on_days(FRAME, 1, 3))
    cli("ingest", root)
    assert rows_by_day(root) == {1: 300, 3: 300}


def test_only_the_day_named_is_taken_in(cli, tmp_path):
    cli("ingest", make_workspace(tmp_path, FRAME), "--day", "2026-03-02")
    assert rows_by_day(tmp_path) == {2: 300}
    cli("ingest", tmp_path)
    assert rows_by_day(tmp_path) == ALL


def test_a_second_copy_counts_once_whatever_its_form(cli, root):
    write_log(root, "copy.parquet", on_days(FRAME, 2, 3).iloc[::-1])
    cli("ingest", root)
    assert rows_by_day(root) == ALL


def test_exports_that_overlap_within_a_day_are_refused(cli, root):
    write_log(root, "more.csv", FRAME.iloc[500:])
    assert "overlap on 2026-03-02: 100 rows" in cli("ingest", root, fails=True).error
    assert rows_by_day(root) == ALL


def test_deleting_files_loses_nothing_and_late_files_add_to_their_day(cli, root):
    (root / "logs/log.csv").unlink()
    write_log(root, "other-server.csv", on_days(small_log(seed=1), 2))
    cli("ingest", root)
    cli("ingest", root, "--from", "2026-03-01", "--to", "2026-03-03")
    assert rows_by_day(root) == {1: 300, 2: 600, 3: 300}


def test_a_correction_under_a_new_name_replaces_a_deleted_file(cli, root):
    (root / "logs/log.csv").unlink()
    write_log(root, "corrected.csv", FRAME.assign(click=1))
    cli("ingest", root)
    assert query(root, "select count(*), sum(reward) from events") == [(900, 900)]


@pytest.mark.parametrize(
    "exports",
    [
        [{"log.csv": (0, 450)}, {"log.csv": (450, 500)}, {"log.csv": (500, 900)}],
        [{"log.csv": (0, 600)}, {"log.csv": (400, 800)}, {"log.csv": (700, 900)}],
        [{"log.csv": (0, 100)}, {"log.csv": (0, 700)}, {"log.csv": (0, 900)}],
        [{"log.csv": (0, 450)}, {"log.1.csv": (0, 500), "log.csv": (500, 900)}],
    ],
    ids=["overwritten", "rolling", "growing", "rotated"],
)
def test_one_file_name_that_moves_on(cli, tmp_path, exports):
    make_workspace(tmp_path)
    for files in exports:
        for name, (start, end) in files.items():
            write_log(tmp_path, name, FRAME.iloc[start:end])
        cli("ingest", tmp_path)
    assert rows_by_day(tmp_path) == ALL


def test_days_end_in_the_workspace_time_zone(cli, tmp_path):
    frame = FRAME.assign(ts=FRAME["ts"].dt.tz_localize("UTC"))
    cli("ingest", make_workspace(tmp_path, frame, timezone="Asia/Tokyo"))
    assert rows_by_day(tmp_path) == frame["ts"].dt.tz_convert("Asia/Tokyo").dt.day.value_counts().to_dict()

    settings = tmp_path / "banditops.toml"
    settings.write_text(settings.read_text().replace("Asia/Tokyo", "UTC"))
    cli("ingest", tmp_path)
    assert rows_by_day(tmp_path) == ALL
    (tmp_path / "logs/log.csv").unlink()
    settings.write_text(settings.read_text().replace("UTC", "Asia/Tokyo"))
    write_log(tmp_path, "next.csv", frame.assign(ts=frame["ts"] + pd.Timedelta(days=3)))
    assert "Put `timezone` back" in cli("ingest", tmp_path, fails=True).error


def test_a_day_that_is_not_over_waits_unless_it_is_named(cli, root):
    tomorrow = pd.Timestamp(datetime.now(UTC).date()) + pd.Timedelta(days=1)
    write_log(root, "open.csv", FRAME.head(10).assign(ts=tomorrow))
    cli("ingest", root)
    assert rows_by_day(root) == ALL
    cli("ingest", root, "--day", tomorrow.date())
    assert query(root, "select count(*) from events") == [(910,)]


def test_a_repeated_request_id_is_refused(cli, tmp_path):
    make_workspace(
        tmp_path, FRAME.assign(request=FRAME.index.where(FRAME.index != 7, 6)), extra='id = "request"'
    )
    assert "request '6' is logged more than once" in cli("ingest", tmp_path, fails=True).error


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.drop(columns="click"), "log.csv: column 'click' is missing"),
        (FRAME.assign(p=FRAME["p"].mask(FRAME.index == 898, 1.5)), "log.csv, line 900: column 'p' is '1.5'"),
        (FRAME.head(0), "log.csv has no rows"),
        (FRAME.assign(arm=range(900)), "300 arms, more than the limit"),
    ],
)
def test_a_bad_file_changes_nothing(cli, root, frame, message):
    before = stored_files(root)
    write_log(root, "a-good-one.csv", FRAME.assign(ts=FRAME["ts"] + pd.Timedelta(days=3)))
    write_log(root, "log.csv", frame)
    assert message in cli("run", root, fails=True).error
    assert stored_files(root) == before


@pytest.mark.parametrize("command", ["run", "ingest", "update", "analyze", "evaluate"])
def test_a_day_without_data_changes_nothing(cli, root, command):
    before = stored_files(root)
    message = cli(command, root, "--from", "2026-03-03", "--to", "2026-03-04", fails=True).error
    assert "for 2026-03-04. There is data from 2026-03-01 to 2026-03-03" in message
    assert stored_files(root) == before


def test_no_logs_and_empty_logs_make_no_reports(cli, tmp_path):
    assert "No file matches 'logs/*'" in cli("run", make_workspace(tmp_path), fails=True).error
    write_log(tmp_path, "log.csv", FRAME.head(0))
    assert "no rows" in cli("run", tmp_path, fails=True).error
    assert "no events yet" in cli("analyze", tmp_path, fails=True).error
    assert "no reports yet" in cli("sql", tmp_path, "select 1", fails=True).error
    assert not (tmp_path / "reports.duckdb").exists()
