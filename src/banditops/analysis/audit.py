"""Whether the logged propensities can be those that the arms were drawn with."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from banditops.analysis.survey import SHOWN, Survey, paired_tables
from banditops.arrays import Floats, Mask
from banditops.defaults import CERTAIN_CHOICE, CERTAIN_SHARE
from banditops.errors import listing
from banditops.health import Check
from banditops.logs.counts import Counts
from banditops.models.encoding import Encoder

NAME = "propensities"
# Thousands of groups are tried, and a small excess is rounding rather than a bug.
CERTAIN_Z = 5.0
HARMFUL_EXCESS = 1.05
DOMINANT_WEIGHT = 0.1
REMEDY = (
    "The headline estimates them from the features instead. Check that the log holds the probability that "
    "each arm was really drawn with."
)


@dataclass(frozen=True)
class Audit:
    sound: Mask  # for each day, whether its logged propensities can be used
    faults: dict[int, str]  # why not, by day


def audit_propensities(counts: Counts, encoder: Encoder, survey: Survey) -> Audit:
    whole, glance = counts.whole, Counts(survey.glance, counts.features, counts.whole)
    logged = np.bincount(whole.day, np.isnan(whole["w"])) == 0
    # A weighted sample has neither whole contexts nor their real sizes.
    faults = _impossible_sums(glance if counts.larger else counts, encoder, logged)
    faults |= _excess_weight(survey, glance, encoder, _without(logged, faults))
    return Audit(_without(logged, faults), faults)


def is_deterministic(counts: Counts, weights: Floats) -> bool:
    """Whether the log chose with certainty, given each cell's sum of weights."""
    certain = counts["n"] >= CERTAIN_CHOICE * weights
    return len(counts.arms) > 1 and bool(counts["n"][certain].sum() >= CERTAIN_SHARE * counts["n"].sum())


def check_propensities(counts: Counts, audit: Audit, deterministic: bool) -> Check:
    """The row of `health`. Only the newest day fails it, so it recovers when the log does."""
    if audit.faults:
        newest = max(audit.faults)
        others = f" They are wrong on {len(audit.faults)} of {len(audit.sound)} days." * (
            len(audit.sound) > 1
        )
        message = f"{audit.faults[newest]}{others} {REMEDY}"
        return Check(NAME, "fail" if newest == len(audit.sound) - 1 else "warn", message)
    findings = []
    if not audit.sound.all():
        days = f" on {(~audit.sound).sum()} of {len(audit.sound)} days" * bool(audit.sound.any())
        findings.append(f"The log has no propensities{days}. Results assume that the features explain it.")
    if deterministic:
        findings.append(
            "The logging policy is deterministic or nearly so. What it never chose is bounded, not "
            "estimated: add exploration to compare arms and candidates."
            + " If its choices were random after all, leave `propensity` out."
            * bool(audit.sound.all())
        )
    elif audit.sound.all() and (top := counts["max_w"].max()) > DOMINANT_WEIGHT * counts["w"].sum():
        arm, total = counts.arms[counts.arm[counts["max_w"].argmax()]], counts["w"].sum()
        findings.append(
            f"One impression of arm {arm!r} has a propensity of {1 / top:.2g} and {top / total:.0%} of all "
            f"the weight, which leaves an effective sample size of {total**2 / counts['ww'].sum():,.1f} "
            f"from {counts['n'].sum():,.0f} rows. IPW and SNIPW from these weights cannot be trusted. An "
            "exploration floor prevents this."
        )
    if findings:
        return Check(NAME, "warn", " ".join(findings))
    return Check(NAME, "ok", "No arm was shown more often than its logged propensities allow.")


def _without(days: Mask, faults: dict[int, str]) -> Mask:
    return days & ~np.isin(range(len(days)), list(faults))


def _excess_weight(survey: Survey, glance: Counts, encoder: Encoder, days: Mask) -> dict[int, str]:
    """In any group of requests, one arm's weights add up to the group's size at most, give or take chance.

    Looking within the levels of features catches a sampler that logs 1/K while it favours different arms in
    different contexts. A shortfall is no proof of a bug: the estimators bound it as unsupported.
    """
    if not days.any():
        return {}
    daily: dict[int, str] = {}
    pooled = None
    singly = zip([(), *((each.name,) for each in encoder.features)], survey.tables, strict=True)
    for features, layers in chain(singly, paired_tables(glance, encoder)):
        table = np.where(days[:, None, None], layers[:SHOWN], 0)
        # What one day is too small to show, the days together may.
        rows, total, squares = np.concatenate([table, table.sum(axis=1, keepdims=True)], axis=1)
        wrong = (total - rows > CERTAIN_Z * np.sqrt(squares)) & (total > HARMFUL_EXCESS * rows)
        for day in np.flatnonzero(wrong.any(axis=(1, 2))).tolist():
            excess = np.where(wrong[day], total[day] / np.maximum(rows[day], 1), 0)
            arm = glance.arms[int(excess.argmax()) % len(glance.arms)]
            where = f" for one value of {listing(features)}" * bool(features)
            fault = (
                f"Arm {arm!r} was shown {excess.max():.2f} times as often as its logged propensities allow"
            )
            if day < len(days):
                daily.setdefault(day, f"{fault}{where}.")
            else:
                pooled = pooled or f"{fault}{where}."
    if daily:
        return daily | _excess_weight(survey, glance, encoder, _without(days, daily))
    return dict.fromkeys(np.flatnonzero(days).tolist(), pooled) if pooled else {}


def _impossible_sums(counts: Counts, encoder: Encoder, days: Mask) -> dict[int, str]:
    """Propensities that follow from the features alone must add up to 1 at most in each context."""
    arms, (sets, eligible) = len(counts.arms), counts.eligibility
    faults, contexts = {}, counts.codes(encoder)
    for day in np.flatnonzero(days).tolist():
        cells = np.flatnonzero(counts.day == day)
        context = contexts.index[cells] * len(sets) + eligible[cells]
        pair, pairs = pd.factorize(context * arms + counts.arm[cells])
        rows, total, squares = (np.bincount(pair, counts[name][cells]) for name in ("n", "w", "ww"))
        constant = rows[rows > 1].sum() >= max(100, rows.sum() / 2) and np.allclose(total**2, rows * squares)
        # 1, or an even draw, may come from a choice or a shortlist that the features do not show.
        if not constant or np.allclose(total / rows, np.rint(total / rows), rtol=0.01):
            continue
        context = pd.factorize(pairs // arms)[0]
        sums = np.bincount(context, rows / total)
        # A whole number may be several placements, each with arms of its own.
        whole = abs(sums.max() - round(sums.max())) < 0.02
        if not whole and rows[sums[context] > HARMFUL_EXCESS].sum() > 0.2 * rows.sum():
            faults[day] = f"In one context, the arms' logged propensities add up to {sums.max():.2f}."
    return faults
