"""Off-policy evaluation: what each candidate would have earned on the logged requests."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from banditops.analysis.estimators import Evidence
from banditops.analysis.policies import Candidate, Policy, as_policy
from banditops.analysis.scoring import Scores, estimate_row, score_policies, weighted_rows
from banditops.analysis.verdicts import judge, not_evaluated
from banditops.analysis.window import Window
from banditops.errors import CandidateError, SettingsError
from banditops.health import Check
from banditops.logs.rules import usable_rules

if TYPE_CHECKING:
    from banditops.logs.frame import Logs


@dataclass(frozen=True)
class Evaluation:
    values: pd.DataFrame  # the rows of `policy_value`
    verdicts: pd.DataFrame  # the rows of `policy_verdict`
    errors: Mapping[str, str]  # why a candidate could not be evaluated
    health: tuple[Check, ...]


def evaluate(logs: "Logs", candidates: Mapping[str, Candidate] | None = None) -> Evaluation:
    """Compares each candidate, and `uniform`, with the policy that made the log.

    A candidate is a SQL expression that gives an arm, a dict of arm shares, a function from a frame of
    contexts to a frame of probabilities, or a `Bandit`, whose settings are retrained day by day.
    """
    candidates = candidates or {}
    rules = usable_rules([rule for rule in candidates.values() if isinstance(rule, str)], logs.features)
    needs_exact_values = any(callable(candidate) for candidate in candidates.values())
    return evaluate_window(Window(logs.counts(rules, bin_numbers=not needs_exact_values)), candidates)


def evaluate_window(window: Window, candidates: Mapping[str, Candidate]) -> Evaluation:
    if reserved := {"uniform", "production"}.intersection(candidates):
        raise SettingsError(f"{reserved.pop()!r} is always evaluated. Give the candidate another name.")
    arms = window.counts.arms
    candidates = {"uniform": dict.fromkeys(arms, 1 / len(arms)), **candidates}
    policies: dict[str, Policy] = {}
    problems: dict[str, str] = {}
    for name, candidate in candidates.items():
        try:
            policies[name] = as_policy(candidate, window.counts)
        except CandidateError as error:
            problems[name] = str(error)
    scores, failures = score_policies(window, policies)
    errors = {
        name: text if text.endswith("?") else f"{text}." for name, text in (problems | failures).items()
    }

    values = [{"policy": "production", **_production_row(scores["uniform"]["none"])}]
    values += [{"policy": name, **row} for name, score in scores.items() for row in _rows(window, score)]
    verdicts = [
        {"policy": name}
        | (
            not_evaluated(errors[name])
            if name in errors
            else judge(scores[name][window.trusted], len(scores))
        )
        for name in candidates
    ]
    return Evaluation(
        window.dated(pd.DataFrame(values)),
        window.dated(pd.DataFrame(verdicts).astype({"rct_requests": "Int64"})),
        errors,
        (window.audit, _check_candidates(len(scores), errors)),
    )


def _rows(window: Window, scores: Scores) -> Iterator[dict[str, Any]]:
    yield from weighted_rows(window, scores)
    yield estimate_row(scores[window.trusted], "dm") | {"propensity": "none"}


def _production_row(everything: Evidence) -> dict[str, Any]:
    value, (lower, upper) = everything.production()
    estimate = {"estimate": value, "ci_lower": lower, "ci_upper": upper}
    return estimate_row(everything, "naive") | {"headline": True, **estimate}


def _check_candidates(evaluated: int, errors: Mapping[str, str]) -> Check:
    if errors:
        return Check(
            "candidates", "fail", " ".join(f"Candidate {name!r}: {text}" for name, text in errors.items())
        )
    return Check("candidates", "ok", f"Candidates evaluated: {evaluated}.")
