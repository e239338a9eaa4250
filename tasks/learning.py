"""Tasks that update the bandit."""

from datetime import date

from banditops.analysis.safety import objection, version_rows
from banditops.analysis.window import Window
from banditops.errors import SettingsError, WorkspaceError, listing
from banditops.health import Check
from banditops.models.bandit import Bandit
from banditops.tasks.common import report, task
from banditops.workspace.bandits import live_before, new_bandit, store_model
from banditops.workspace.manifest import version_of
from banditops.workspace.tables import store_tables
from banditops.workspace.warehouse import Warehouse


@task
def fit_bandit(warehouse: Warehouse, day: date, window: Window) -> Bandit:
    logged = window.counts.arms
    bandit = new_bandit(warehouse.settings, logged)
    # On earlier days, today's arms may not have started yet.
    if day == warehouse.newest_day and not set(bandit.arms) & set(logged):
        raise SettingsError(f"None of `bandit.arms` is in the logs, whose arms are {listing(logged)}.")
    return bandit.fit(window.counts)


@task
def vet_model(warehouse: Warehouse, day: date, bandit: Bandit, window: Window) -> str | None:
    try:
        live = live_before(warehouse, day)
    except WorkspaceError:  # a damaged live model is no reason to keep a sound one back
        live = None
    # Other settings and retired arms are the operator's choice, even where they earn less.
    is_alike = (
        live and live.settings | {"arms": bandit.arms} == bandit.settings and {*live.arms} <= {*bandit.arms}
    )
    return objection(window, bandit, live if is_alike else None)


@task
def save_model(warehouse: Warehouse, day: date, bandit: Bandit, window: Window, refusal: str | None) -> None:
    rows = window.counts["n"].sum()
    about = f"Model {bandit.version} has {len(bandit.arms)} arms, from {rows:,.0f} impressions."
    check = Check("model", "ok", about)
    if refusal:
        check = Check("model", "fail", f"{about} It is not published: {refusal}.")
    elif rollback := warehouse.manifest.rollback:
        kept = f"A rollback keeps {version_of(rollback.file)} live, until `banditops rollback --release`."
        check = Check("model", "warn", f"{about} {kept}")
    files = {"refused_model" if refusal else "model": [store_model(warehouse, day, bandit)]}
    table = version_rows(window, bandit, published=not refusal)
    store_tables(warehouse, "update", day, {"model_versions": table}, [check], files)
    report(day, "update", check.message)
