"""Whether a candidate deserves an RCT."""

import math
from typing import Any

from scipy.special import ndtri

from banditops.analysis.estimators import Evidence
from banditops.analysis.moments import R
from banditops.analysis.weights import FEWEST_EFFECTIVE_ROWS
from banditops.units import Unit

# The chance of any wrong `promote`, or any wrong `reject`, over all candidates and a month of daily looks.
ERROR_RATE = 0.05
LOOKS = 30
RCT_Z = float(ndtri(0.975) + ndtri(0.8))  # two-sided at 5%, with 80% power


def judge(evidence: Evidence, candidates: int, assumed: bool, are_clicks: bool = True) -> dict[str, Any]:
    """With `assumed`, the propensities rest on the features alone."""
    lift, (lower, upper) = evidence.lift(tail=ERROR_RATE / LOOKS / candidates)
    moments, unit = evidence.moments, Unit(are_clicks)
    span = f"The lift is {unit.change(lift)} ({unit.number(lower, '+')} to {unit.number(upper, '+')})"
    if math.isnan(lift):
        span = f"The lift is anywhere from {unit.number(lower, '+')} to {unit.change(upper)}"
    verdict, requests = "undecided", None
    if not moments.impressions:
        finding = "Cannot tell: the log never made one of this policy's choices"
    elif moments.ess < FEWEST_EFFECTIVE_ROWS:
        finding = (
            f"Cannot tell: the evidence is worth under {FEWEST_EFFECTIVE_ROWS} requests, and one request "
            f"has a weight of {moments.largest_weight:,.0f}. It needs more exploration, or at least "
            f"{FEWEST_EFFECTIVE_ROWS / moments.ess:.1f} times this traffic"
        )
    elif lower > 0:
        verdict, requests = "promote", _rct_requests(evidence, lower if math.isnan(lift) else lift)
        finding = f"{span}. An even RCT against production needs about {requests:,} requests"
    elif upper < 0:
        verdict, finding = "reject", f"{span}: worse than production"
    elif evidence.unsupported:
        finding = f"{span}. Only exploring the choices that the log never makes can settle it"
    else:
        finding = f"{span}. {_traffic_needed(lift, lift - lower if lift > 0 else upper - lift)}"
    behind = f"{moments.clicks:,.0f} clicks" if are_clicks else f"a reward of {moments.clicks:,.6g}"
    basis = (
        f"Effective sample size {moments.ess:,.0f} of {moments.rows:,.0f} impressions, {behind} behind it, "
        f"{evidence.unsupported:.1%} of choices unsupported"
    )
    if moments.deferred:
        basis += f". On {moments.deferred:.1%} its arms are not eligible, and it does as production did"
    if assumed:
        basis += ". This assumes that the features explain the log's choices"
    return _row(verdict, f"{finding}. {basis}.", lift, lower, upper, requests)


def not_evaluated(error: str) -> dict[str, Any]:
    return _row("undecided", f"Not evaluated: {error}", math.nan, math.nan, math.nan, None)


def _row(
    verdict: str, reason: str, lift: float, lower: float, upper: float, rct: int | None
) -> dict[str, Any]:
    bounds = {"lift": lift, "lift_lower": lower, "lift_upper": upper}
    return {**bounds, "verdict": verdict, "reason": reason, "rct_requests": rct}


def _traffic_needed(lift: float, margin: float) -> str:
    if margin >= 10 * abs(lift):
        return "It cannot be told from production, and over 100 times this traffic may not change that"
    return f"A lift of this size would show with about {(margin / lift) ** 2:.1f} times this traffic"


def _rct_requests(evidence: Evidence, lift: float) -> int:
    """Both groups together. The candidate's mean square grows with its mean, which is exact for clicks."""
    moments, low = evidence.moments, evidence.possible.lower
    mean = float(moments.means[R])
    variance = float(moments.products[R, R]) / moments.rows - mean**2
    above = mean - low
    candidates = max(0.0, (variance + above**2) * (above + lift) / above - (above + lift) ** 2)
    return 2 * math.ceil(RCT_Z**2 * (variance + candidates) / lift**2)
