"""Causal analysis: which arm is really best, and for whom."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from banditops.analysis.arms import EVERYONE, ArmScores, check_evidence
from banditops.analysis.candidates import needed_detail
from banditops.analysis.effects import Effects
from banditops.analysis.gaps import explain_gaps
from banditops.analysis.heterogeneity import discover, feature_table
from banditops.analysis.preparation import prepare
from banditops.analysis.window import Window
from banditops.arrays import Mask
from banditops.errors import CandidateError, SettingsError
from banditops.health import Check
from banditops.logs.contexts import ContextTable
from banditops.logs.counts import NO_DETAIL, Detail
from banditops.models.settings import PropensityModel

if TYPE_CHECKING:
    from banditops.logs.frame import Logs


@dataclass(frozen=True)
class ArmComparison:
    ctr: pd.DataFrame  # the rows of `arm_ctr`
    differences: pd.DataFrame  # the rows of `arm_difference`
    gaps: pd.DataFrame  # the rows of `ctr_gap`


@dataclass(frozen=True)
class Heterogeneity:
    features: pd.DataFrame  # the rows of `heterogeneity`
    segments: pd.DataFrame  # the rows of `arm_ctr` for the confirmed features, if there are any
    _effects: Callable[[], Effects] = field(repr=False)

    def effects(self, contexts: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
        """Each arm's gain over the `baseline` arm, by default the first, with a 95% interval.

        One row for each context and other arm, indexed as `contexts` is.
        """
        return self._effects().at(contexts, baseline)


def arm_ctr(
    logs: "Logs", segments: Iterable[str] = (), *, propensity_model: PropensityModel = "auto"
) -> pd.DataFrame:
    """The rows of `arm_ctr`, overall and where each SQL condition holds. Act on those marked `headline`."""
    return _score_arms(logs, segments, propensity_model)[1].ctr()


def compare_arms(
    logs: "Logs", segments: Iterable[str] = (), *, propensity_model: PropensityModel = "auto"
) -> ArmComparison:
    """As `arm_ctr`, with the differences between arms and the causes of the naive table's bias."""
    return _comparison(*_score_arms(logs, segments, propensity_model))


def heterogeneity(logs: "Logs", *, propensity_model: PropensityModel = "auto") -> Heterogeneity:
    """Which features change how the arms compare."""
    window = prepare(logs.counts, NO_DETAIL, propensity_model)
    found = discover(window, ContextTable(window.counts))
    scores = ArmScores(window, found.all_segments) if found.segments else None

    @cache
    def effects() -> Effects:
        strengths = {name: each.strength for name, each in found.drivers.items() if each.worth_modelling}
        if any(logs.features[name] == "number" for name in strengths):
            return Effects(
                prepare(logs.counts, Detail(every_number=True), propensity_model), strengths, found.patchy
            )
        return Effects(window, strengths, found.patchy)

    return Heterogeneity(
        feature_table(window, found, scores), scores.ctr() if scores else pd.DataFrame(), effects
    )


def analyze_window(window: Window, segments: Iterable[str]) -> tuple[dict[str, pd.DataFrame], list[Check]]:
    """Every table of the causal analysis by its name, and its health checks."""
    table = ContextTable(window.counts)
    found, (named, problems) = discover(window, table), _named_segments(table, segments)
    scores = ArmScores(window, named | found.all_segments | named)
    arms = _comparison(window, scores)
    checks = [window.check, check_evidence(arms.ctr)]
    if problems:
        checks.append(Check("segments", "fail", " ".join(problems)))
    tables = {"arm_ctr": arms.ctr, "arm_difference": arms.differences, "ctr_gap": arms.gaps}
    return tables | {"heterogeneity": feature_table(window, found, scores)}, checks


def _score_arms(logs: "Logs", segments: Iterable[str], model: PropensityModel) -> tuple[Window, ArmScores]:
    segments = [segments] if isinstance(segments, str) else list(segments)
    window = prepare(logs.counts, needed_detail(segments, logs.features), model)
    named, problems = _named_segments(ContextTable(window.counts), segments)
    if problems:
        raise SettingsError(" ".join(problems))
    return window, ArmScores(window, named)


def _comparison(window: Window, scores: ArmScores) -> ArmComparison:
    ctr = scores.ctr()
    return ArmComparison(ctr, scores.differences(), explain_gaps(window, ctr))


def _named_segments(table: ContextTable, conditions: Iterable[str]) -> tuple[dict[str, Mask], list[str]]:
    segments, problems = {EVERYONE: np.ones(len(table.counts.cells), dtype=bool)}, []
    for condition in conditions:
        try:
            if not (cells := table.holds(condition)).any():
                raise CandidateError("no request meets it")
            segments[condition] = cells
        except CandidateError as error:
            problems.append(f"Segment {condition!r}: {error}.")
    return segments, problems
