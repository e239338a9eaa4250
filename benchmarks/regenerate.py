"""Runs the benchmarks, and writes what they print into docs/benchmarks.md with the versions and the hardware.

Run: python benchmarks/regenerate.py [PATTERN...]

With patterns, only the commands that match one. All of them take about four hours on two cores.
"""

import os
import platform
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from datetime import date
from importlib.metadata import version
from pathlib import Path

import psutil

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "docs/benchmarks.md"
FIGURES = re.compile(r"<!-- figures: (?P<command>.+?) \| (?P<stamp>.*?) -->\n.*?<!-- end -->", re.DOTALL)
STAMPS = re.compile(r"(?<=<!-- stamps -->\n).*?(?=<!-- end -->)", re.DOTALL)
LIBRARIES = ("duckdb", "prefect", "econml", "numpy", "pandas")


def stamp() -> str:
    processor = platform.machine()
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    machine = f"{os.cpu_count()} cores of {processor}, {psutil.virtual_memory().total / 2**30:.0f} GB"
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return f"{date.today()}; {machine}; Python {platform.python_version()}, {versions}"


def with_figures(page: str, command: str, printed: str, measured: str) -> str:
    block = f"<!-- figures: {command} | {measured} -->\n\n{printed.strip()}\n\n<!-- end -->"
    page = FIGURES.sub(lambda old: block if old["command"] == command else old[0], page)
    scripts = defaultdict(list)
    for figures in FIGURES.finditer(page):
        scripts[figures["stamp"]].append(f"`{figures['command'].partition('.')[0]}`")
    rows = [
        f"| {', '.join(dict.fromkeys(names))} | {each.replace(';', ' |')} |"
        for each, names in scripts.items()
    ]
    table = "\n".join(["", "| Scripts | Run on | Machine | Versions |", "|---|---|---|---|", *rows, "", ""])
    return STAMPS.sub(lambda _: table, page, count=1)


def main() -> None:
    failed = []
    for command in (figures["command"] for figures in FIGURES.finditer(PAGE.read_text(encoding="utf-8"))):
        if any(re.search(text, command) for text in sys.argv[1:] or [""]):
            print(f"python benchmarks/{command}", flush=True)
            done = subprocess.run(
                [sys.executable, *shlex.split(command)], cwd=FOLDER, stdout=subprocess.PIPE, text=True
            )
            print(done.stdout, flush=True)
            if done.returncode:
                failed.append(command)
            else:
                page = with_figures(PAGE.read_text(encoding="utf-8"), command, done.stdout, stamp())
                PAGE.write_text(page, encoding="utf-8")
    sys.exit(f"These failed, and keep their figures: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
