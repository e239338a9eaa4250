from pathlib import Path

import duckdb

from banditops.workspace.reports import open_reports

from worlds import World, draw_world

REPOSITORY = Path(__file__).parent.parent
SETTINGS = """
name = "shop"
timezone = "{timezone}"

[logs]
path = "logs/*"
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
    return {path: path.read_bytes() for path in files if path.name not in ("lock", "banditops.toml")}


def logged_ipw(result):
    return result.values.query("estimator == 'ipw' and propensity == 'logged'").set_index("policy")[
        "estimate"
    ]
