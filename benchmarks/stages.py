"""Times each stage on one CSV file that holds a week, with the peak memory of its process.

Run: python benchmarks/stages.py [--rows 100000 10000000] [--noise-features N] [--only TEXT]

Every stage gets a process of its own. Imports and Prefect's start are timed only in the rows for commands.
"""

import argparse
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

DAYS = 7
ROLES = {"time": "time", "arm": "arm", "reward": "reward", "propensity": "propensity"}
RULES = {
    "by_format": "case when interstitial then 'video' else 'native' end",
    "by_age": "case when user_age < 30 then 'carousel' else 'banner' end",
    "by_os": "case when os = 'ios' then 'video' else 'native' end",
    "only_video": "'video'",
}

Timed = Callable[[], object]


def write_log(folder: Path, rows: int, noise_features: int) -> None:
    import duckdb
    import numpy as np

    import banditops as bo
    from banditops.simulation import FEATURE_TRUTH, INTERSTITIAL_GAIN, simulate_day

    bandit = bo.Bandit(INTERSTITIAL_GAIN, FEATURE_TRUTH)
    for offset in range(DAYS):
        frame = simulate_day(bandit, date(2026, 3, 1) + timedelta(offset), rows // DAYS + 1, seed=11)
        bandit.update(bo.Logs(frame, features=bandit.features, **ROLES))
        random = np.random.default_rng(offset)
        noise = {f"x{index}": random.normal(size=len(frame)).round(3) for index in range(noise_features)}
        duckdb.from_df(frame.assign(**noise)).write_parquet(str(folder / f"{offset}.parquet"))
    duckdb.read_parquet(str(folder / "*.parquet")).limit(rows).write_csv(str(folder / "log.csv"))


def bare_load(folder: Path) -> Timed:
    import duckdb

    return lambda: duckdb.execute("create table events as from read_csv(?)", [str(folder / "log.csv")])


def flow(name: str) -> Callable[[Path], Timed]:
    def prepare(folder: Path) -> Timed:
        import econml.grf
        import econml.policy  # noqa: F401

        from banditops.deployments.catalog import FLOWS

        return lambda: FLOWS[name](str(folder / "flows"))

    return prepare


def read_frame(folder: Path):
    import duckdb

    frame = duckdb.read_csv(str(folder / "log.csv")).select("* exclude (request_id)").df()
    return frame, [name for name in frame.columns if name not in ROLES]


def python_call(call: Callable[..., object]) -> Callable[[Path], Timed]:
    def prepare(folder: Path) -> Timed:
        import econml.grf
        import econml.policy  # noqa: F401

        import banditops as bo
        import banditops.deployments.catalog

        frame, features = read_frame(folder)
        return lambda: call(bo, bo.Logs(frame, features=features, **ROLES))

    return prepare


def banditops(*arguments: object, env: dict[str, str] | None = None) -> None:
    subprocess.run(
        [sys.executable, "-m", "banditops", *map(str, arguments)], check=True, capture_output=True, env=env
    )


def without_server() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}


def deployment_run(folder: Path) -> Timed:
    command = [sys.executable, "-m", "prefect", "deployment", "run", "daily-cycle/served", "--watch"]
    command += ["--watch-interval", "1", "-p", f"workspace={folder / 'deployed'}"]
    return lambda: subprocess.run(command, check=True, capture_output=True)


def prefect_alone(folder: Path) -> Timed:
    """A flow that does nothing, on the temporary server that Prefect starts itself, with a new database."""
    settings = {"PREFECT_HOME": str(folder / "prefect"), "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
    settings |= {
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
    }
    command = [sys.executable, "-c", "import prefect; prefect.Flow(lambda: None, name='nothing')()"]
    return lambda: subprocess.run(command, env=without_server() | settings, check=True, capture_output=True)


STAGES: dict[str, Callable[[Path], Timed]] = {
    "floor: DuckDB's bare load": bare_load,
    "floor: Prefect's own start": prefect_alone,
    "flow: ingest-logs": flow("ingest-logs"),
    "flow: update-bandit, with counting": flow("update-bandit"),
    "flow: causal-analysis": flow("causal-analysis"),
    "flow: off-policy-evaluation": flow("off-policy-evaluation"),
    "Python: arm_ctr": python_call(lambda bo, logs: bo.arm_ctr(logs)),
    "Python: evaluate": python_call(lambda bo, logs: bo.evaluate(logs, RULES)),
    "Python: Bandit.update": python_call(
        lambda bo, logs: bo.Bandit(["banner", "carousel", "native", "video"], logs.features).update(logs)
    ),
    "Python: heterogeneity": python_call(lambda bo, logs: bo.heterogeneity(logs)),
    "command: run, new workspace": lambda folder: (
        lambda: banditops("run", folder / "cli", env=without_server())
    ),
    "command: run, nothing pending": lambda folder: lambda: banditops("run", folder / "cli"),
    "command: sql": lambda folder: lambda: banditops("sql", folder / "cli", "select count(*) from events"),
    "command: status": lambda folder: lambda: banditops("status", folder / "cli"),
    "command: check": lambda folder: lambda: banditops("check", folder / "cli"),
    "command: --help": lambda folder: lambda: banditops("--help"),
    "command: prefect deployment run": deployment_run,
}


def measure(stage: str, folder: Path) -> None:
    timed = STAGES[stage](folder)
    start = time.perf_counter()
    timed()
    seconds = time.perf_counter() - start
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(json.dumps([seconds, peak / 2 ** (30 if sys.platform == "darwin" else 20)]))


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    """A server for the flows to report to, with deployments that can be pointed at any workspace."""
    folder.mkdir()
    (folder / "banditops.toml").write_text('name = "served"\n[simulation]\nfirst_day = 2200-01-01\n')
    command = [sys.executable, "-m", "banditops", "serve", str(folder), "--port", "0"]
    with (
        (folder / "output").open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=without_server()) as server,
    ):
        try:
            while "deployment run" not in (text := (folder / "output").read_text()):
                if server.poll() is not None:
                    raise RuntimeError(text)
                time.sleep(0.5)
            yield text.split("PREFECT_API_URL=")[1].split()[0]
        finally:
            server.send_signal(signal.SIGTERM)


def run_size(folder: Path, rows: int, options: argparse.Namespace) -> dict[str, str]:
    script = [sys.executable, __file__, "--folder", str(folder)]
    subprocess.run(
        [*script, "--write", str(rows), "--noise-features", str(options.noise_features)], check=True
    )
    for name in ("flows", "cli", "deployed"):
        banditops("init", folder / name, "--logs", folder / "log.csv")
        with (folder / name / "banditops.toml").open("a") as settings:
            settings.writelines(f"{candidate} = {json.dumps(rule)}\n" for candidate, rule in RULES.items())
    cells = {}
    for stage in STAGES:
        if options.only in stage:
            done = subprocess.run([*script, "--stage", stage], capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(done.stderr)
            seconds, gigabytes = json.loads(done.stdout.splitlines()[-1])
            # A deployment's work is done in the serving process, whose memory cannot be seen from here.
            cells[stage] = f"{seconds:.2f} s" + ("" if "deployment" in stage else f", {gigabytes:.2f} GB")
            print(f"{rows:>10,}  {stage}: {cells[stage]}", file=sys.stderr)
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 10_000_000])
    parser.add_argument(
        "--noise-features", type=int, default=0, help="numbers that keep rows from collapsing"
    )
    parser.add_argument("--only", default="", help="run the stages whose name holds this text")
    for name, kind in (("--stage", str), ("--folder", Path), ("--write", int)):
        parser.add_argument(name, type=kind, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        return write_log(options.folder, options.write, options.noise_features)
    if options.stage:
        return measure(options.stage, options.folder)

    results = {}
    with tempfile.TemporaryDirectory() as temporary, serving(Path(temporary) / "served") as url:
        os.environ.update(PREFECT_API_URL=url, DO_NOT_TRACK="1")
        for rows in options.rows:
            folder = Path(temporary) / str(rows)
            folder.mkdir()
            results[rows] = run_size(folder, rows, options)
            shutil.rmtree(folder)
    print(
        "| Stage |",
        " | ".join(f"{rows:,} rows" for rows in results),
        "|\n" + "|---" * (len(results) + 1) + "|",
    )
    for stage in results[options.rows[0]]:
        print(f"| {stage} |", " | ".join(cells.get(stage, "") for cells in results.values()), "|")


if __name__ == "__main__":
    main()
