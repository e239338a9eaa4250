"""Whether the logged propensities can be those that the arms were drawn with."""

import numpy as np

from banditops.health import Check
from banditops.logs.counts import Counts
from banditops.models.encoding import Contexts, Encoder

NAME = "propensities"
# Thousands of groups are tried, and a small excess is rounding rather than a bug.
CERTAIN_Z = 5.0
HARMFUL_EXCESS = 1.05


def audit_propensities(counts: Counts, encoder: Encoder, contexts: Contexts) -> Check:
    """In any group of requests, one arm's weights add up to the group's size at most, give or take chance.

    Looking within each level of each feature catches a sampler that logs 1/K while it favours different
    arms in different contexts. A shortfall is no proof of a bug: the estimators bound it as unsupported.
    """
    if np.isnan(counts["w"]).any():
        return Check(
            NAME, "warn", "The log has no propensities. Results assume that the features explain its choices."
        )
    arms, everyone = len(counts.arms), np.zeros_like(counts.day)
    groupings = [("overall", everyone)] + [
        (f"for one value of {feature.name!r}", contexts.codes[contexts.index, position])
        for position, feature in enumerate(encoder.features)
    ]
    for when, period in (("over the window", everyone), ("on one day", counts.day)):
        for where, level in groupings:
            group = period * (int(level.max()) + 1) + level
            rows = np.bincount(group, counts["n"])[:, None]
            total, squares = (
                np.bincount(group * arms + counts.arm, counts[name], len(rows) * arms).reshape(-1, arms)
                for name in ("w", "ww")
            )
            wrong = (total - rows > CERTAIN_Z * np.sqrt(squares)) & (total > HARMFUL_EXCESS * rows)
            if wrong.any():
                excess = np.where(wrong, total / np.maximum(rows, 1), 0)
                arm = counts.arms[int(excess.argmax()) % arms]
                message = (
                    f"Arm {arm!r} was shown {excess.max():.2f} times as often as its logged propensities "
                    f"allow, {where} {when}. The headline uses estimated propensities. Check that the "
                    "log holds the probability that each arm was really drawn with."
                )
                return Check(NAME, "fail", message)
    return Check(NAME, "ok", "No arm was shown more often than its logged propensities allow.")
