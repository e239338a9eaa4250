"""Each arm's CTR: as the log shows it, and as it would be if every request got that arm."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from banditops.analysis.estimators import TAIL, Evidence
from banditops.analysis.intervals import Interval, difference_interval
from banditops.analysis.policies import always
from banditops.analysis.scoring import estimate_row, score_policies, weighted_rows
from banditops.analysis.weights import FEWEST_EFFECTIVE_ROWS
from banditops.analysis.window import Scope, Window
from banditops.arrays import Mask
from banditops.defaults import EVERYONE
from banditops.errors import listing
from banditops.health import Check
from banditops.logs.counts import Counts

MOST_PAIRED_ARMS = 20
DIFFERENCE_COLUMNS = {
    "window_start": "datetime64[us]",
    "segment": str,
    "arm": str,
    "other_arm": str,
} | dict.fromkeys(("difference", "ci_lower", "ci_upper"), float)


class ArmScores:
    """Every arm in every segment. Two arms meet on the requests that could get both."""

    def __init__(self, window: Window, segments: Mapping[str, Scope | None]) -> None:
        self._window, self._arms = window, window.counts.arms
        self._pattern = window.survey.patterns

        @cache
        def scope(segment: str, wanted: frozenset[int]) -> Scope:
            return partial(_could_get, list(wanted), segments[segment])

        arms = range(len(self._arms))
        pairs = product(arms, arms) if len(arms) <= MOST_PAIRED_ARMS else zip(arms, arms, strict=True)
        keys = {self._key(segment, *pair) for pair in pairs for segment in segments}
        scores, errors = score_policies(window, {key: always(key[1], scope(key[0], key[2])) for key in keys})
        self._scores, self._first_days = scores, dict.fromkeys(segments, window.counts.days)
        for (segment, *_), score in scores.items():
            self._first_days[segment] = min(self._first_days[segment], score["none"].moments.first_day)
        # Why a segment has no results.
        self.problems = {
            segment: "no request meets it"
            for segment, day in self._first_days.items()
            if day == window.counts.days
        } | {segment: error for (segment, *_), error in errors.items()}
        self._segments = [segment for segment in segments if segment not in self.problems]

    def ctr(self) -> pd.DataFrame:
        rows = []
        for segment in self._segments:
            best, about = self.may_be_best(segment), self._about(segment)
            for at, arm in enumerate(self._arms):
                if score := self._scores.get(self._key(segment, at, at)):
                    estimates = estimate_row(score["none"], "naive"), *weighted_rows(score)
                    rows += [about | {"arm": arm, **row, "may_be_best": at in best} for row in estimates]
        return self._window.dated(pd.DataFrame(rows).assign(are_clicks=self._window.counts.are_clicks))

    def differences(self) -> pd.DataFrame:
        """Every pair both ways round, or with many arms each against the leader."""
        rows = []
        for segment in self._segments:
            leader, about = self._leader(segment), self._about(segment)
            rows += [
                about
                | {"arm": self._arms[arm], "other_arm": self._arms[other], "difference": difference}
                | {"ci_lower": interval.lower, "ci_upper": interval.upper}
                for arm, other, difference, interval in self._pairs(segment, 1)
                if len(self._arms) <= MOST_PAIRED_ARMS or other == leader
            ]
        return self._window.dated(
            pd.DataFrame(rows, columns=list(DIFFERENCE_COLUMNS)).astype(DIFFERENCE_COLUMNS)
        )

    def may_be_best(self, segment: str, segments: int = 1) -> set[int]:
        """The arms that no other beats, allowing for this many segments."""
        beaten = {arm for arm, _, _, interval in self._pairs(segment, segments) if interval.upper < 0}
        return {at for at in range(len(self._arms)) if self._key(segment, at, at) in self._scores} - beaten

    def _key(self, segment: str, arm: int, other: int) -> tuple[str, int, frozenset[int]]:
        return segment, arm, frozenset((self._pattern[arm], self._pattern[other]))

    def _about(self, segment: str) -> dict[str, Any]:
        return {"window_start": self._window.counts.dates[self._first_days[segment]], "segment": segment}

    def _leader(self, segment: str) -> int:
        def assured(at: int) -> float:
            score = self._scores.get(self._key(segment, at, at))
            return score["estimated"].interval("dr").lower if score else -np.inf

        return max(range(len(self._arms)), key=assured)

    def _pairs(self, segment: str, segments: int) -> Iterator[tuple[int, int, float, Interval]]:
        """With intervals that hold for all pairs at once."""
        pairs = list(combinations(range(len(self._arms)), 2))

        @cache
        def summary(key: tuple[str, int, frozenset[int]]) -> tuple[float, tuple[float, Interval]]:
            evidence: Evidence = self._scores[key]["estimated"]
            return evidence.headline, evidence.centred_interval(TAIL / len(pairs) / segments)

        for arm, other in pairs:
            keys = self._key(segment, arm, other), self._key(segment, other, arm)
            if keys[0] in self._scores and keys[1] in self._scores:
                (one, first), (another, second) = map(summary, keys)
                difference = one - another
                lower, upper = difference_interval(*first, *second)
                lower, upper = np.fmin(lower, difference), np.fmax(upper, difference)
                yield arm, other, difference, Interval(lower, upper)
                yield other, arm, -difference, Interval(-upper, -lower)


def check_evidence(table: pd.DataFrame) -> Check:
    headline = table[table["headline"] & (table["segment"] == EVERYONE)]
    weak = headline[(headline["ess"] < FEWEST_EFFECTIVE_ROWS) | (headline["unsupported"] > 0)]
    if weak.empty:
        return Check(
            "evidence",
            "ok",
            f"Every arm has an effective sample size of {headline['ess'].min():,.0f} or more.",
        )
    message = (
        f"The log says little about {len(weak)} of {len(headline)} arms ({listing(weak['arm'], 5)}): their "
        f"effective sample size is under {FEWEST_EFFECTIVE_ROWS}, or some requests could never get them. "
        "More traffic or more exploration would narrow their intervals."
    )
    return Check("evidence", "warn", message)


def _could_get(arms: list[int], segment: Scope | None, counts: Counts) -> Mask:
    sets, index = counts.eligibility
    return sets[:, arms].min(axis=1)[index] & (True if segment is None else segment(counts))
