"""A day's reports in the terminal."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from banditops.cli.terminal import complain, plain, print_table, say
from banditops.report import decisions
from banditops.report.findings import Findings, Row
from banditops.workspace.reports import PAGE, open_reports

MOST_ROWS = 10
VERDICT_STYLES = {"promote": "bold green", "reject": "red", "undecided": "yellow"}


def print_findings(root: Path, day: date | None = None, arms: bool = True, candidates: bool = True) -> None:
    with open_reports(root) as connection:
        findings = Findings(connection, day)
        if arms and findings.arms:
            say(
                f"\nFindings for {findings.totals['window_start']} to {findings.totals['day']}",
                "bold underline",
            )
            _arms(findings)
            _features(findings)
        if candidates and findings["verdicts"]:
            _candidates(findings)
        say()
        for row in (row for row in findings["health"] if row["status"] != "ok"):
            complain(
                "warning", f"health check {row['check_name']!r} is at {row['status']!r}. {row['message']}"
            )
    say(f"The report is {root / PAGE}")


def _arms(findings: Findings) -> None:
    arms, unit = findings.arms, findings.unit
    columns = {
        "Arm": lambda row: row["arm"],
        "Shown": lambda row: f"{row['shown']:,}",
        "Naive": lambda row: unit.value(row["naive"]),
        "IPW (95%)": _estimate(findings, "ipw"),
        "Corrected (95%)": _estimate(findings, "corrected"),
    }
    say("\nWhich arm is really best?", "bold")
    _table(arms, columns, unit.value, "arm_ctr")
    if not any(row["naive"] for row in arms):
        say(f"The logs hold no {unit.rewards}. {decisions.best_arm(arms)}")
        return
    say(f"The naive table crowns {decisions.named([arms[0]['arm']])}. {decisions.best_arm(arms)}")
    for gap in (row for row in findings["gaps"] if row["arm"] == arms[0]["arm"]):
        feature, part = decisions.named([gap["feature"]]), unit.change(gap["contribution"])
        say(f"Its naive figure is off by {unit.change(gap['gap'])}, and {feature} explains {part}.")


def _features(findings: Findings) -> None:
    features = findings["features"]
    say("\nFor whom do the arms differ?", "bold")
    if any(row["p_value"] is not None for row in features):
        columns = {
            "Feature": lambda row: row["feature"],
            "Importance": lambda row: f"{row['importance']:.0%}",
            "p-value": lambda row: "" if row["p_value"] is None else f"{row['p_value']:.2g}",
            "Confirmed": lambda row: "yes" if row["confirmed"] else "no",
        }
        _table(features, columns, str, "heterogeneity")
    say(decisions.for_whom(features))
    for segment, arms in list(findings.segments.items())[:MOST_ROWS]:
        say(f"  {segment}: {decisions.best_arm(arms)}")


def _candidates(findings: Findings) -> None:
    verdicts, unit = findings["verdicts"], findings.unit
    columns = {
        "Candidate": lambda row: row["policy"],
        f"Lift{', points' * unit.are_clicks}": lambda row: (
            ""
            if row["lift_lower"] is None
            else f"{unit.number(row['lift'], '+')} ({unit.interval(row, 'lift', '+')})"
        ),
        "Verdict": lambda row: (
            plain("not evaluated", "red")
            if row["lift_lower"] is None
            else plain(row["verdict"], VERDICT_STYLES[row["verdict"]])
        ),
        "RCT size": lambda row: f"{row['rct_requests']:,}" if row["rct_requests"] else "",
    }
    say("\nWhich policy deserves an RCT?", "bold")
    _table(verdicts, columns, lambda truth: unit.number(truth, "+"), "policy_verdict")
    for row in verdicts[:MOST_ROWS]:
        if row["policy"] == "policy_tree" and row["verdict"] == "promote":
            say(f"policy_tree is: {row['rule']}")
        if row["verdict"] == "undecided" and row["lift_lower"] is not None:
            say(f"{row['policy']}: {row['reason']}")


def _estimate(findings: Findings, name: str) -> Callable[[Row], str]:
    return lambda row: f"{findings.unit.value(row[name])} ({findings.unit.interval(row, name)})"


def _table(
    rows: Sequence[Row], columns: Mapping[str, Callable[[Row], Any]], truth: Callable[[Any], str], table: str
) -> None:
    if any(row["truth"] is not None for row in rows):
        columns = {**columns, "Truth": lambda row: "" if row["truth"] is None else truth(row["truth"])}
    print_table(list(columns), ([cell(row) for cell in columns.values()] for row in rows[:MOST_ROWS]))
    if len(rows) > MOST_ROWS:
        say(f"{len(rows) - MOST_ROWS} more are in the `{table}` table.")
