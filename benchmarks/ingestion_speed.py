"""Times ingestion beside DuckDB's bare load of the same files, and DSJSON beside Vowpal Wabbit's driver.

Run: python benchmarks/ingestion_speed.py [--rows N] [--days N]

Each measurement has a process of its own. Ours is the whole `ingest-logs` flow without Prefect.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import duckdb

from banditops.spread import here
from banditops.workspace.days import commit_days
from banditops.workspace.reading import read_source
from banditops.workspace.sources import adopt_sources, files_to_read
from banditops.workspace.writing import writing

from timing import alone, peak_gigabytes

EVENTS = """
create view log as select
    timestamp '2026-03-01' + to_microseconds((i * {days} * 86400e6 / {rows})::bigint) as ts,
    md5(i::varchar)[:20] as request, 'ad ' || hash(i, 1) % 10 as arm, (hash(i, 2) % 100 < 3)::int as click,
    round(0.01 + hash(i, 3) % 9000 / 1e4, 4) as p, ['ios', 'android', 'web'][(hash(i, 4) % 3)::int + 1] as os,
    hash(i, 5) % 4 = 0 as wide, 18 + hash(i, 6) % 50 as age, hash(i, 7) % 1000 / 1e3 as seen
from range({rows}) as numbers (i)
"""
COLUMNS = """time = "ts"\narm = "arm"\npropensity = "p"\nsettle_seconds = 0
features = { os = "category", wide = "boolean", age = "number", seen = "number" }\n"""
CASES = {
    "CSV": (["log.csv"], COLUMNS + 'reward = "click"'),
    "CSV with a few bad rows": (["dirty.csv"], COLUMNS + 'reward = "click"'),
    "CSV with 1% repeats, and a click log": (
        ["requests.csv", "clicks.csv"],
        COLUMNS
        + 'id = "request"\n[clicks]\npath = "../clicks.csv"\ntime = "ts"\nid = "request"\nsettle_seconds = 0',
    ),
    "DSJSON, a tenth of the rows": (
        ["log.json"],
        COLUMNS.replace('"ts"', '"time"').replace('"p"', '"propensity"')
        + 'reward = "reward"\nid = "request_id"\neligible = "eligible_arms"',
    ),
}


def write_files(folder: Path, rows: int, days: int) -> None:
    os.chdir(folder)
    duckdb.execute("set enable_progress_bar = false")
    duckdb.execute(EVENTS.format(rows=rows, days=days))
    duckdb.table("log").write_csv("log.csv")
    duckdb.sql(
        "select * replace (if(hash(request) % 100000 = 0, '?', age::varchar) as age) from log"
    ).write_csv("dirty.csv")
    duckdb.sql(
        "select * exclude (click) from (from log union all from log where hash(request) % 100 = 0)"
    ).write_csv("requests.csv")
    duckdb.sql("select ts + interval 20 second as ts, request from log where click = 1").write_csv(
        "clicks.csv"
    )
    actions = [{"_tag": f"ad {at}", "i": {"constant": 1, "id": f"ad {at}"}} for at in range(10)]
    cursor = duckdb.execute("from log limit ?", [rows // 10])
    with Path("log.json").open("w") as file:
        for ts, request, arm, click, p, *features in iter(cursor.fetchone, None):
            at = int(arm[-1])
            event = {
                "_label_cost": -click,
                "_label_probability": p,
                "_label_Action": at + 1,
                "_labelIndex": at,
            }
            event |= {"Timestamp": f"{ts.isoformat()}Z", "EventId": request}
            event["a"] = [(at + step) % 10 + 1 for step in range(10)]
            event["c"] = dict(zip(("os", "wide", "age", "seen"), features, strict=True)) | {"_multi": actions}
            print(json.dumps(event | {"p": [p] + [round((1 - p) / 9, 5)] * 9}, separators=",:"), file=file)


def ours(folder: Path, case: str) -> tuple[float, float]:
    files, settings = CASES[case]
    root = Path(tempfile.mkdtemp(dir=folder))
    (root / "banditops.toml").write_text(f'name = "shop"\n[logs]\npath = "../{files[0]}"\n{settings}')
    start = time.perf_counter()
    with writing(root) as warehouse:
        for feed in warehouse.settings.feeds:
            found = files_to_read(warehouse, feed).items()
            adopt_sources(
                warehouse, feed, {name: read_source(warehouse, feed, name, path) for name, path in found}
            )
        commit_days(warehouse, [], here)
    return time.perf_counter() - start, peak_gigabytes()


def theirs(folder: Path, case: str) -> float:
    from vowpalwabbit import Workspace

    duckdb.execute("set enable_progress_bar = false")

    start = time.perf_counter()
    for at, name in enumerate(CASES[case][0]):
        if name.endswith(".json"):
            # With no learner, so that it only reads.
            Workspace(f"--cb_adf --dsjson --quiet --noop -t -d {folder / name}").finish()
        else:
            clean = folder / name.replace("dirty", "log")  # its sniffer fails on the dirty one
            duckdb.execute(f"create table loaded_{at} as from read_csv(?)", [str(clean)])
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--days", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        alone(write_files, folder, options.rows, options.days)
        print("| Log | banditops, s | GB | Bare load or VW, s | Ratio |\n|---|---|---|---|---|")
        for case in CASES:
            (seconds, gigabytes), floor = alone(ours, folder, case), alone(theirs, folder, case)
            print(
                f"| {case} | {seconds:.1f} | {gigabytes:.2f} | {floor:.1f} | {seconds / floor:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
