"""The findings as Markdown, for Prefect's artifacts."""

import re
from collections.abc import Iterable, Sequence

from banditops.report.decisions import best_arm, decisions, for_whom
from banditops.report.findings import Findings

MOST_ROWS = 20


def render_markdown(findings: Findings, failures: Sequence[str] = ()) -> str:
    unit, blocks = findings.unit, ["## What failed", *map(as_text, failures)] if failures else []
    for title, points in decisions(findings).items():
        blocks += [
            f"## {title}",
            "\n".join(f"- **{as_text(lead)}** {as_text(detail)}" for lead, detail in points),
        ]
    if arms := findings.arms:
        rows = (
            (
                row["arm"],
                unit.value(row["naive"]),
                unit.value(row["corrected"]),
                unit.interval(row, "corrected"),
            )
            for row in arms[:MOST_ROWS]
        )
        blocks += [
            f"## Arms, as of {arms[0]['day']}",
            as_text(f"{best_arm(arms)} {for_whom(findings['features'])}"),
        ]
        blocks.append(_table(("Arm", "Naive", "Corrected", "95% interval"), rows))
    if verdicts := findings["verdicts"]:
        rows = (
            (row["policy"], row["verdict"], unit.change(row["lift"]), row["reason"])
            for row in verdicts[:MOST_ROWS]
        )
        blocks += [
            f"## Candidates, as of {verdicts[0]['day']}",
            _table(("Candidate", "Verdict", "Lift", "Reason"), rows),
        ]
    return "\n\n".join(blocks)


def as_text(text: str) -> str:
    """No name from a log can make a tag, a link or a new cell."""
    marks = r"[\\`*\[\]<>|&~!#@$:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|^[-+=]"
    return re.sub(marks, r"\\\g<0>", " ".join(text.split()), flags=re.IGNORECASE)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *(map(as_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
