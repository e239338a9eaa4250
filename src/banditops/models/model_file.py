"""A bandit on disk: a numpy archive with a JSON header. It holds no pickle."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from banditops.errors import WorkspaceError
from banditops.models.encoding import Encoder, Feature
from banditops.models.model import ArmModel, Term

FORMAT = 1


def write_model(path: Path, settings: dict[str, Any], model: ArmModel | None) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **_arrays(settings, model))


def read_model(path: Path) -> tuple[dict[str, Any], ArmModel | None]:
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays["header"].tobytes())
        version = header["format"]
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        from banditops.faults import is_system_fault  # loads DuckDB, which a server can do without

        if is_system_fault(error):
            raise
        cause = error.strerror if isinstance(error, OSError) else "it is damaged, or not a banditops model"
        raise WorkspaceError(f"Model {path} cannot be read: {cause}.") from None
    if version > FORMAT:
        raise WorkspaceError(
            f"Model {path} has format {version}, from a newer banditops. Upgrade to read it."
        )
    if "mean" not in arrays:
        return header["settings"], None
    encoder = Encoder([Feature(**feature) for feature in header["features"]])
    terms = [Term(tuple(features), arrays[f"basis_{at}"]) for at, features in enumerate(header["terms"])]
    fitted = arrays["mean"], arrays["covariance"], arrays["trials"]
    return header["settings"], ArmModel(encoder, terms, *fitted)


def fingerprint_model(settings: dict[str, Any], model: ArmModel | None) -> str:
    """Equal for bandits that choose alike, saved or not."""
    digest = hashlib.sha256()
    for array in _arrays(settings, model).values():
        digest.update(array.tobytes())
    return digest.hexdigest()[:12]


def _arrays(settings: dict[str, Any], model: ArmModel | None) -> dict[str, Any]:
    header: dict[str, Any] = {"format": FORMAT, "settings": settings}
    arrays = {}
    if model is not None:
        header["features"] = [asdict(feature) for feature in model.encoder.features]
        header["terms"] = [term.features for term in model.terms]
        arrays = {"mean": model.mean, "covariance": model.covariance, "trials": model.trials}
        arrays |= {f"basis_{at}": term.basis for at, term in enumerate(model.terms)}
    return {"header": np.frombuffer(json.dumps(header).encode(), dtype=np.uint8), **arrays}
