"""Off-policy evaluation: what each candidate would have earned on the logged requests."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from banditops.analysis.candidates import Broken, Candidate, Single, needed_detail, spell_out
from banditops.analysis.estimators import TAIL, Evidence
from banditops.analysis.fixed import function_policy, rule_policy, shares_policy, table_policy
from banditops.analysis.learned import LearnedPolicies
from banditops.analysis.policies import Policy
from banditops.analysis.policy_tree import tree_policy
from banditops.analysis.scoring import Scores, estimate_row, known, score_policies, weighted_rows
from banditops.analysis.sharding import prepare_frame
from banditops.analysis.verdicts import judge, not_evaluated
from banditops.analysis.window import Window
from banditops.defaults import PropensityModel
from banditops.errors import CandidateError
from banditops.health import Check
from banditops.logs.choices import Choices
from banditops.logs.counts import Counts
from banditops.models.bandit import Bandit
from banditops.report.notebook import as_html, plot_lifts

if TYPE_CHECKING:
    from banditops.logs.frame import Logs
    from banditops.report.canvas import Chart

LAST_DAY = "production"  # a name that no candidate can have, for `uniform` on the window's last day


@dataclass(frozen=True)
class Evaluation:
    values: pd.DataFrame  # the rows of `policy_value`
    verdicts: pd.DataFrame  # the rows of `policy_verdict`
    gains: pd.DataFrame  # the rows of `bandit_gain`
    errors: Mapping[str, str]  # why a candidate could not be evaluated
    health: tuple[Check, ...]

    def plot(self) -> "Chart":
        """Each candidate's lift over production."""
        return plot_lifts(self.verdicts, self.values)

    def _repr_html_(self) -> str:
        return as_html(
            {".verdicts": self.verdicts, ".values, the headline rows": self.values[self.values["headline"]]}
        )


def evaluate(
    logs: "Logs",
    candidates: Mapping[str, Candidate] | None = None,
    *,
    suggest: bool = True,
    propensity_model: PropensityModel = "auto",
) -> Evaluation:
    """Compares each candidate, and `uniform`, with the policy that made the log.

    A candidate is a SQL expression that gives an arm, a dict of arm shares, a function from a frame of
    contexts to a frame of probabilities, a frame of choices, a `Bandit`, whose settings are retrained day
    by day, or a `Grid`. With `suggest`, two more are learned from the log: `greedy` and `policy_tree`.
    """
    singles = spell_out(candidates or {}, logs.columns)
    for name, candidate in singles.items():
        if callable(candidate):
            singles[name] = lambda contexts, function=candidate: function(logs.as_given(contexts))
    window = prepare_frame(logs, needed_detail(singles.values(), logs.features), propensity_model)
    return evaluate_window(window, singles, Bandit(window.counts.arms, logs.features) if suggest else None)


def evaluate_window(window: Window, candidates: Mapping[str, Single], current: Bandit | None) -> Evaluation:
    """Given the `current` bandit, also suggests candidates."""
    counts, learned = window.counts, LearnedPolicies(window.counts)
    candidates = {"uniform": dict.fromkeys(counts.arms, 1 / len(counts.arms)), **candidates}
    policies: dict[str, Policy] = {}
    problems: dict[str, str] = {}
    for name, candidate in candidates.items():
        try:
            policies[name] = _as_policy(candidate, counts, learned)
        except CandidateError as error:
            problems[name] = str(error)
    if current is not None and len(counts.arms) > 1 and 0 < window.early.mean() < 1:
        # A user's candidate of the same name takes the place of a suggestion.
        if "greedy" not in candidates:
            policies["greedy"] = learned.greedy(current)
        if "policy_tree" not in candidates:
            policies["policy_tree"] = tree_policy(window)
    last_day = replace(policies["uniform"], scope=lambda counts: counts.on_last_day)
    scores, failures = score_policies(window, policies | ({LAST_DAY: last_day} if counts.days > 1 else {}))
    gains = _gains(counts, scores.pop(LAST_DAY, scores["uniform"]), scores["uniform"])
    errors = {
        name: text if text.endswith("?") else f"{text}." for name, text in (problems | failures).items()
    }

    values = [{"policy": "production", **_production_row(scores["uniform"]["none"])}]
    verdicts, assumed = [], not window.audit.sound.all()
    for name in {**candidates, **policies}:
        if name in errors:
            verdicts.append({"policy": name, **not_evaluated(errors[name]), "rule": None})
            continue
        moments = scores[name]["estimated"].moments
        about = {"policy": name, "window_start": counts.dates[moments.first_day]}
        values += [about | row for row in _rows(scores[name])]
        verdicts.append(
            about
            | judge(scores[name]["estimated"], len(scores), assumed, counts.are_clicks)
            | {"rule": policies[name].rule}
            | known(truth=moments.truth - moments.true_production)
        )
    return Evaluation(
        window.dated(pd.DataFrame(values).assign(are_clicks=counts.are_clicks)),
        window.dated(
            pd.DataFrame(verdicts).assign(assumed=assumed).astype({"rct_requests": "Int64", "rule": "string"})
        ),
        window.dated(gains),
        errors,
        (window.check, _check_candidates(len(scores), errors)),
    )


def _as_policy(candidate: Single, counts: Counts, learned: LearnedPolicies) -> Policy:
    match candidate:
        case str():
            return rule_policy(candidate)
        case Mapping():
            return shares_policy(candidate)
        case Choices():
            return table_policy(candidate, counts)
        case Bandit():
            return learned.bandit(candidate)
        case Broken():
            raise CandidateError(candidate.cause)
    if callable(candidate):
        return function_policy(candidate)
    raise CandidateError(
        f"a {type(candidate).__name__} is not a rule, arm shares, a function, a DataFrame, a Bandit or a Grid"
    )


def _rows(scores: Scores) -> Iterator[dict[str, Any]]:
    yield from weighted_rows(scores)
    yield estimate_row(scores["estimated"], "dm") | {"propensity": "none"}


def _production_row(everything: Evidence) -> dict[str, Any]:
    value, (lower, upper) = everything.production()
    estimate = {"estimate": value, "ci_lower": lower, "ci_upper": upper}
    return (
        estimate_row(everything, "naive")
        | {"headline": True, **estimate}
        | known(truth=everything.moments.true_production)
    )


def _gains(counts: Counts, last_day: Scores, window: Scores) -> pd.DataFrame:
    """What production earned beyond `uniform`, whose scores these are."""
    rows = []
    for span, scores in (("day", last_day), ("window", window)):
        evidence = scores["estimated"]
        moments, (ctr, interval), (lift, (lower, upper)) = (
            evidence.moments,
            evidence.production(),
            evidence.lift(TAIL),
        )
        rows.append(
            {
                "window_start": counts.dates[moments.first_day],
                "span": span,
                "impressions": round(moments.rows),
            }
            | {"ctr": ctr, "ctr_lower": interval.lower, "ctr_upper": interval.upper}
            | {
                "gain": -lift * moments.rows,
                "gain_lower": -upper * moments.rows,
                "gain_upper": -lower * moments.rows,
            }
            | known(
                true_ctr=moments.true_production,
                true_gain=(moments.true_production - moments.truth) * moments.rows,
            )
        )
    return pd.DataFrame(rows)


def _check_candidates(evaluated: int, errors: Mapping[str, str]) -> Check:
    if errors:
        return Check(
            "candidates", "fail", " ".join(f"Candidate {name!r}: {text}" for name, text in errors.items())
        )
    return Check("candidates", "ok", f"Candidates evaluated: {evaluated}.")
