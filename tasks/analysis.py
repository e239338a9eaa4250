"""Tasks that correct the CTRs and look for heterogeneity."""

from collections.abc import Mapping, Sequence
from datetime import date

import pandas as pd

from banditops.analysis import causal, monitoring
from banditops.errors import listing
from banditops.health import Check
from banditops.simulation import FEATURE_TRUTH
from banditops.tasks.common import report, task
from banditops.workspace.tables import store_tables
from banditops.workspace.warehouse import Warehouse

analyze_window = task(causal.analyze_window)
daily_checks = task(monitoring.daily_checks)


@task
def save_analysis(
    warehouse: Warehouse, day: date, tables: Mapping[str, pd.DataFrame], checks: Sequence[Check]
) -> None:
    if warehouse.settings.simulation:
        tables["heterogeneity"]["truth"] = tables["heterogeneity"]["feature"].map(FEATURE_TRUTH)
    store_tables(warehouse, "analyze", day, tables, checks)
    arms, features = tables["arm_ctr"]["arm"].nunique(), tables["heterogeneity"]
    confirmed = listing(features.loc[features["confirmed"], "feature"]) or "none"
    found = (
        f"Confirmed features: {confirmed}"
        if features["p_value"].notna().any()
        else "No feature could be tested"
    )
    report(day, "analyze", f"{arms} arms corrected. {found}.")
