"""The bandits that a workspace's settings describe, and its model versions."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from banditops.models.bandit import Bandit
from banditops.workspace.files import replacing
from banditops.workspace.reports import LIVE_MODEL
from banditops.workspace.settings import SIMULATED_ARMS, BanditChanges, Settings
from banditops.workspace.warehouse import Warehouse


def new_bandit(
    settings: Settings, logged_arms: Sequence[str], changes: BanditChanges | None = None
) -> Bandit:
    everything: dict[str, Any] = {
        "arms": SIMULATED_ARMS if settings.simulation else logged_arms,
        "features": settings.columns.features,
    }
    chosen = settings.bandit.model_dump(exclude={"window_days"}, exclude_none=True)
    return Bandit(**(everything | chosen | (changes.model_dump(exclude_unset=True) if changes else {})))


def live_before(warehouse: Warehouse, day: date) -> Bandit | None:
    file = warehouse.manifest.live_model(before=day)
    return None if file is None else Bandit.load(warehouse.root / file)


def store_model(warehouse: Warehouse, day: date, bandit: Bandit) -> str:
    """Earlier versions stay, since logs may name them."""
    path = (warehouse.root / LIVE_MODEL).with_name(f"{day}-{bandit.version}.npz")
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as draft:
        bandit.save(draft)
    return warehouse.relative(path)
