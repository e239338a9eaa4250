"""Whether a new model may go live."""

import numpy as np
import pandas as pd

from banditops.analysis.intervals import difference_interval
from banditops.analysis.learned import serving_policy
from banditops.analysis.scoring import score_policies
from banditops.analysis.window import Window
from banditops.arrays import Mask
from banditops.logs.counts import Counts
from banditops.models.bandit import Bandit

TAIL = 0.005
MOST_CELLS, MOST_TESTED_CELLS = 20_000, 200_000


def objection(window: Window, new: Bandit, live: Bandit | None) -> str | None:
    """Why not, if there is a reason. The live model has not seen the window's last day."""
    model, counts = new.model, window.counts
    if model is not None and not (np.isfinite(model.mean).all() and np.isfinite(model.covariance).all()):
        return "its coefficients are not all finite"
    if live is None or not set(live.features) <= set(counts.features):
        return None
    # The new model has seen every day, so a twin stands in for it that has not seen half of the last.
    newest = window.shards[-1]()
    unseen, contexts = _unseen(newest), newest.codes(window.encoder)
    drawn = np.random.default_rng(0).random(len(contexts.codes)) * unseen.sum() < MOST_TESTED_CELLS
    # The scorer needs halves of its own, and they must not depend on the arm.
    cells = newest.cells.assign(fold=(newest["fold"].astype(int) // 2 + contexts.index) % 2)
    cells = cells[unseen & drawn[contexts.index]].reset_index(drop=True)
    if len(cells) < 2:
        return None
    test = Window(Counts(cells, counts.features))
    bandits = {"twin": Bandit(**new.settings).fit(counts, ~_unseen(counts)), "live": live}
    if not all(set(bandit.arms) & set(test.counts.arms) for bandit in bandits.values()):
        return None
    scores, _ = score_policies(test, {name: serving_policy(each) for name, each in bandits.items()})
    twin, old = (scores[name]["estimated"].centred_interval(TAIL) for name in bandits)
    if difference_interval(*twin, *old).upper >= 0:
        return None
    return (
        f"on {cells['n'].sum():,} impressions that neither had seen, it earns {twin[0]:.4g} and the live "
        f"model {old[0]:.4g}"
    )


def _unseen(counts: Counts) -> Mask:
    return counts.on_last_day & (counts.half == 1)


def version_rows(window: Window, bandit: Bandit, published: bool) -> pd.DataFrame:
    """The rows of `model_versions`: the share of the last day's requests that each arm would get."""
    counts = window.counts
    last = np.flatnonzero(counts.on_last_day)
    cells = last[:: len(last) // MOST_CELLS + 1]
    shares = np.average(bandit.probabilities(counts.contexts.iloc[cells]), axis=0, weights=counts["n"][cells])
    about = {"version": bandit.version, "policy": bandit.policy, "impressions": int(counts.whole["n"].sum())}
    return window.dated(pd.DataFrame(about | {"published": published, "arm": bandit.arms, "share": shares}))
