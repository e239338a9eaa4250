"""`banditops check`."""

import json
import tempfile
from itertools import islice
from pathlib import Path
from typing import Any

from banditops.cli.terminal import complain, print_table, say, say_next
from banditops.errors import SettingsError, listing
from banditops.workspace.deliveries import from_workspace
from banditops.workspace.rehearsal import Rehearsal

SHOWN_REJECTS = 20


def check_logs(root: Path, logs: str | None, as_json: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="banditops-") as scratch:
        rehearsal = Rehearsal(root, Path(scratch), logs and from_workspace(root.resolve(), logs))
        if rehearsal.settings.logs is None:
            raise SettingsError(f"{root} is a simulation, so it has no logs to check.")
        rehearsal.read()
        bad = (row for row in rehearsal.rejected_rows() if row["outcome"] == "bad")
        for row in islice(bad, SHOWN_REJECTS):
            complain("warning", f"{row['file']}, line {row['line']}: {row['reason']}.")
        if more := sum(1 for _ in bad):
            complain("warning", f"{more:,} more rows are bad.")
        summary = rehearsal.summary()
        problems = list(rehearsal.broken_candidates(summary["arms"]))
    for problem in problems:
        complain("warning", problem)
    if as_json:
        print(json.dumps(summary, ensure_ascii=False, indent=1))
    else:
        _print_summary(summary)
        say(f"\nThe logs can be read{', but see the warnings' * bool(problems)}.")
        say_next("run", root)


def _print_summary(summary: dict[str, Any]) -> None:
    rows, lowest = summary["rows"], summary["lowest_propensity"]
    facts = {
        "impressions": f"{rows:,}",
        "reward": f"{summary['reward']:,.10g}, or {summary['reward'] / rows:.4g} an impression",
        "days": f"{len(summary['days'])}, from {summary['first_time']} to {summary['last_time']}",
        "arms": f"{len(summary['arms'])}: {listing(summary['arms'])}",
        "slots": listing(summary["slots"] or ()),
        "propensity": ""
        if lowest is None
        else f"{summary['mean_propensity']:.4g} on average, {lowest:.4g} at least",
    }
    for log, outcomes in summary["row_counts"].items():
        facts[f"rows of [{log}]"] = ", ".join(
            f"{count:,} {outcome.replace('stored', 'to store')}" for outcome, count in outcomes.items()
        )
    print_table(("A run would read", ""), ((name, fact) for name, fact in facts.items() if fact))
    if summary["features"]:
        say()
        names = ("name", "kind", "missing", "distinct", "lowest", "highest")
        cells = (["" if each[name] is None else each[name] for name in names] for each in summary["features"])
        print_table(
            ("Feature", *map(str.capitalize, names[1:])), cells, (False, False, True, True, False, False)
        )
