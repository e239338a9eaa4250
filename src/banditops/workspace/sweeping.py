"""Deletes the files that nothing refers to any longer."""

import os
import time
from contextlib import suppress
from pathlib import Path

from banditops.workspace.manifest import MANIFEST
from banditops.workspace.reports import LIVE_MODEL, REPORTS
from banditops.workspace.warehouse import Warehouse

DATA_FOLDERS = ("events", "rejects", "counts", "results", "reports", "scratch")


def sweep(warehouse: Warehouse) -> None:
    root, manifest, now = warehouse.root, warehouse.manifest, time.time()
    needed = manifest.files() | {file for file, until in manifest.readable_until.items() if until > now}
    # The link lags behind the manifest if a run was killed between the two.
    linked = (root / REPORTS).readlink().parent.as_posix() if (root / REPORTS).is_symlink() else None
    reports = tuple(filter(None, (manifest.reports, manifest.earlier_reports, linked)))
    for top in (root / MANIFEST.parent / name for name in DATA_FOLDERS):
        for path, _, files in os.walk(top, topdown=False):
            folder = path.removeprefix(f"{root}/")
            if folder.startswith(reports):  # with whatever a session has put there
                continue
            unused = [name for name in files if f"{folder}/{name}" not in needed]
            for name in unused:
                with suppress(OSError):  # over NFS, one that is open cannot go yet
                    Path(path, name).unlink()
            if len(unused) == len(files) and path != str(top):
                with suppress(OSError):  # a folder in it is still in use
                    Path(path).rmdir()
    live = (root / LIVE_MODEL).resolve()
    # Replaced versions stay as long as their day's results do, since logs may name them.
    for model in (root / LIVE_MODEL).parent.glob("????-??-??-*.npz"):
        if (
            model.name < str(manifest.results_from)
            and model != live
            and warehouse.relative(model) not in needed
        ):
            model.unlink()
