"""Whether a day costs more after a year, and what a backfill and an idle run cost.

Run: python benchmarks/year.py [--requests 5000]

The days between are backfilled. Then days 28 to 32 and 363 to 367 are each run as they arrive, in turns, in a
process that has Prefect and the libraries loaded: their start would be the same on both, and hide any growth.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from banditops.report.page import render_page
from banditops.workspace.reports import open_reports

from worlds import LOG_SETTINGS, World, draw_world

TIMED_DAYS = 5


def command(*arguments: object) -> tuple[float, str]:
    start = time.perf_counter()
    line = [sys.executable, "-m", "banditops", *map(str, arguments)]
    done = subprocess.run(line, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done.stderr


def megabytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*")) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--requests", type=int, default=5000)
    requests = parser.parse_args().requests
    frame = draw_world(World(days=367, requests=requests), 0).frame
    frame["ts"] -= pd.Timedelta(days=800)

    def deliver(root: Path, first: int, last: int) -> None:
        for day in range(first, last + 1):
            frame[(day - 1) * requests : day * requests].to_csv(root / f"logs/{day:03}.csv", index=False)

    with tempfile.TemporaryDirectory() as name:
        young, old = Path(name, "young"), Path(name, "old")
        (young / "logs").mkdir(parents=True)
        (young / "banditops.toml").write_text(LOG_SETTINGS)
        shutil.copytree(young, old)
        deliver(old, 1, 90)
        backfill, output = command("run", old)
        deliver(old, 91, 362)
        deliver(young, 1, 27)
        os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
        from banditops.deployments.connection import prefect_api
        from banditops.flows.daily_cycle import daily_cycle

        seconds: dict[Path, list[float]] = {young: [], old: []}
        with prefect_api(Path(name), meanwhile=lambda: None):
            for root in seconds:
                daily_cycle(str(root))
            for offset in range(TIMED_DAYS):
                for root, day in ((young, 28 + offset), (old, 363 + offset)):
                    deliver(root, day, day)
                    start = time.perf_counter()
                    daily_cycle(str(root))
                    seconds[root].append(time.perf_counter() - start)

        def page(root: Path) -> float:
            start = time.perf_counter()
            with open_reports(root) as connection:
                render_page(connection, "year")
            return time.perf_counter() - start

        measures = {
            "A day's cycle, median of 5, s": lambda root: statistics.median(seconds[root]),
            "Of that, the page, s": page,
            "`banditops run` with nothing pending, s": lambda root: command("run", root)[0],
            "`banditops status`, s": lambda root: command("status", root)[0],
            "`banditops sql`, s": lambda root: command("sql", root, "from latest_policy_verdict")[0],
            "The warehouse, MB": lambda root: megabytes(root / "warehouse"),
        }
        print("| | Day 30 | Day 365 | Ratio |\n|---|---|---|---|")
        for what, measure in measures.items():
            early, late = measure(young), measure(old)
            print(f"| {what} | {early:.2f} | {late:.2f} | {late / early:.2f} |")
        print(
            f"\nA backfill of 90 days takes {backfill:.0f} s. "
            f"Prefect's starts in it: {output.count('Starting Prefect')}."
        )


if __name__ == "__main__":
    main()
