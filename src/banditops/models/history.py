"""The batches that a bandit has learned from, where there is no workspace to keep them."""

from collections.abc import Sequence

import pandas as pd

from banditops.errors import LogError
from banditops.logs.bins import Bins
from banditops.logs.counts import Counts
from banditops.logs.frame import Logs
from banditops.models.sample import MOST_DAYS

TOTALS = {"n": "sum", "r": "sum", "rr": "sum", "min_r": "min", "max_r": "max"}


def extended(earlier: Counts | None, bins: Bins, logs: Logs, features: Sequence[str]) -> tuple[Counts, Bins]:
    """The days of the batch follow those before it. A batch without times is one day."""
    batch, bins = logs.counts_like(bins)
    kinds = batch.kinds(features)
    for name, kind in earlier.features.items() if earlier else ():
        # A column with no value has no kind of its own.
        if batch.contexts[name].isna().all():
            kinds[name] = kind
        elif earlier and kind != kinds[name] and earlier.contexts[name].notna().any():
            raise LogError(f"Feature {name!r} is now a {kinds[name]}, but was a {kind} before.")
    keys = {f"feature_{index}": batch.contexts[name] for index, name in enumerate(features)}
    cells = batch.cells[["arm", "slot", *TOTALS]].assign(
        day=batch.day + (earlier.days if earlier else 0), **keys
    )
    cells = pd.concat([earlier and earlier.cells, cells], ignore_index=True)
    for key, kind in zip(keys, kinds.values(), strict=True):
        if kind != "category":
            cells[key] = cells[key].astype("Float64").astype(float)
    if (oldest := cells["day"].max() + 1 - MOST_DAYS) > 0:
        cells["day"] = (cells["day"] - oldest).clip(lower=0)
        groups = cells.groupby(["day", "slot", "arm", *keys], dropna=False, observed=True, as_index=False)
        cells = groups.agg(TOTALS)
    return Counts(cells, kinds), bins
