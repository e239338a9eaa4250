"""For whom the arms differ: the confirmed features, and the segments that show it."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd

from banditops.analysis.arms import ArmScores
from banditops.analysis.conditions import partition
from banditops.analysis.contrasts import PAIRED_LEVELS, Contrasts
from banditops.analysis.drivers import Driver, find_drivers
from banditops.analysis.policies import meeting
from banditops.analysis.residuals import FEWEST_ARM_CLICKS, find_residuals
from banditops.analysis.window import Scope, Window
from banditops.errors import listing

FEWEST_CLICKS = 40
FEW_VALUES = 12
FINDINGS = {
    True: "the best arm changes",
    False: "the size of the effect varies, and one arm is best in each of its segments",
    None: "the size of the effect varies. Whether the best arm changes cannot be told yet",
}


@dataclass
class Discovery:
    """By the features' names."""

    untested: dict[str, str]  # why
    drivers: dict[str, Driver] = field(default_factory=dict)
    segments: dict[str, dict[str, Scope]] = field(default_factory=dict)  # by their conditions
    calibration: float = np.nan
    patchy: list[str] = field(default_factory=list)  # arms that part of the traffic never gets

    @property
    def all_segments(self) -> dict[str, Scope]:
        return {
            condition: scope for segments in self.segments.values() for condition, scope in segments.items()
        }


def discover(window: Window) -> Discovery:
    counts = window.counts
    varying = {
        each.name: at for at, each in enumerate(window.encoder.features) if each.name in counts.features
    }
    untested = {name: _why_unused(window, name) for name in counts.features if name not in varying}
    if not varying:
        return Discovery(untested)
    if len(counts.arms) < 2:
        return Discovery(untested | dict.fromkeys(varying, "the log has fewer than two arms"))
    if window.deterministic:
        return Discovery(untested | dict.fromkeys(varying, "a deterministic log compares no arms"))
    residuals = find_residuals(window)
    if residuals.clicks[residuals.compared.any(axis=0)].sum() < FEWEST_CLICKS:
        reason = (
            f"there are too few clicks. It takes two arms with {FEWEST_ARM_CLICKS} each and {FEWEST_CLICKS} "
            f"in all, but once weighted, the second arm's are worth {np.sort(residuals.clicks)[-2]:.0f}"
        )
        return Discovery(untested | dict.fromkeys(varying, reason))
    contrasts = Contrasts(window, residuals)
    drivers, calibration = find_drivers(window, residuals, contrasts, list(varying.values()))
    segments = {
        name: _segments(window, contrasts, at, drivers[at].partner)
        for name, at in varying.items()
        if drivers[at].confirmed
    }
    patchy = [counts.arms[at] for at in np.flatnonzero(contrasts.patchy.any(axis=0))]
    return Discovery(
        untested, {name: drivers[at] for name, at in varying.items()}, segments, calibration, patchy
    )


def feature_table(window: Window, discovery: Discovery, scores: ArmScores | None) -> pd.DataFrame:
    """The rows of the `heterogeneity` report. The scores cover the discovery's segments."""
    features, total = window.encoder.features, sum(each.strength for each in discovery.drivers.values())
    rows: list[tuple[object, ...]] = [
        (name, 0.0, np.nan, False, None, f"Not tested: {why}.") for name, why in discovery.untested.items()
    ]
    for name, driver in discovery.drivers.items():
        changes, note = None, "Not confirmed."
        if driver.confirmed and scores is not None:
            segments = discovery.segments[name]
            best = [each for segment in segments if (each := scores.may_be_best(segment, len(segments)))]
            # Two features together can reverse what neither does alone.
            settled = len(best) > 1 and len(set.union(*best)) == 1 and len(discovery.segments) == 1
            changes = True if not set.intersection(*best) else False if settled else None
            partner = "" if driver.partner is None else f" together with {features[driver.partner].name!r}"
            note = f"Confirmed{partner}: {FINDINGS[changes]}."
        elif driver.explained_by is not None:
            note = f"Not confirmed: it adds nothing to {features[driver.explained_by].name!r}."
        if discovery.patchy and not driver.confirmed:
            note += f" Part of the traffic never gets {listing(discovery.patchy, 3)}, which limits the test."
        rows.append((name, driver.strength / (total or 1), driver.p_value, driver.confirmed, changes, note))
    types = {
        "feature": str,
        "importance": float,
        "p_value": float,
        "confirmed": bool,
        "changes_best_arm": "boolean",
    }
    table = pd.DataFrame(rows, columns=[*types, "note"]).astype(types | {"note": str})
    table = table.sort_values(["confirmed", "importance", "p_value"], ascending=[False, False, True])
    return window.dated(table.reset_index(drop=True).assign(calibration_p_value=discovery.calibration))


def _why_unused(window: Window, name: str) -> str:
    if window.counts.contexts[name].nunique() > FEW_VALUES:
        return "none of its values is common, as with an identifier"
    return "it hardly varies"


def _segments(window: Window, contrasts: Contrasts, at: int, partner: int | None) -> dict[str, Scope]:
    """Cut points that were chosen by the earlier half are reported on the later."""
    is_fitted = partner is None and contrasts.is_ordered(at)

    def conditions(at: int) -> list[str]:
        feature = window.encoder.features[at]
        codes: range | tuple[int, ...] = range(len(feature.edges or ()))
        if feature.edges is None:
            codes = range(len(feature.levels))[: None if partner is None else PAIRED_LEVELS]
        elif contrasts.is_ordered(at):
            codes = contrasts.best_cuts(at) if is_fitted else (contrasts.middle(at),)
        return partition(feature, window.counts.features[feature.name], codes)

    sides = [conditions(each) for each in sorted({at, at if partner is None else partner})]
    within = window.later if is_fitted else None
    scopes = {text: meeting(text, within) for text in map(" and ".join, product(*sides))}
    return {text: scope for text, scope in scopes.items() if scope(window.counts).any()}
