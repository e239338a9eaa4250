"""Files as people save them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, datetime, timedelta, timezone

import duckdb
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from banditops.database import connect
from banditops.errors import BanditopsError
from banditops.logs.columns import Columns, FileOptions
from banditops.logs.files import open_log
from banditops.logs.formats.text import zstd
from banditops.logs.parsing import consume_events

CLEAN = """\
ts,arm,click,p,wide,size
2026-03-13 01:30:00,007,1,0.25,true,1.5
2026-03-13 23:00:00,NA,0,0.5,false,
2026-03-14 12:00:00,#1 動画,0,1,,-20
"""
EVENTS = [
    ("2026-03-13", "2026-03-13 01:30:00+00", "007", 1.0, 0.25, True, 1.5),
    ("2026-03-13", "2026-03-13 23:00:00+00", "NA", 0.0, 0.5, False, None),
    ("2026-03-14", "2026-03-14 12:00:00+00", "#1 動画", 0.0, 1.0, None, -20.0),
]
TIMES = ["2026-03-13 01:30:00", "2026-03-13 23:00:00", "2026-03-14 12:00:00"]


def read(path, encoding="utf-8", timezone="UTC", sheet=None, query=None, **settings):
    features = {"wide": "boolean", "size": "number"}
    columns = Columns(time="ts", arm="arm", reward="click", propensity="p", features=features, **settings)
    options = FileOptions(encoding=encoding, sheet=sheet, query=query)
    with connect(timezone) as connection, open_log(connection, path, columns.names, options) as table:
        consume_events(
            connection, table, columns, lambda _: connection.execute("create table events as from parsed")
        )
        query = "select day::varchar, time::varchar, arm, reward, propensity, wide, size from events"
        return connection.execute(query).fetchall()


@pytest.fixture
def save(tmp_path):
    def save(text, name="log.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def with_times(spell):
    text = CLEAN
    for time in TIMES:
        text = text.replace(time, spell(datetime.fromisoformat(time).replace(tzinfo=UTC)))
    return text


FORMS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title": 'Export of "ads", March\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n2026", "\n\n,,,,,\n2026") + "\n\n",
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "lines of spaces": CLEAN.replace("\n2026", "\n  \n2026"),
    "trailing separators": CLEAN.replace("\n", ",,\n").replace("size,,", "size"),
    "day first": with_times(lambda time: f"{time:%d/%m/%Y %H:%M}"),
    "month first": with_times(lambda time: f"{time.month}/{time.day}/{time:%Y %I:%M:%S %p}"),
    "spaces": CLEAN.replace(",", ", "),
    "header case": CLEAN.replace("ts,arm,click,p", " TS ,Arm,CLICK,P"),
    "reversed columns": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
    "quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
    "boolean clicks": CLEAN.replace("007,1", "007,TRUE").replace(",0,", ",FALSE,"),
    "percentages": CLEAN.replace("0.25", "25%").replace("0.5,", "50 %,"),
    "missing as NA": CLEAN.replace("false,", "false,NA").replace("1,,", "1,null,"),
    "offsets": with_times(lambda time: time.astimezone(timezone(timedelta(hours=9))).isoformat()),
    "epoch seconds": with_times(lambda time: f"{time.timestamp():.0f}"),
    "epoch milliseconds": with_times(lambda time: f"{time.timestamp() * 1000:.0f}"),
    "slashes": with_times(lambda time: f"{time:%Y/%m/%d %H:%M}"),
    "dotted dates": with_times(lambda time: f"{time:%d.%m.%Y %H:%M}"),
    "month names": with_times(lambda time: f"{time:%d %b %Y %I:%M %p}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events(save, form):
    assert read(save(FORMS[form])) == EVENTS


def test_gzip_parquet_and_names_that_look_like_patterns(save, tmp_path):
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    duckdb.read_csv(str(save(CLEAN))).write_parquet(str(tmp_path / "log.parquet"))
    assert read(tmp_path / "log.csv.gz") == read(tmp_path / "log.parquet") == EVENTS
    assert read(save(CLEAN, "it's [1]*.csv")) == EVENTS


@pytest.mark.parametrize("encoding", ["utf-16", "cp932"])
def test_another_encoding_needs_its_setting(save, encoding):
    path = save(CLEAN, encoding=encoding)
    with pytest.raises(BanditopsError, match="Set `encoding`"):
        read(path)
    assert read(path, encoding) == EVENTS


def test_ambiguous_dates_and_numbers_need_their_settings(save):
    path = save(with_times(lambda time: f"{time:%m/%d/%y %H:%M}"))
    with pytest.raises(BanditopsError, match=r"line 2.*`date_order`"):
        read(path)
    assert read(path, date_order="mdy") == EVENTS
    assert read(path, time_format="%m/%d/%y %H:%M") == EVENTS
    path = save(CLEAN.replace("1.5", '"1,500"').replace("0.25", "1").replace("0.5", "1"))
    with pytest.raises(BanditopsError, match=r"line 2.*`decimal`"):
        read(path)
    assert (read(path, decimal=",")[0][-1], read(path, decimal=".")[0][-1]) == (1.5, 1500)


def test_the_time_zone_decides_the_day(save):
    with_offsets = read(save(FORMS["offsets"]), timezone="America/Los_Angeles")
    assert [event[0] for event in with_offsets] == ["2026-03-12", "2026-03-13", "2026-03-14"]
    assert read(save(CLEAN), timezone="Asia/Tokyo")[0][:2] == ("2026-03-13", "2026-03-13 01:30:00+09")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.5", "0"), "line 3: column 'p' is '0'. Expected a propensity above 0"),
        (CLEAN.replace("0.5", "1.2"), "line 3: column 'p' is '1.2'"),
        (CLEAN.replace("0.5", "nan"), "line 3: column 'p' is 'nan'"),
        (CLEAN.replace("0.5", ""), "line 3: column 'p' is empty"),
        ("Title\n" + CLEAN.replace("\n", "\n\n").replace("007", '"0\n07"').replace("0.5", "-1"), "line 7"),
        (CLEAN.replace("NA,0", "NA,maybe"), "line 3: column 'click' is 'maybe'"),
        (CLEAN.replace("-20", "big"), "line 4: column 'size' is 'big'"),
        (CLEAN.replace("-20", "-20,extra"), "line 4: it has 7 cells and the header 6"),
        (CLEAN[:-9], "line 4: it has 3 cells"),
        (CLEAN.replace("NA", '"NA'), "after line 2: unexpected end of data"),
        (CLEAN + "x" * 3_000_000, "line 5, is longer than the limit"),
        (CLEAN.replace("click", "clack"), "column 'click' is missing. Did you mean 'clack'"),
        (CLEAN.replace("size", "click"), "2 columns are called 'click'"),
        ("", "is empty"),
    ],
)
def test_bad_files_are_refused_with_the_place_and_cause(save, text, message):
    with pytest.raises(BanditopsError, match=f"log.csv.*{message}"):
        read(save(text))


@pytest.mark.parametrize("name", ["log.parquet", "log.csv.gz", "log.xlsx"])
def test_a_file_that_is_not_what_its_name_says_is_refused(save, name):
    with pytest.raises(BanditopsError, match=name):
        read(save(CLEAN, name))


def test_a_gzip_file_that_was_cut_short_is_refused(tmp_path):
    rows = "".join(f"2026-03-13 01:30:00,a,1,0.25,true,{index}\n" for index in range(100_000))
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress((CLEAN + rows).encode())[:-5000])
    with pytest.raises(BanditopsError, match=r"log\.csv\.gz"):
        read(tmp_path / "log.csv.gz")


@given(
    st.lists(
        st.tuples(
            st.text("a0#,;\"'\\|é\n", max_size=6).map("x{}x".format), st.floats(1e-9, 1), st.floats(-1e9, 1e9)
        ),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_writes_comes_back(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(["ts", "arm", "click", "p", "wide", "size"])
    writer.writerows([TIMES[0], arm, 0, p, True, size] for arm, p, size in rows)
    path = tmp_path_factory.mktemp("csv") / "log.csv"
    path.write_bytes(text.getvalue().encode())
    assert [(event[2], event[4], event[6]) for event in read(path)] == rows


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)])
def test_compressed_text_is_read_whole_or_not_at_all(tmp_path, suffix, module):
    path, packed = tmp_path / f"log.tsv.{suffix}", module.compress(FORMS["tabs"].encode())
    path.write_bytes(packed)
    assert read(path) == EVENTS
    path.write_bytes(packed[:-6])
    with pytest.raises(BanditopsError, match="cannot be read"):
        read(path)


def test_a_zip_with_one_log(tmp_path):
    with zipfile.ZipFile(tmp_path / "log.zip", "w") as archive:
        archive.writestr("log.csv", CLEAN)
    assert read(tmp_path / "log.zip") == EVENTS


def test_daylight_saving_gives_a_day_25_hours(save):
    times = ["2026-11-01T04:00:00Z", "2026-11-02T04:30:00Z", "2026-11-02T05:00:00Z"]
    path = save(with_times(lambda _: times.pop(0)))
    assert [event[0] for event in read(path, timezone="America/New_York")] == ["2026-11-01"] * 2 + [
        "2026-11-02"
    ]


RECORDS = [
    dict(zip(("ts", "arm", "click", "p", "wide", "size"), (time, *event[2:]), strict=True))
    for time, event in zip(TIMES, EVENTS, strict=True)
]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
JSON_FORMS = {
    "clean": JSON_LINES,
    "bom and crlf": "\ufeff" + JSON_LINES.replace("\n", "\r\n"),
    "empty lines": "\n" + JSON_LINES.replace("\n", "\n \n"),
    "an array": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "other case": JSON_LINES.replace('"arm"', '"Arm"'),
    "all text": "\n".join(json.dumps({key: str(value) for key, value in each.items()}) for each in RECORDS),
    "nulls left out": "\n".join(
        json.dumps({key: value for key, value in reversed(each.items()) if value is not None})
        for each in RECORDS
    ),
}


@pytest.mark.parametrize("form", JSON_FORMS)
def test_every_form_of_json_gives_the_same_events(save, form):
    assert read(save(JSON_FORMS[form], "log.json")) == EVENTS


def test_a_json_field_that_starts_late_is_found(save):
    early = json.dumps({key: value for key, value in RECORDS[0].items() if key != "size"}) + "\n"
    assert read(save(early * 1500 + JSON_LINES, "log.jsonl"))[-3:] == EVENTS


@pytest.mark.parametrize(
    ("line", "message"), [('{"ts": ', "it is not valid JSON"), ("{}", "column 'ts' is empty")]
)
def test_a_bad_json_line_is_named(cli, save, tmp_path, line, message):
    path = save(JSON_LINES + "\n" + line + "\n" + JSON_LINES, "log.jsonl")
    cli("init", tmp_path / "shop", "--logs", path)
    assert f"log.jsonl, line 5: {message}" in cli("check", tmp_path / "shop", fails=True).error


def workbook(path, sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_with_a_title_typed_cells_and_other_sheets(tmp_path):
    rows = [[None, datetime.fromisoformat(each["ts"]), *list(each.values())[1:]] for each in RECORDS]
    log = [["Ads, March"], [], [None, *RECORDS[0]], rows[0], [], *rows[1:]]
    assert read(workbook(tmp_path / "log.xlsx", {"notes": [["arm", "by whom"]], "log": log})) == EVENTS
    path = workbook(tmp_path / "two.xlsx", {"March": log, "April": [*log, [None, "soon", "a", 0, 1]]})
    with pytest.raises(BanditopsError, match=r"'March', 'April'\. Set `sheet`"):
        read(path)
    assert read(path, sheet="March") == EVENTS
    with pytest.raises(BanditopsError, match="row 8: column 'ts' is 'soon'"):
        read(path, sheet="April")


def test_a_query_on_another_database(save, tmp_path):
    path = tmp_path / "ads.duckdb"
    with duckdb.connect(path) as other:
        other.read_csv(str(save(CLEAN))).to_table("shown")
    assert read(path) == EVENTS
    with duckdb.connect(path) as other:
        other.execute("create table notes as select 1")
    with pytest.raises(BanditopsError, match=r"'notes', 'shown'\. Set `query`"):
        read(path)
    assert read(path, query="from shown where click = 0;") == EVENTS[1:]
    with pytest.raises(BanditopsError, match="one select statement"):
        read(path, query="drop table shown")
