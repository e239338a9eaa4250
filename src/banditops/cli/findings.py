"""A day's reports in the terminal."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from banditops.cli.terminal import complain, plain, print_table, say
from banditops.database import Connection, render
from banditops.errors import listing
from banditops.workspace.reports import open_reports

MOST_ROWS = 10
VERDICT_STYLES = {"promote": "bold green", "reject": "red", "undecided": "yellow"}


@dataclass(frozen=True)
class Truth:
    """What a simulation knows."""

    arms: Mapping[str, float]
    features: Mapping[str, str]
    lifts: Mapping[str, float]


def print_findings(root: Path, day: date | None = None, truth: Truth | None = None) -> None:
    with open_reports(root) as connection:
        [(day, start, clicks)] = connection.execute(render("findings_window"), {"day": day}).fetchall()
        say(f"\nFindings for {start} to {day}", "bold underline")
        # Rewards other than clicks are no percentages.
        report = _Report(connection, day, ".2%" if clicks else ".4g", truth or Truth({}, {}, {}))
        report.arms()
        report.features()
        report.segments()
        report.candidates()
        say()
        for name, status, message in report.rows("findings_health"):
            complain("warning", f"health check {name!r} is at {status!r}. {message}")


@dataclass(frozen=True)
class _Report:
    connection: Connection
    day: date | None
    unit: str
    truth: Truth

    def rows(self, query: str, **values: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(render(query), {"day": self.day, **values}).fetchall()

    def arms(self) -> None:
        arms = self.rows("findings_arms")
        rows = [
            (arm, f"{shown:,}", self._span(naive), self._span(*ipw), self._span(*headline))
            for arm, shown, naive, ipw, headline, _ in arms
        ]
        header = ("Arm", "Shown", "Naive", "IPW (95%)", "Headline (95%)")
        truths = {arm: self._span(ctr) for arm, ctr in self.truth.arms.items()}
        self._table("Which arm is really best?", header, rows, truths, "arm_ctr")
        best = [arm[0] for arm in arms if arm[-1]]
        if len(arms) == 1:
            corrected = "There is no other arm to compare it with"
        elif len(best) == 1:
            corrected = f"Corrected, {best[0]!r} is ahead of every other arm"
        elif len(best) == len(arms):
            corrected = "Corrected, no arm is distinguishable"
        else:
            corrected = f"Corrected, any of {listing(best, 5)} may be the best"
        say(f"The naive table crowns {arms[0][0]!r}. {corrected}.")
        for feature, *sizes in self.rows("findings_gap", arm=arms[0][0]):
            gap, part = (self._span(size, sign="+") for size in sizes)
            say(f"Its naive figure is off by {gap}, and {feature!r} explains {part}.")

    def features(self) -> None:
        features = self.rows("findings_features")
        if not features:
            return
        rows = [
            (
                name,
                f"{importance:.0%}",
                "" if p_value is None else f"{p_value:.2g}",
                "yes" if confirmed else "no",
            )
            for name, importance, p_value, confirmed, _ in features
        ]
        if all(p_value is None for _, _, p_value, _, _ in features):
            say("\nFor whom do the arms differ?", "bold")
            say(features[0][4])
            return
        header = ("Feature", "Importance", "p-value", "Confirmed")
        self._table("For whom do the arms differ?", header, rows, self.truth.features, "heterogeneity")
        for name, _, _, confirmed, note in features[:MOST_ROWS]:
            if confirmed:
                say(f"{name}: {note}")

    def segments(self) -> None:
        rows = [
            (segment, arm, self._span(*span), f"{rivals} more" if rivals else "no other")
            for segment, arm, span, rivals in self.rows("findings_segments")
        ]
        if rows:
            self._table(
                "Which arm leads in each segment?",
                ("Segment", "Arm", "Headline (95%)", "May be best"),
                rows,
                {},
                "arm_ctr",
            )

    def candidates(self) -> None:
        verdicts = self.rows("findings_verdicts")
        rows = [
            (
                name,
                self._span(*lift, sign="+"),
                plain(verdict, VERDICT_STYLES[verdict]),
                f"{rct:,}" if rct else "",
            )
            for name, lift, verdict, rct, *_ in verdicts
        ]
        header = ("Candidate", "Lift over production", "Verdict", "RCT size")
        truths = {name: self._span(lift, sign="+") for name, lift in self.truth.lifts.items()}
        self._table("Which policy deserves an RCT?", header, rows, truths, "policy_verdict")
        for name, _, verdict, _, reason, rule in verdicts[:MOST_ROWS]:
            if name == "policy_tree" and rule:
                say(f"{name} is: {rule}")
            if verdict == "undecided":
                say(f"{name}: {reason}")

    def _span(self, value: float | None, *ends: float, sign: str = "") -> str:
        text, *bounds = (
            "?" if number is None else f"{number:{sign}{self.unit}}" for number in (value, *ends)
        )
        return (
            f"{text} ({', '.join(bounds).replace('%', '')})" if any(end is not None for end in ends) else text
        )

    def _table(
        self,
        title: str,
        header: tuple[str, ...],
        rows: list[Any],
        truths: Mapping[str, str],
        table: str,
    ) -> None:
        say(f"\n{title}", "bold")
        if truths:
            header, rows = (*header, "Truth"), [(*row, truths.get(row[0], "")) for row in rows]
        print_table(header, rows[:MOST_ROWS])
        if len(rows) > MOST_ROWS:
            say(f"{len(rows) - MOST_ROWS} more are in the `{table}` table.")
