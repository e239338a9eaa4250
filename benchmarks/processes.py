"""Runs banditops as users do, and watches what it takes."""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    seconds: float
    starting: float  # of those, before the flow began
    gigabytes: float  # the peak of the command and its Prefect server together
    processor: float  # the seconds of the command's own process


def watch_run(root: Path) -> Usage:
    start, starting, peak, processor = time.perf_counter(), 0.0, 0, 0.0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen([sys.executable, "-m", "banditops", "run", root], stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(True))))
                processor = sum(process.cpu_times()[:2])
            if not (root / "warehouse/journal.json").exists():
                starting = time.perf_counter() - start
            time.sleep(0.1)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(output.read())
    return Usage(time.perf_counter() - start, starting, peak / 2**30, processor)


@contextmanager
def dask_cluster(folder: Path, workers: int = 2) -> Iterator[tuple[str, list[psutil.Popen]]]:
    """A scheduler and its workers on loopback, with its address."""
    from distributed import Client

    file = folder / "scheduler.json"
    shared = [
        "--scheduler-file",
        file,
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--local-directory", folder]
    with ExitStack() as stack:
        log, processes = stack.enter_context((folder / "dask.log").open("w")), []
        for arguments in (["scheduler", "--port", "0"], *[worker] * workers):
            command = [sys.executable, "-m", "dask", *arguments, *shared]
            processes.append(process := psutil.Popen(command, stdout=log, stderr=log))
            stack.callback(_end, process)
        with Client(scheduler_file=str(file), set_as_default=False, timeout=120) as client:
            client.wait_for_workers(workers, timeout=120)
        yield json.loads(file.read_text())["address"], processes[1:]


def _end(process: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        process.kill()
    process.communicate()
