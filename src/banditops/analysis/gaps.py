"""Why an arm's naive CTR differs from its corrected one: the requests that it was shown to."""

import numpy as np
import pandas as pd

from banditops.analysis.forecasts import periods
from banditops.analysis.survey import ROWS, SHOWN
from banditops.analysis.window import Window
from banditops.defaults import EVERYONE
from banditops.models.sampling import keep_rewarded

MOST_CELLS = 10_000


def explain_gaps(window: Window, ctr: pd.DataFrame) -> pd.DataFrame:
    """An Oaxaca-Blinder decomposition. The row with no feature is what the others leave unexplained.

    A feature's part is how much more of each level the arm got, times what that level does to its CTR.
    """
    counts, (encoder, contexts) = window.counts, window.timed
    cells, weight = keep_rewarded(counts["n"], counts["n"], MOST_CELLS)
    design = encoder.design(contexts.codes[contexts.index[cells]])
    weighted = design.T * weight * counts["n"][cells] / counts["n"].sum()
    effects = np.linalg.solve(
        weighted @ design + 1e-6 * np.eye(encoder.width),
        weighted @ window.hindsight.rewards(counts, cells, window.period[cells]),
    )
    parts = pd.DataFrame(index=pd.Index(counts.arms, name="arm"))
    for at, feature in enumerate(encoder.features):
        if at < len(window.encoder.features):
            table = window.survey.tables[at + 1].sum(axis=1)
        else:
            table = np.eye(feature.size)[periods(counts)].T @ window.survey.tables[0][:, :, 0]
        shown, eligible = table[SHOWN], table[ROWS]
        surplus = shown / shown.sum(axis=0) - eligible / eligible.sum(axis=0)
        parts[feature.name] = (surplus * effects[encoder.owner == at + 1]).sum(axis=0)

    overall = ctr[ctr["segment"] == EVERYONE].set_index("arm")
    gap = (
        overall.loc[overall["estimator"] == "naive", "estimate"]
        - overall.loc[overall["headline"], "estimate"]
    )
    rows = [
        {"arm": arm, "feature": feature, "gap": gap[arm], "contribution": contribution}
        for arm, own in parts.iterrows()
        for feature, contribution in (
            *own.sort_values(key=abs, ascending=False).items(),
            (None, gap[arm] - own.sum()),
        )
    ]
    return window.dated(pd.DataFrame(rows).astype({"feature": "string"}))
