"""Kills runs, fills the disk under them and starts two at once, each at a random point.

Run: python benchmarks/soak.py [--faults 200]

After each fault the next run must end with an undisturbed run's reports, and all along a reader must see the
old reports or the new. SMALL_DISK may name a small file system to fill, such as a tmpfs of 64 MB.
Without it, a limit on the size of files stands in for a full disk.
"""

import argparse
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import duckdb

import banditops as bo
from banditops.workspace.manifest import read_manifest
from banditops.workspace.report_database import RESULT_TABLES
from banditops.workspace.status import read_status
from banditops.workspace.warehouse import Warehouse

from worlds import LOG_SETTINGS, World, draw_world

KINDS = ("kill at a time", "kill at a file change", "full disk", "two runs, one killed", "two runs")
CHANGES = ("first run", "new day", "corrected day", "changed setting")
FILE_CHANGES = ("os.rename", "os.remove", "os.symlink", "os.mkdir", "os.rmdir", "shutil.copyfile")
TABLES = ["events", "health", "row_counts", *(table for tables in RESULT_TABLES.values() for table in tables)]
SETTINGS = LOG_SETTINGS.replace(', size = "number"', "") + "[analysis]\nsuggest = false\n"

# Each run is a process of its own, forked from one that has done the imports.
PROCESSES = get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["banditops.deployments.catalog", "banditops.report.trends", "econml.grf", "soak"]
)


def run(
    root: Path, fault: str = "", at_change: int = 0, slack: int = 0, small_disk: Path | None = None
) -> None:
    """In a child. Leaves how many times it changed a file, so that a fault can be put at any of those."""
    from banditops.flows.daily_cycle import daily_cycle

    changes = 0

    def count(event: str, arguments: tuple[object, ...]) -> None:
        nonlocal changes
        if event in FILE_CHANGES and str(root) in str(arguments) and (changes := changes + 1) == at_change:
            if fault == "kill at a file change":
                os.kill(os.getpid(), signal.SIGKILL)
            elif small_disk:
                with (small_disk / "ballast").open("wb") as ballast:
                    os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(small_disk).free - slack)
            else:
                resource.setrlimit(resource.RLIMIT_FSIZE, (slack, resource.RLIM_INFINITY))

    sys.addaudithook(count)
    try:
        daily_cycle(str(root))
    except Exception:
        if not fault:
            raise
        os._exit(1)
    if not fault:
        root.with_name("changes").write_text(str(changes))
    os._exit(0)  # without the seconds that Prefect takes to send its last logs


def seen(root: Path) -> dict[str, object]:
    """What an analyst, a manager and a server would get."""
    reports = page = model = None
    if (root / "reports.duckdb").is_symlink():
        with duckdb.connect(root / "reports.duckdb", read_only=True) as connection:
            digests = (f"select '{table}', sum(hash(each)) from {table} as each" for table in TABLES)
            reports = connection.execute(" union all ".join(digests) + " order by 1").fetchall()
    with suppress(FileNotFoundError):
        page = (root / "report.html").read_text()
    if (root / "models/live.npz").is_symlink():
        model = bo.Bandit.load(root / "models/live.npz").version
    return {"reports": reports, "page": page, "model": model}


def finished(root: Path) -> float:
    start, process = time.perf_counter(), PROCESSES.Process(target=run, args=(root,))
    process.start()
    process.join()
    assert process.exitcode == 0
    return time.perf_counter() - start


class Scene:
    """A workspace with something pending, and what an undisturbed run makes of it."""

    def __init__(self, folder: Path, change: str, done: "Scene | None" = None) -> None:
        self.start, self.end = folder / change / "start", folder / change / "end"
        frame = draw_world(World(ctr=0.1, days=3, requests=1000), 0).frame
        if done:
            shutil.copytree(done.end, self.start, symlinks=True)
        else:
            (self.start / "logs").mkdir(parents=True)
            (self.start / "banditops.toml").write_text(SETTINGS)
        if change == "changed setting":
            (self.start / "banditops.toml").write_text(SETTINGS + "[bandit]\nexploration = 0.2\n")
        else:
            name, rows = {"first run": ("old", frame[:2000]), "new day": ("new", frame[2000:])}.get(
                change, ("old", frame[100:2000])
            )
            rows.to_csv(self.start / f"logs/{name}.csv", index=False)
        shutil.copytree(self.start, self.end, symlinks=True)
        self.seconds = finished(self.end)
        self.changes = int(self.end.with_name("changes").read_text())
        self.old, self.new = seen(self.start), seen(self.end)
        assert self.old["reports"] != self.new["reports"]


def trial(
    scene: Scene, kind: str, seed: int, folder: Path, small_disk: Path | None = None, within: float = 1.0
) -> tuple[bool, int]:
    """Whether the fault cut a run short, and how many looks the reader had.

    It comes `within` this share of the run.
    """
    dice, root = random.Random(seed), (small_disk or folder) / "trial"
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(scene.start, root, symlinks=True)
    at_change = (
        dice.randint(1, int(within * scene.changes)) if kind in ("kill at a file change", "full disk") else 0
    )
    fault = (root, kind, at_change, int(2 ** dice.uniform(8, 20)), small_disk)
    runs = [PROCESSES.Process(target=run, args=fault) for _ in range(2 if kind.startswith("two") else 1)]
    for process in runs:
        process.start()
    killer = threading.Timer(dice.uniform(0, within * scene.seconds), runs[0].kill)
    if kind in ("kill at a time", "two runs, one killed"):
        killer.start()
    looks = []
    while any(process.is_alive() for process in runs):
        looks.append(seen(root))
        time.sleep(dice.uniform(0, 0.6))
    killer.cancel()
    if small_disk:
        (small_disk / "ballast").unlink(missing_ok=True)
    for look in (*looks, seen(root)):
        for what, value in look.items():
            assert value in (scene.old[what], scene.new[what]), f"a reader saw other {what}"
    codes = [process.exitcode for process in runs]
    assert kind != "two runs" or codes == [0, 0]
    finished(root)
    assert seen(root) == scene.new and read_status(Warehouse(root)).state == "done"
    manifest = read_manifest(root)
    stored = {str(path.relative_to(root)) for path in root.glob("warehouse/**/*.parquet")}
    assert stored <= manifest.files() | set(manifest.readable_until), "files were left behind"
    return any(codes), len(looks) + 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--small-disk", type=Path, default=os.environ.get("SMALL_DISK"))
    options = parser.parse_args()
    os.environ.update(PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL", OMP_NUM_THREADS="1")
    from banditops.deployments.connection import prefect_api

    tally: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as name, prefect_api(Path(name), meanwhile=lambda: None) as api:
        os.environ["PREFECT_API_URL"] = api.url
        first = Scene(Path(name), CHANGES[0])
        scenes = [first, *(Scene(Path(name), change, first) for change in CHANGES[1:])]
        for seed in range(options.first_seed, options.first_seed + options.faults):
            kind, scene = KINDS[seed % len(KINDS)], seed % len(scenes)
            tally[kind, "Faults"] += 1
            try:
                cut_short, looks = trial(scenes[scene], kind, seed, Path(name), options.small_disk)
            except (AssertionError, duckdb.Error, bo.BanditopsError) as error:
                print(f"Seed {seed}, {kind}, {CHANGES[scene]}: {error!r}", file=sys.stderr)
            else:
                tally.update({(kind, "Runs cut short"): cut_short, (kind, "Reader's looks"): looks})
                tally[kind, "Ended right"] += 1
    columns = ("Faults", "Runs cut short", "Reader's looks", "Ended right")
    print("| Fault |", " | ".join(columns), "|\n" + "|---" * 5 + "|")
    for kind in KINDS:
        print(f"| {kind} |", " | ".join(str(tally[kind, column]) for column in columns), "|")
    sys.exit(any(tally[kind, "Faults"] != tally[kind, "Ended right"] for kind in KINDS))


if __name__ == "__main__":
    main()
