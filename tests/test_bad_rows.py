"""Every row is accounted for, and a day does without bad ones only where that is harmless."""

import numpy as np
import pandas as pd
import pytest

from helpers import make_workspace, query, small_log, stored_files, write_log

FRAME = small_log(days=1, requests=8000).astype(object)
UNCLICKED, CLICKED = FRAME.index[FRAME["click"] == 0], FRAME.index[FRAME["click"] == 1]


def spoiled(rows, **values):
    frame = FRAME.copy()
    frame.loc[rows, list(values)] = list(values.values())
    return frame


def test_a_few_are_listed_with_their_lines(cli, tmp_path):
    first, second = UNCLICKED[[5, 4000]]
    lines = spoiled([first, second], size="big").to_csv(index=False).splitlines()
    lines[6000:6000] = ["", "half a line", lines[0], ",,,,,,"]
    make_workspace(tmp_path)
    (tmp_path / "logs/log.csv").write_text("\n".join(["A title", *lines]))
    assert "line 6003: it has 1 cells" in cli("check", tmp_path).err
    cli("ingest", tmp_path)
    listed = query(tmp_path, "select file, line, reason from rejected_rows order by line")
    assert [row[:2] for row in listed] == [("logs/log.csv", line) for line in (first + 3, second + 3, 6003)]
    assert listed[0][2].startswith("column 'size' is 'big'")
    assert dict(query(tmp_path, "select outcome, rows from row_counts")) == {"stored": 7998, "bad": 3}
    assert query(tmp_path, "select status from health where check_name = 'rows'") == [("warn",)]

    # The list outlives the file, and goes with a correction.
    (tmp_path / "logs/log.csv").rename(tmp_path / "gone.csv")
    cli("ingest", tmp_path, "--day", "2026-03-01")
    assert query(tmp_path, "select count(*) from rejected_rows") == [(3,)]
    write_log(tmp_path, "log.csv", FRAME)
    cli("ingest", tmp_path)
    assert query(tmp_path, "select count(*) from rejected_rows") == [(0,)]


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (spoiled(UNCLICKED[:9], size="big"), "9 of its 8,000 rows are bad, more than `bad_share`"),
        (spoiled(UNCLICKED[:1], p=0), "1 propensities are 0"),
        (spoiled(UNCLICKED[:3], arm="rare", size="big"), "3 bad rows are of arm 'rare', beside 0"),
        (spoiled(UNCLICKED[:1], p=0.001, size="big"), "1 bad rows are of arm"),
        (
            spoiled(CLICKED[100:], click=0).assign(
                click=lambda f: f["click"].mask(f.index.isin(CLICKED[:4]), "?")
            ),
            "4 bad rows may have a reward, beside 96",
        ),
        (
            spoiled(CLICKED[4:], click=0).replace({"click": {1: "clicked"}}),
            "4 bad rows may have a reward, beside 0",
        ),
    ],
    ids=["too many", "rounded propensity", "a rare arm", "a heavy row", "clicks", "every click"],
)
def test_a_day_that_they_could_bias_fails_and_the_earlier_state_stays(cli, tmp_path, frame, cause):
    cli("ingest", make_workspace(tmp_path, FRAME))
    before = stored_files(tmp_path)
    write_log(tmp_path, "log.csv", frame)
    error = cli("ingest", tmp_path, fails=True).error
    assert "log.csv, line " in error and f"2026-03-01 is not stored: {cause}" in error
    assert stored_files(tmp_path) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"ts": "soon"}, "The first 20,000 rows"), ({"arm": np.arange(120_000)}, "20,000 arms")],
)
def test_a_large_file_is_refused_by_its_start(cli, tmp_path, change, cause):
    make_workspace(
        tmp_path,
        pd.concat([FRAME] * 15).assign(ts="2026-03-01 00:00:00.000000").assign(**change).assign(pad="x" * 20),
    )
    assert cause in cli("check", tmp_path, fails=True).error


def test_broken_lines_go_with_the_days_that_they_stand_in(cli, tmp_path):
    lines = small_log(days=3, requests=1500).to_csv(index=False).splitlines()
    for at in (4000, 2000, 700):
        lines.insert(at, "broken")
    make_workspace(tmp_path)
    (tmp_path / "logs/log.csv").write_text("\n".join(lines))
    cli("ingest", tmp_path)
    assert query(tmp_path, "select day(day) from rejected_rows order by line") == [(1,), (2,), (3,)]
