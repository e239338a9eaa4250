"""Causal analysis: which arm is really best, and for whom."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

import pandas as pd

from banditops.analysis.arms import ArmScores, check_evidence
from banditops.analysis.candidates import needed_detail
from banditops.analysis.effects import Effects
from banditops.analysis.gaps import explain_gaps
from banditops.analysis.heterogeneity import discover, feature_table
from banditops.analysis.monitoring import traffic
from banditops.analysis.policies import meeting
from banditops.analysis.sharding import prepare_frame
from banditops.analysis.window import Scope, Window
from banditops.defaults import EVERYONE, PropensityModel
from banditops.errors import SettingsError
from banditops.health import Check
from banditops.logs.reduction import NO_DETAIL, Detail
from banditops.report.notebook import ArmTable, as_html, plot_features

if TYPE_CHECKING:
    from banditops.logs.frame import Logs
    from banditops.report.canvas import Chart


@dataclass(frozen=True)
class ArmComparison:
    ctr: ArmTable
    differences: pd.DataFrame  # the rows of `arm_difference`
    gaps: pd.DataFrame  # the rows of `ctr_gap`

    def plot(self, segment: str | None = None) -> "Chart":
        """Each arm's naive and corrected CTR."""
        return self.ctr.plot(segment)

    def _repr_html_(self) -> str:
        headline = self.ctr[self.ctr["headline"]]
        return as_html(
            {".ctr, the headline rows": headline, ".differences": self.differences, ".gaps": self.gaps}
        )


@dataclass(frozen=True)
class Heterogeneity:
    features: pd.DataFrame  # the rows of `heterogeneity`
    segments: ArmTable  # the rows of `arm_ctr` for the confirmed features, if there are any
    _effects: Callable[[], Effects] = field(repr=False)

    def effects(self, contexts: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
        """Each arm's gain over the `baseline` arm, by default the first, with a 95% interval.

        One row for each context and other arm, indexed as `contexts` is.
        """
        return self._effects().at(contexts, baseline)

    def plot(self) -> "Chart":
        """Each feature's importance."""
        return plot_features(self.features)

    def _repr_html_(self) -> str:
        headline = self.segments if self.segments.empty else self.segments[self.segments["headline"]]
        return as_html({".features": self.features, ".segments, the headline rows": headline})


def arm_ctr(
    logs: "Logs", segments: Iterable[str] = (), *, propensity_model: PropensityModel = "auto"
) -> ArmTable:
    """The rows of `arm_ctr`, overall and where each SQL condition holds. Act on those marked `headline`."""
    return ArmTable(_score_arms(logs, segments, propensity_model)[1].ctr())


def compare_arms(
    logs: "Logs", segments: Iterable[str] = (), *, propensity_model: PropensityModel = "auto"
) -> ArmComparison:
    """As `arm_ctr`, with the differences between arms and the causes of the naive table's bias."""
    return _comparison(*_score_arms(logs, segments, propensity_model))


def heterogeneity(logs: "Logs", *, propensity_model: PropensityModel = "auto") -> Heterogeneity:
    """Which features change how the arms compare."""
    window = prepare_frame(logs, NO_DETAIL, propensity_model)
    found = discover(window)
    scores = ArmScores(window, found.all_segments) if found.segments else None

    @cache
    def effects() -> Effects:
        strengths = {name: each.strength for name, each in found.drivers.items() if each.worth_modelling}
        if any(logs.features[name] == "number" for name in strengths):
            return Effects(
                prepare_frame(logs, Detail(every_number=True), propensity_model), strengths, found.patchy
            )
        return Effects(window, strengths, found.patchy)

    return Heterogeneity(
        feature_table(window, found, scores), ArmTable(scores.ctr() if scores else None), effects
    )


def analyze_window(window: Window, segments: Iterable[str]) -> tuple[dict[str, pd.DataFrame], list[Check]]:
    """Every table of the causal analysis by its name, and its health checks."""
    found, named = discover(window), _named_segments(segments)
    scores = ArmScores(window, named | found.all_segments | named)
    arms = _comparison(window, scores)
    checks = [window.check, check_evidence(arms.ctr)]
    if scores.problems:
        checks.append(Check("segments", "fail", _problems(scores)))
    tables = {"arm_ctr": arms.ctr, "arm_difference": arms.differences, "ctr_gap": arms.gaps}
    return tables | {
        "heterogeneity": feature_table(window, found, scores),
        "traffic": traffic(window),
    }, checks


def _score_arms(logs: "Logs", segments: Iterable[str], model: PropensityModel) -> tuple[Window, ArmScores]:
    segments = [segments] if isinstance(segments, str) else list(segments)
    window = prepare_frame(logs, needed_detail(segments, logs.features), model)
    scores = ArmScores(window, _named_segments(segments))
    if scores.problems:
        raise SettingsError(_problems(scores))
    return window, scores


def _comparison(window: Window, scores: ArmScores) -> ArmComparison:
    ctr = scores.ctr()
    return ArmComparison(ArmTable(ctr), scores.differences(), explain_gaps(window, ctr))


def _named_segments(conditions: Iterable[str]) -> dict[str, Scope | None]:
    return {EVERYONE: None, **{condition: meeting(condition) for condition in conditions}}


def _problems(scores: ArmScores) -> str:
    return " ".join(f"Segment {segment!r}: {problem}." for segment, problem in scores.problems.items())
