"""Tasks that correct the CTRs and look for heterogeneity."""

from datetime import date

import pandas as pd

from banditops.analysis.arms import check_evidence, correct_arms
from banditops.analysis.forest import find_heterogeneity
from banditops.analysis.window import Window
from banditops.errors import listing
from banditops.tasks.common import report, task
from banditops.workspace.tables import store_tables
from banditops.workspace.warehouse import Warehouse

correct_arm_ctr = task(correct_arms)
grow_causal_forest = task(find_heterogeneity)


@task
def save_analysis(
    warehouse: Warehouse, day: date, window: Window, arms: pd.DataFrame, features: pd.DataFrame
) -> None:
    tables = {"arm_ctr": arms, "heterogeneity": features}
    store_tables(warehouse, "analyze", day, tables, [window.check, check_evidence(arms)])
    confirmed = listing(features.loc[features["confirmed"], "feature"]) or "none"
    report(day, "analyze", f"{len(window.counts.arms)} arms corrected. Confirmed features: {confirmed}.")
