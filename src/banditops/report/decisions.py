"""The findings in plain sentences."""

from collections.abc import Iterable
from typing import NamedTuple

from banditops.report.findings import Findings, Row

MOST_NAMED = 3


class Point(NamedTuple):
    lead: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.lead} {self.detail}".strip()


def named(names: Iterable[str], joined_by: str = "and") -> str:
    quoted = [f"“{name}”" for name in names]
    if len(quoted) > MOST_NAMED + 1:
        quoted[MOST_NAMED:] = [f"{len(quoted) - MOST_NAMED} others"]
    return f" {joined_by} ".join(filter(None, (", ".join(quoted[:-1]), quoted[-1])))


def decisions(findings: Findings) -> dict[str, list[Point]]:
    return {
        "What to test next": to_test(findings),
        "What not to conclude": not_to_conclude(findings),
        "What needs attention": attention(findings) or [Point("Nothing.", "Every health check passed.")],
    }


def to_test(findings: Findings) -> list[Point]:
    promoted, rejected, undecided = map(findings.judged, ("promote", "reject", "undecided"))
    if not findings["verdicts"]:
        return [Point("No candidate has been evaluated yet.")]
    points = [promotion(findings, row) for row in promoted[:1]]
    if others := [row["policy"] for row in promoted[1:]]:
        points.append(Point(f"{named(others)} also {'beats' if len(others) == 1 else 'beat'} production."))
    if not promoted:
        detail = undecided and f"The logs cannot yet tell {named(_policies(undecided))} from production."
        points.append(Point("No candidate has earned an RCT.", detail or ""))
    if rejected:
        detail = f"{'It' if len(rejected) == 1 else 'Each'} is worse than production.{_caveat(findings)}"
        points.append(Point(f"Do not test {named(_policies(rejected), 'or')}.", detail))
    if broken := [row for row in findings["verdicts"] if row["lift_lower"] is None]:
        points.append(
            Point(f"{named(_policies(broken))} could not be evaluated.", "More traffic will not help.")
        )
    return points


def promotion(findings: Findings, row: Row) -> Point:
    unit = findings.unit
    least = f"at least {unit.change(row['lift_lower'], '')}"
    size = least if row["lift"] is None else f"{unit.change(row['lift'], '')} ({least})"
    return Point(
        f"Test {named([row['policy']])}.",
        f"It would have raised the {unit.rate} by {size}. "
        f"An even RCT needs about {row['rct_requests']:,} requests.{_caveat(findings)}",
    )


def _policies(rows: Iterable[Row]) -> list[str]:
    return [row["policy"] for row in rows]


def _caveat(findings: Findings) -> str:
    return " This assumes that the features explain the log's choices." * findings["verdicts"][0]["assumed"]


def not_to_conclude(findings: Findings) -> list[Point]:
    arms, features, unit = findings.arms, findings["features"], findings.unit
    best, points = [row["arm"] for row in arms if row["may_be_best"]], []
    if arms and not any(row["naive"] for row in arms):
        points.append(Point("That any arm is good or bad.", f"The logs hold no {unit.rewards} at all."))
    elif len(arms) > 1 and best != [arms[0]["arm"]]:
        points.append(Point(f"That {named([arms[0]['arm']])} is the best arm.", naive_winner(findings)))
    if features and not any(row["confirmed"] for row in features):
        is_tested = any(row["p_value"] is not None for row in features)
        detail = "No feature is confirmed, but weak effects take more traffic to show."
        points.append(
            Point(
                "That the arms work alike for everyone.",
                detail if is_tested else "These logs cannot test it.",
            )
        )
    if undecided := findings.judged("undecided"):
        points.append(
            Point(
                "That an undecided candidate is no better.",
                f"For {len(undecided)} of {len(findings['verdicts'])}, the logs cannot tell.",
            )
        )
    return [
        *points,
        Point("That these figures are a forecast.", "They describe the requests of the days covered."),
    ]


def attention(findings: Findings) -> list[Point]:
    points = [
        Point(
            f"{'Failed' if row['status'] == 'fail' else 'Warning'}: {row['check_name'].replace('_', ' ')}.",
            row["message"],
        )
        for row in findings["health"]
        if row["status"] != "ok"
    ]
    newest = findings.newest_day
    for what, rows in (
        ("The arms were last analysed", findings.arms),
        ("The candidates were last evaluated", findings["verdicts"]),
    ):
        if newest and not rows:
            points.append(Point(f"{what.replace('were last', 'have not been')}.", "The next run does it."))
        elif newest and rows[0]["day"] < newest:
            points.append(Point(f"{what} on {rows[0]['day']}.", f"The logs go on to {newest}."))
    return points


def naive_winner(findings: Findings) -> str:
    """What becomes of the arm that tops the uncorrected table."""
    top, unit = findings.arms[0], findings.unit
    text = f"It tops the naive table with {unit.value(top['naive'])}"
    for gap in (row for row in findings["gaps"] if row["arm"] == top["arm"]):
        return (
            f"{text}, but corrected it has {unit.value(top['corrected'])}. The requests that it got differ "
            f"from the rest, above all in {named([gap['feature']])}."
        )
    span = f"{unit.value(top['corrected_lower'])} to {unit.value(top['corrected_upper'])}"
    return f"{text}, but corrected it could be anywhere from {span}."


def best_arm(arms: list[Row]) -> str:
    best = [row["arm"] for row in arms if row["may_be_best"]]
    if len(arms) == 1:
        return "There is no other arm to compare it with."
    if len(best) == 1:
        return f"{named(best)} is the best: every other arm is beaten."
    if not best:
        return "No arm is best: each loses to another, on the requests that could get both."
    return "No arm is distinguishable." if len(best) == len(arms) else f"{named(best, 'or')} may be the best."


def for_whom(features: list[Row]) -> str:
    if not features:
        return "The logs have no features."
    if all(row["p_value"] is None for row in features):
        # The longest note is about the log, and the short ones about single features.
        return f"No feature was confirmed. {max((row['note'] for row in features), key=len)}"
    changing = [row["feature"] for row in features if row["changes_best_arm"]]
    varying = [row["feature"] for row in features if row["confirmed"] and not row["changes_best_arm"]]
    sentences = [f"The best arm depends on {named(changing)}."] if changing else []
    sentences += [f"How far the arms differ depends on {named(varying)}."] if varying else []
    return " ".join(sentences) or "No feature was confirmed to change how the arms compare."


def gain(findings: Findings) -> str:
    [row], rewards = findings["gain"], findings.unit.rewards
    span = f"{row['gain_lower']:+,.0f} to {row['gain_upper']:+,.0f}"
    since = f"From {row['window_start']} to {row['day']}"
    truth = "" if row["true_gain"] is None else f" The truth is {row['true_gain']:+,.0f}."
    truth += _caveat(findings)
    if row["gain"] is None or row["gain_lower"] <= 0 <= row["gain_upper"]:
        return f"{since}, production cannot be told from uniform choices: {span} {rewards}.{truth}"
    more = "more" if row["gain"] > 0 else "fewer" if findings.unit.are_clicks else "less"
    earned = f"{abs(row['gain']):,.0f} {more} {rewards}"
    return f"{since}, production earned {earned} than uniform choices would have ({span}).{truth}"
