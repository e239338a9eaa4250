"""`banditops status`."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from pydantic_core import to_json

from banditops.cli.terminal import plain, print_table, say, say_next
from banditops.errors import listing
from banditops.workspace.status import State, local, read_status
from banditops.workspace.warehouse import Warehouse

# 2 is for a command line that cannot be read.
EXIT_CODES: dict[State, int] = {"done": 0, "failing": 1, "pending": 3, "stale": 3}
SUMMARIES: dict[State, tuple[str, str]] = {
    "done": ("is up to date", "bold green"),
    "failing": ("is failing", "bold red"),
    "pending": ("has work pending", "bold yellow"),
    "stale": ("has stale results", "bold yellow"),
}


def print_status(root: Path, as_json: bool) -> int:
    """Gives the exit code."""
    warehouse = Warehouse(root)
    status = read_status(warehouse)
    if as_json:
        print(to_json(status, indent=1).decode())
        return EXIT_CODES[status.state]
    summary, style = SUMMARIES[status.state]
    say(f"{warehouse.settings.name} {summary}.{' A run is under way.' * status.running}", style)
    for problem in status.problems:
        say(f"  {problem}")
    say()
    rows = (
        (each.step, _days(each.done), _days(each.pending), plain(_days(each.stale), "yellow"))
        for each in status.steps
    )
    if warehouse.newest_day:
        print_table(("Step", "Done", "Pending", "Stale"), rows)
        say()
    if any(each.stale for each in status.steps):
        say("Stale results were made before their events or the settings changed.")
    if status.files:
        say(f"New or changed files: {listing(status.files, 5)}")
    say(f"Live model: {status.live_model or 'none'}")
    if status.last_run:
        say(f"Last run: {local(warehouse, status.last_run)} in {warehouse.settings.timezone}")
    if status.state in ("pending", "stale") and not status.running:
        say_next("run", root)
    return EXIT_CODES[status.state]


def _days(days: Sequence[date]) -> str:
    return "".join(map(str, days)) if len(days) < 2 else f"{len(days)} days, {days[0]} to {days[-1]}"
