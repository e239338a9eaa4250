"""Tasks that update the bandit."""

from datetime import date

from banditops.analysis.window import Window
from banditops.errors import SettingsError, listing
from banditops.health import Check
from banditops.models.bandit import Bandit
from banditops.tasks.common import report, task
from banditops.workspace.bandits import new_bandit, store_model
from banditops.workspace.warehouse import Warehouse


@task
def fit_bandit(warehouse: Warehouse, window: Window) -> Bandit:
    logged = window.counts.arms
    bandit = new_bandit(warehouse.settings, logged)
    if not set(bandit.arms) & set(logged):
        raise SettingsError(f"None of `bandit.arms` is in the logs, whose arms are {listing(logged)}.")
    return bandit.fit(window.counts)


@task
def save_model(warehouse: Warehouse, day: date, bandit: Bandit, window: Window) -> None:
    rows = window.counts["n"].sum()
    message = f"Model {bandit.version} has {len(bandit.arms)} arms, from {rows:,.0f} impressions."
    store_model(warehouse, day, bandit, Check("model", "ok", message))
    report(day, "update", message)
