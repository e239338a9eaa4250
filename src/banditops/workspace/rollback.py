"""Putting an earlier model back."""

from datetime import date
from pathlib import Path

from banditops.errors import SettingsError, suggestion
from banditops.models.bandit import Bandit
from banditops.workspace.manifest import Rollback, version_of
from banditops.workspace.writing import writing


def roll_back(root: Path, version: str | None) -> str:
    """Keeps this version live until it is released, or else the one published before the live one."""
    with writing(root) as warehouse:
        manifest = warehouse.manifest
        live = manifest.live_model()
        if live is None:
            raise SettingsError(f"{root} has no model yet. `banditops run` makes one.")
        if version is None:
            earlier = [
                file
                for file in manifest.table_files("model")
                if file < live and version_of(file) != version_of(live)
            ]
            if not earlier:
                raise SettingsError(f"No model was published before {version_of(live)}, which is live.")
            file = earlier[-1]
        else:
            stored = {
                version_of(path.name): path for path in sorted((warehouse.root / live).parent.glob("*-*.npz"))
            }
            if version not in stored:
                raise SettingsError(f"There is no model {version!r}. {suggestion(version, reversed(stored))}")
            file = warehouse.relative(stored[version])
        Bandit.load(warehouse.root / file)  # a damaged file must not go live
        manifest.rollback = Rollback(file=file, since=max(manifest.steps["update"], default=date.min))
        warehouse.commit()
        return file


def end_rollback(root: Path) -> str | None:
    """Gives the model that is then live."""
    with writing(root) as warehouse:
        warehouse.manifest.rollback = None
        warehouse.commit()
        return warehouse.manifest.live_model()
