import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from banditops.workspace.reports import open_reports

from worlds import World, draw_arms, draw_world

REPOSITORY = Path(__file__).parent.parent
ARMS = np.array(["a", "b", "c"])
SETTINGS = """
name = "shop"
timezone = "{timezone}"

[logs]
path = "logs/*"
settle_seconds = 0
time = "ts"
arm = "arm"
reward = "click"
propensity = "p"
features = {{ wide = "boolean", region = "category", size = "number" }}
"""


def small_log(days=3, requests=300, seed=0):
    return draw_world(World(ctr=0.1, days=days, requests=requests), seed).frame


def on_days(frame, *days):
    return frame[frame["ts"].dt.day.isin(days)]


def make_workspace(root, frame=None, *, timezone="UTC", extra=""):
    (root / "logs").mkdir(parents=True)
    (root / "banditops.toml").write_text(SETTINGS.format(timezone=timezone) + extra)
    if frame is not None:
        write_log(root, "log.csv", frame)
    return root


def write_log(root, name, frame):
    path = root / "logs" / name
    if name.endswith(".parquet"):
        duckdb.from_df(frame).write_parquet(str(path))
    else:
        frame.to_csv(path, index=False)
    return path


def query(root, sql):
    with open_reports(root) as connection:
        return connection.execute(sql).fetchall()


def rows_by_day(root):
    return dict(query(root, "select day(day), count(*) from events group by all"))


def stored_files(root):
    """All that a failed command must leave as it was."""
    files = (
        path for path in root.rglob("*") if path.is_file() and "logs" not in path.relative_to(root).parts
    )
    return {
        path: path.read_bytes()
        for path in files
        if path.name not in ("lock", "journal.json", "banditops.toml")
    }


def logged_ipw(result):
    return result.values.query("estimator == 'ipw' and propensity == 'logged'").set_index("policy")[
        "estimate"
    ]


def restricted_log(seed, rows=20_000):
    """Only members can get `c`. They click far more, and no feature tells who they are."""
    random = np.random.default_rng(seed)
    member, wide = random.random(rows) < 0.4, random.random(rows) < 0.5
    eligible = np.column_stack([wide | (random.random(rows) < 0.5), np.ones(rows, bool), member])
    chances = eligible * np.where(wide[:, None], [3, 1, 1], [1, 1, 2])
    chances = chances / chances.sum(axis=1, keepdims=True)
    rates = np.outer(np.where(member, 0.3, 0.05), [1, 1.2, 0.8])
    arm, each = draw_arms(random, chances), np.arange(rows)
    frame = pd.DataFrame(
        {
            "ts": pd.Timestamp("2026-03-01") + pd.to_timedelta(each, "s"),
            "wide": wide,
            "offered": [list(ARMS[row]) for row in eligible],
            "arm": ARMS[arm],
            "p": chances[each, arm],
            "click": random.random(rows) < rates[each, arm],
        }
    )
    return frame, eligible, rates


def change_settings(root, extra):
    with (root / "banditops.toml").open("a") as settings:
        settings.write(extra + "\n")


def results(
    root, tables=("arm_ctr", "policy_value", "policy_verdict", "heterogeneity", "model_versions", "health")
):
    return {table: query(root, f"from {table} order by all") for table in tables}


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return result


@contextmanager
def started(*arguments, output, **environment):
    """A Python module as a process, which is ended afterwards with its own children."""
    command = [sys.executable, "-m", *map(str, arguments)]
    options = {"env": os.environ | environment, "stdin": subprocess.DEVNULL, "start_new_session": True}
    with output.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
