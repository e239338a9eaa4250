"""`ingest-logs`: files come, change and go, and every impression counts once."""

import json
import threading
from datetime import UTC, datetime

import duckdb
import pandas as pd
import pytest

from banditops.workspace.deliveries import is_being_written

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
        [{"log.csv": (0, 450)}, {"log.csv.1": (0, 900), "log.csv": (0, 0)}],
        [{"log.csv": (0, 100)}, {"log.csv": (50, 200)}, {"log.csv": (150, 900)}],
        [{"log.csv": (600, 900)}, {"log.csv": (0, 0)}, {"log.csv": (0, 600)}],
    ],
    ids=["overwritten", "rolling", "growing", "rotated", "emptied", "rolling within a day", "backfilled"],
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


def test_repeated_requests_count_once_and_the_newest_file_decides(cli, tmp_path):
    frame = FRAME.assign(request=FRAME.index)
    retry = frame[599:600].assign(ts=pd.Timestamp("2026-03-03 00:00:01"))
    make_workspace(tmp_path, pd.concat([frame, frame[:10], retry]), extra='id = "request"')
    write_log(tmp_path, "a-correction.csv", frame[300:400].assign(click=0))
    cli("ingest", tmp_path)
    assert rows_by_day(tmp_path) == ALL
    assert query(tmp_path, "select sum(reward) from events") == [
        (frame.drop(range(300, 400))["click"].sum(),)
    ]
    assert query(tmp_path, "select rows from row_counts where outcome = 'repeated'") == [(10,), (100,), (1,)]


def test_an_id_that_is_not_a_requests_own_is_refused(cli, tmp_path):
    make_workspace(tmp_path, FRAME.assign(user=FRAME.index % 50), extra='id = "user"')
    assert "50 requests, such as '0', are logged again" in cli("ingest", tmp_path, fails=True).error


def test_ids_that_start_again_each_day_are_no_repeats(cli, tmp_path):
    cli("ingest", make_workspace(tmp_path, FRAME.assign(request=FRAME.index % 300), extra='id = "request"'))
    assert rows_by_day(tmp_path) == ALL


def test_a_file_that_is_being_written_waits(cli, root):
    later = FRAME.assign(ts=FRAME["ts"] + pd.Timedelta(days=3)).to_csv(index=False)
    (root / "logs/other.csv.part").write_text(later)
    with (root / "logs/next.csv").open("w") as file:
        print(later[:-3], end="", file=file, flush=True)
        assert "next.csv is still being written" in cli("ingest", root).err
        assert rows_by_day(root) == ALL
        file.write(later[-3:])
    cli("ingest", root)
    assert query(root, "select count(*) from events") == [(1800,)]


def test_a_file_that_grows_while_it_is_watched_is_being_written(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("a")
    writer = threading.Timer(0.1, path.write_text, ["ab"])
    writer.start()
    assert is_being_written(path, settle_seconds=1.5) and not is_being_written(path, settle_seconds=0)
    writer.join()


def test_a_running_log_gives_its_finished_days(cli, tmp_path):
    make_workspace(tmp_path)
    text = pd.concat([FRAME, FRAME[:2].assign(ts=datetime.now(UTC).replace(tzinfo=None))]).to_csv(index=False)
    with (tmp_path / "logs/log.csv").open("w") as file:
        print(text[:-20], end="", file=file, flush=True)
        cli("ingest", tmp_path)
    assert rows_by_day(tmp_path) == ALL


def test_a_file_that_ends_within_a_line_is_refused(cli, tmp_path):
    make_workspace(tmp_path)
    (tmp_path / "logs/log.csv").write_text(small_log(1, 5000).to_csv(index=False)[:-20])
    assert "line 5001" in (error := cli("ingest", tmp_path, fails=True).error) and "cut short" in error


def test_features_come_and_go_but_one_that_no_file_has_is_a_mistake(cli, tmp_path):
    make_workspace(tmp_path, on_days(FRAME, 1).drop(columns="size"))
    assert "No log file has the column 'size'" in cli("ingest", tmp_path, fails=True).error
    write_log(tmp_path, "2.parquet", on_days(FRAME, 2))
    write_log(tmp_path, "3.csv", on_days(FRAME, 3).drop(columns="region").assign(other=1))
    cli("run", tmp_path)
    filled = query(tmp_path, "select count(size), count(region) from events group by day order by day")
    assert filled == [(0, 300), (300, 300), (300, 0)]
    [(message,)] = query(
        tmp_path, "select message from health where check_name = 'feature_drift' and day(day) = 3"
    )
    assert "'region' (now always missing)" in message


def test_partitioned_folders_and_nested_fields(cli, tmp_path):
    nested = duckdb.from_df(FRAME).select(
        "ts, arm, click, p, region, {'wide': wide, 'screen': {'size': size}} as user"
    )
    nested.write_parquet(str(tmp_path / "parquet"), partition_by=["region"], write_partition_columns=False)
    (tmp_path / "parquet/_SUCCESS").touch()
    nested.query("nested", f"copy nested to '{tmp_path}/log.jsonl'")
    seen = []
    for logs in ("parquet", "log.jsonl"):
        cli("init", tmp_path / f"{logs}-shop", "--logs", tmp_path / logs)
        seen.append(json.loads(cli("check", tmp_path / f"{logs}-shop", "--format", "json").out))
    assert seen[0] == seen[1] and (seen[0]["rows"], seen[0]["reward"]) == (900, FRAME["click"].sum())
    features = {each["name"]: each["distinct"] for each in seen[0]["features"]}
    assert features == {"region": 4, "user.wide": 2, "user.screen.size": FRAME["size"].nunique()}


def test_check_stores_nothing_and_ignores_names_forms_and_order(cli, tmp_path):
    root = make_workspace(tmp_path / "shop", FRAME)
    FRAME.iloc[::-1, ::-1].to_csv(tmp_path / "other.tsv.gz", sep="\t", index=False)
    first = cli("check", root, "--format", "json").out
    assert cli("check", root, "--logs", tmp_path / "other.tsv.gz", "--format", "json").out == first
    assert json.loads(first)["days"] == ["2026-03-01", "2026-03-02", "2026-03-03"]
    assert json.loads(first)["arms"] == ["a0", "a1", "a2", "a3"]
    assert "900" in cli("check", root).out and stored_files(root) == {}


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.drop(columns="click"), "log.csv: column 'click' is missing"),
        (FRAME.assign(p=FRAME["p"].mask(FRAME.index == 898, 1.5)), "log.csv, line 900: column 'p' is '1.5'"),
        (FRAME.assign(arm=range(900)), "300 arms, more than the limit"),
    ],
)
def test_a_bad_file_changes_nothing(cli, root, frame, message):
    before = stored_files(root)
    write_log(root, "a-good-one.csv", FRAME.assign(ts=FRAME["ts"] + pd.Timedelta(days=3)))
    write_log(root, "log.csv", frame)
    assert message in cli("ingest", root, fails=True).error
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


@pytest.mark.parametrize("late", [[298], [100], [5, 290]])
def test_stragglers_in_an_overwritten_file_replace_nothing(cli, tmp_path, late):
    cli("ingest", make_workspace(tmp_path, FRAME[:300].drop(late)))
    write_log(tmp_path, "log.csv", pd.concat([FRAME.loc[late], FRAME[300:]]))
    cli("ingest", tmp_path)
    assert rows_by_day(tmp_path) == ALL


def test_a_small_correction_replaces_only_its_own_rows_of_a_deleted_file(cli, root):
    (root / "logs/log.csv").unlink()
    write_log(root, "fix.csv", FRAME.loc[[2, 297]].assign(click=7))
    cli("ingest", root)
    assert rows_by_day(root) == ALL and query(root, "select count(*) from events where reward = 7") == [(2,)]


def test_a_new_feature_neither_loses_nor_doubles_rows(cli, tmp_path):
    cli("ingest", make_workspace(tmp_path, FRAME[:300]))
    settings = tmp_path / "banditops.toml"
    settings.write_text(settings.read_text().replace("{ wide", '{ new = "number", wide'))
    write_log(tmp_path, "log.csv", FRAME[300:].assign(new=1))
    cli("ingest", tmp_path)
    assert rows_by_day(tmp_path) == ALL
    write_log(tmp_path, "again.csv", FRAME[:300].assign(new=2, p=0.25))
    cli("ingest", tmp_path)
    assert query(tmp_path, "select count(*), count(new) from events") == [(900, 900)]


def test_with_dates_alone_a_corrected_copy_is_told_from_another_servers_log(cli, tmp_path):
    one, other = (small_log(1, 1000, seed).assign(ts="2026-03-01", size=1) for seed in (0, 1))
    cli("ingest", make_workspace(tmp_path, one))
    write_log(tmp_path, "corrected.csv", one.assign(click=1))
    assert "overlap" in cli("ingest", tmp_path, fails=True).error
    (tmp_path / "logs/log.csv").unlink()
    write_log(tmp_path, "other.csv", other.assign(click=0))
    cli("ingest", tmp_path)
    assert query(tmp_path, "select count(*), sum(reward) from events") == [(2000, 1000)]


def test_a_correction_outlasts_an_append_and_a_retry_after_midnight_brings_its_click(cli, tmp_path):
    frame = FRAME.assign(request=FRAME.index, click=0)
    make_workspace(tmp_path, frame[:600], extra='id = "request"')
    write_log(tmp_path, "fix.csv", frame[:3].assign(click=1))
    cli("ingest", tmp_path)
    retry = frame[599:600].assign(ts=pd.Timestamp("2026-03-03 00:00:01"), click=1)
    write_log(tmp_path, "log.csv", pd.concat([frame, retry]))
    cli("ingest", tmp_path)
    assert query(tmp_path, "select count(*), sum(reward) from events group by day order by day") == [
        (300, 3),
        (300, 1),
        (300, 0),
    ]


def test_rows_without_their_id_cannot_overlap_unseen(cli, tmp_path):
    frame = FRAME.assign(request=FRAME.index.astype(str).where(FRAME.index % 5 > 0))
    make_workspace(tmp_path, frame[:200], extra='id = "request"')
    write_log(tmp_path, "more.csv", frame[100:])
    assert "20 rows are in more than one" in cli("ingest", tmp_path, fails=True).error


def test_empty_files_pass_and_an_ignored_one_is_withdrawn(cli, root):
    (root / "logs/quiet.jsonl").touch()
    write_log(root, "other.csv", on_days(small_log(seed=1), 2))
    cli("ingest", root)
    assert rows_by_day(root) == ALL | {2: 600}
    (root / "logs/other.csv").unlink()
    with (root / "banditops.toml").open("a") as settings:
        settings.write('ignore = ["other.*"]')
    cli("ingest", root)
    assert rows_by_day(root) == ALL
