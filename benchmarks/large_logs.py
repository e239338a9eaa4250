"""Large days as CSV files, drawn by DuckDB. The first feature decides which arm is best."""

from pathlib import Path

import duckdb

LEVELS = (2, 3, 4, 5, 8)
NUMBERS = 10
ARMS = {"categorical": 10, "wide": 80}
SECOND = {"categorical": "c1 = 'v1'", "wide": "x1 < 0.37"}  # what the second candidate asks
SETTINGS = """
name = "large"
{extra}
[logs]
path = "{path}"
settle_seconds = 0
time = "ts"
arm = "arm"
reward = "click"
propensity = "p"
features = {{ {features} }}

[candidates]
by_first = "case when c0 = 'v0' then 'a0' else 'a9' end"
by_second = "case when {second} then 'a3' else 'a6' end"
"""
# The logger gives the lower half of the arms a share that depends on the context, and for "wide" on a number.
DAY = """
with contexts as (
    select i, {features}, 0.2 + 0.3 * (c0 = 'v0')::int + 0.3 * {smooth} as lower_share
    from range({first}, {last}) as numbers (i)
), shown as (
    select *, chance(i, 'half') < lower_share as is_lower,
        (hash(i::varchar, 'arm') % {half})::int + if(is_lower, 0, {half}) as at_arm
    from contexts
)
select
    timestamp '2026-03-01' + to_microseconds((i * 86399e6 / {rows})::bigint) as ts, 'a' || at_arm as arm,
    (chance(i, 'click') < 0.03 * (1 + if(c0 = 'v0', -0.6, 0.6) * (at_arm / ({half} * 2 - 1) - 0.5))
        * (0.75 + 0.5 * {smooth}))::int as click,
    round(if(is_lower, lower_share, 1 - lower_share) / {half}, 8) as p,
    * exclude (i, lower_share, is_lower, at_arm)
from shown
"""


def features(kind: str) -> dict[str, str]:
    """Five categories, or for "wide" twenty and ten numbers."""
    categories = {f"c{at}": "category" for at in range(20 if kind == "wide" else len(LEVELS))}
    return categories | {f"x{at}": "number" for at in range(NUMBERS * (kind == "wide"))}


def write_day(folder: Path, kind: str, rows: int, files: int) -> None:
    drawn = ", ".join(
        f"round(chance(i, '{name}'), 4) as {name}"
        if its_kind == "number"
        else f"'v' || floor(chance(i, '{name}') * {LEVELS[at % len(LEVELS)]})::int as {name}"
        for at, (name, its_kind) in enumerate(features(kind).items())
    )
    smooth = "x0" if kind == "wide" else "(c1 = 'v0')::int"
    folder.mkdir(parents=True)
    with duckdb.connect() as connection:
        connection.execute("set enable_progress_bar = false")
        connection.execute("create macro chance(i, salt) as hash(hash(i) // 2 + hash(salt) // 2) / 2 ** 64")
        for file in range(files):
            span = {"first": rows * file // files, "last": rows * (file + 1) // files, "rows": rows}
            day = DAY.format(features=drawn, smooth=smooth, half=ARMS[kind] // 2, **span)
            connection.sql(day).write_csv(str(folder / f"{file:03}.csv"))


def write_settings(root: Path, logs: Path, kind: str, extra: str = "") -> Path:
    named = ", ".join(f'{name} = "{its_kind}"' for name, its_kind in features(kind).items())
    root.mkdir()
    (root / "banditops.toml").write_text(
        SETTINGS.format(path=logs, features=named, second=SECOND[kind], extra=extra)
    )
    return root
