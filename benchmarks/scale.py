"""One large day through `banditops run`, beside DuckDB's bare load of the same CSV files.

Run: python benchmarks/scale.py [--rows 100000000] [--cluster]

It needs 7 GB of disk, and 12 GB of memory for the bare load. With --cluster the runs use a Dask scheduler and
two workers on loopback, and the table says how much of the work only the committing process can do.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb

from banditops.report.page import render_page
from banditops.workspace.reports import open_reports

from large_logs import SECOND, write_day, write_settings
from processes import dask_cluster, watch_run
from timing import alone

ROWS_A_FILE = 4_200_000
BY_HAND = "select avg((arm = if({second}, 'a3', 'a6'))::int * click / p) from events"
REPORTED = """
select estimate from policy_value where policy = 'by_second' and estimator = 'ipw' and propensity = 'logged'
"""


def bare_load(logs: Path, kind: str) -> tuple[float, float]:
    """And one candidate's IPW, straight from the rows."""
    duckdb.execute("set enable_progress_bar = false")
    start = time.perf_counter()
    duckdb.execute("create table events as from read_csv(?)", [f"{logs}/*.csv"])
    return time.perf_counter() - start, duckdb.execute(BY_HAND.format(second=SECOND[kind])).fetchall()[0][0]


def build_page(root: Path) -> str:
    start = time.perf_counter()
    with open_reports(root) as connection:
        page = render_page(connection, root.name)
    seconds = time.perf_counter() - start
    return f"{seconds:.1f} s with matplotlib's import, and has {len(page.encode()) / 1e6:.2f} MB"


def days(folder: Path, sizes: list[tuple[str, int]], extra: str = "") -> Iterator[tuple[str, int, Path]]:
    for kind, rows in sizes:
        day = folder / f"{kind}-{rows}"
        alone(write_day, day / "logs", kind, rows, max(2, round(rows / ROWS_A_FILE)))
        write_settings(day / "workspace", day / "logs", kind, extra)
        yield kind, rows, day
        shutil.rmtree(day)


def on_one_machine(folder: Path, rows: int) -> None:
    print("| Features | Rows | Bare load, s | `run`, s | Starting, s | GB | Times the load | IPW's error |")
    print("|---" * 8 + "|")
    for kind, size, day in days(folder, [("categorical", rows), ("wide", rows // 40), ("wide", rows // 10)]):
        (floor, by_hand), used = alone(bare_load, day / "logs", kind), watch_run(day / "workspace")
        with open_reports(day / "workspace") as connection:
            error = abs(connection.execute(REPORTED).fetchall()[0][0] / by_hand - 1)
        print(
            f"| {kind} | {size:,} | {floor:.1f} | {used.seconds:.0f} | {used.starting:.0f} "
            f"| {used.gigabytes:.2f} | {used.seconds / floor:.1f} | {error:.0e} |",
            flush=True,
        )
        page = alone(build_page, day / "workspace")
    print(f"\nThe last one's page, with 80 arms, takes {page}.")


def on_a_cluster(folder: Path, rows: int) -> None:
    print(
        "| Features | Rows | Committing process, CPU s | Workers, CPU s | Serial share |\n" + "|---" * 5 + "|"
    )
    sizes, measured = [("categorical", rows // 10), ("categorical", rows), ("wide", rows // 40)], []
    with dask_cluster(folder) as (address, workers):

        def worked() -> float:
            return sum(sum(worker.cpu_times()[:2]) for worker in workers)

        for kind, size, day in days(folder, sizes, f"[compute]\ndask = '{address}'"):
            before = worked()
            serial, spread = watch_run(day / "workspace").processor, worked() - before
            measured.append((serial, spread))
            print(
                f"| {kind} | {size:,} | {serial:.0f} | {spread:.0f} | {serial / (serial + spread):.0%} |",
                flush=True,
            )
    steps = (10**9 - rows) / (rows - rows // 10)
    serial, spread = (large + (large - small) * steps for small, large in zip(*measured[:2], strict=True))
    minutes = ", ".join(f"{(serial + spread / cores) / 60:.1f} on {cores}" for cores in (8, 32, 128))
    print(
        f"\nOn the line through the first two rows, a billion rows take {serial:.0f} serial and "
        f"{spread:,.0f} spread CPU seconds. In minutes, by the workers' cores: {minutes}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--cluster", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (on_a_cluster if options.cluster else on_one_machine)(Path(folder), options.rows)


if __name__ == "__main__":
    main()
