"""Each arm's CTR: as the log shows it, and as it would be if every request got that arm."""

from typing import TYPE_CHECKING

import pandas as pd

from banditops.analysis.policies import always
from banditops.analysis.preparation import prepare
from banditops.analysis.scoring import estimate_row, score_policies, weighted_rows
from banditops.analysis.weights import FEWEST_EFFECTIVE_ROWS
from banditops.analysis.window import Window
from banditops.errors import listing
from banditops.health import Check
from banditops.logs.counts import NO_DETAIL

if TYPE_CHECKING:
    from banditops.logs.frame import Logs


def arm_ctr(logs: "Logs") -> pd.DataFrame:
    """The rows of the `arm_ctr` report. Act on those marked `headline`."""
    return correct_arms(prepare(logs.counts, NO_DETAIL, "auto"))


def correct_arms(window: Window) -> pd.DataFrame:
    sets, index = window.counts.eligibility
    policies = {arm: always(at, sets[index, at].take) for at, arm in enumerate(window.counts.arms)}
    scores, _ = score_policies(window, policies)
    rows = [
        {"segment": "all", "arm": arm, **row}
        for arm, score in scores.items()
        for row in (estimate_row(score["none"], "naive"), *weighted_rows(score))
    ]
    return window.dated(pd.DataFrame(rows))


def check_evidence(table: pd.DataFrame) -> Check:
    headline = table[table["headline"]]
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
