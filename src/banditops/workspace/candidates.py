"""The candidates that a workspace's settings describe."""

import pkgutil
import runpy
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from banditops.analysis.candidates import Candidate, Function, Grid, Single, attempt, spell_out
from banditops.errors import CandidateError, suggestion
from banditops.logs.choices import Choices, read_choices
from banditops.logs.columns import Columns
from banditops.workspace.bandits import new_bandit
from banditops.workspace.deliveries import stamp
from banditops.workspace.settings import CandidateSettings
from banditops.workspace.warehouse import Warehouse


def candidates(warehouse: Warehouse, logged_arms: Sequence[str]) -> dict[str, Single]:
    settings = warehouse.settings

    def single(candidate: CandidateSettings) -> Any:
        if candidate.bandit is not None:
            return new_bandit(settings, logged_arms, candidate.bandit)
        if candidate.function is not None:
            return partial(_call, warehouse.root, candidate.function, candidate.file)
        if candidate.table is not None:
            path = warehouse.root / Path(candidate.table).expanduser()
            encoding = settings.logs.encoding if settings.logs else "utf-8"
            return attempt(_table, path, stamp(path), settings.columns.model_dump_json(), encoding)
        return candidate.shares if candidate.rule is None else candidate.rule

    found: dict[str, Candidate] = {
        name: single(candidate) if candidate.grid is None else Grid(single(candidate), **candidate.grid)
        for name, candidate in settings.candidates.items()
    }
    return spell_out(found, settings.columns)


@lru_cache(maxsize=8)
def _table(path: Path, version: str, columns: str, encoding: str) -> Choices:
    """Each day of a window needs it, and a new `version` of the file is read again."""
    return read_choices(path, Columns.model_validate_json(columns, extra="ignore"), encoding)


def _call(root: Path, name: str, file: str | None, contexts: pd.DataFrame, /, **settings: Any) -> Any:
    """The user's code is first run when it is scored, so that it cannot hold back the other steps."""
    return _function(name, file and root / file, file and stamp(root / file))(contexts, **settings)


@lru_cache(maxsize=64)
def _function(name: str, file: Path | None, version: str | None) -> Function:
    """A new `version` of its file is run again."""
    try:
        if not file:
            return pkgutil.resolve_name(name)
        names = runpy.run_path(str(file))
    except (Exception, SystemExit) as error:
        raise CandidateError(f"loading {name} raised {error!r}") from error
    source, _, name = name.rpartition(":")
    if name not in names:
        known = [each for each in names if not each.startswith("_")]
        raise CandidateError(f"{source} does not define {name!r}. {suggestion(name, known)}")
    return names[name]
