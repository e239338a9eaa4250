"""From events to prepared counts: in memory where they fit, and otherwise in shards."""

import math
import shutil
import tempfile
import uuid
import weakref
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from banditops.analysis.preparation import prepare, with_fits
from banditops.analysis.window import Window
from banditops.database import Connection, render
from banditops.defaults import PropensityModel
from banditops.logs import shards
from banditops.logs.bins import Bins
from banditops.logs.counts import Counts
from banditops.logs.reduction import (
    Detail,
    Recipe,
    TooManyCells,
    count_events,
    estimate_cells,
    plan_counts,
    require_few_cells,
)
from banditops.logs.shards import StoredCounts, write_cells
from banditops.logs.stored import StoredEvents
from banditops.spread import Spread, here

if TYPE_CHECKING:
    from banditops.logs.frame import Logs


def prepare_frame(logs: "Logs", detail: Detail, model: PropensityModel) -> Window:
    try:
        return prepare(logs.counts, detail, model)
    except TooManyCells as overflow:
        recipe, folder = overflow.recipe, Path(tempfile.mkdtemp(prefix="banditops-"))
    try:
        dealt = _deal(logs.connection, recipe, _shards_a_day(logs.connection, recipe), folder)
        files = _count_shards(recipe.at(detail), model, _gather([dealt], recipe, folder), folder, here)
        window = Window.of_files(StoredCounts(files, logs.features), model)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(window, shutil.rmtree, folder, ignore_errors=True)
    return window


def prepare_files(
    events: StoredEvents, bins: Bins, detail: Detail, model: PropensityModel, folder: Path, spread: Spread
) -> list[Path]:
    """Writes a day's counts into the folder."""
    with events.open() as connection:
        planned = replace(plan_counts(connection, events.features, bins), bins=bins)

        def count(detail: Detail) -> Counts:
            require_few_cells(connection, planned.at(detail))
            return events.count(planned.at(detail), spread)

        try:
            return [write_cells(prepare(count, detail, model).counts, folder)]
        except TooManyCells as overflow:
            recipe = overflow.recipe
            deal = partial(_deal_piece, recipe, _shards_a_day(connection, recipe))
    dealt = _gather(spread(deal, events.pieces()), recipe, events.scratch)
    files = _count_shards(recipe.at(detail), model, dealt, folder, spread)
    for file in (file for shard in dealt for file in shard.files):
        file.unlink()
    return files


def _shards_a_day(connection: Connection, recipe: Recipe) -> int:
    """Small enough for the finest count that a shard may turn out to need."""
    finest = recipe.at(replace(recipe.detail, for_fitting=True))
    return math.ceil(estimate_cells(connection, finest)[1] / shards.SHARD_CELLS)


def _deal(connection: Connection, recipe: Recipe, count: int, scratch: Path) -> Path:
    folder = scratch / uuid.uuid4().hex
    connection.execute(render("deal_events", recipe=recipe, shards=count, folder=folder))
    return folder


def _deal_piece(recipe: Recipe, count: int, events: StoredEvents) -> Path:
    with events.open() as connection:
        return _deal(connection, recipe, count, events.scratch)


def _gather(folders: Iterable[Path], recipe: Recipe, scratch: Path) -> list[StoredEvents]:
    """Each shard's events, from all that were dealt, in order of days."""
    files = defaultdict(list)
    for folder in folders:
        for file in sorted(folder.glob("*/*/*.parquet")):
            files[file.parent.relative_to(folder)].append(file)
    return [StoredEvents(files[shard], recipe.features, scratch) for shard in sorted(files)]


class Counted(NamedTuple):
    file: Path
    day: pd.Timestamp
    is_trusted: bool  # its logged propensities


def _count_shards(
    recipe: Recipe, model: PropensityModel, dealt: Sequence[StoredEvents], folder: Path, spread: Spread
) -> list[Path]:
    """A fault may show only in a whole day, so shards are audited together, and counted again if it does."""
    counted = list(spread(partial(_count_shard, recipe, model, folder, True), dealt))
    if any(each.is_trusted for each in counted):
        window = Window.of_files(
            StoredCounts([each.file for each in counted], recipe.features), model, spread
        )
        unsound = window.counts.dates[~window.audit.sound]
        again = [at for at, each in enumerate(counted) if each.is_trusted and each.day in unsound]
        recounted = spread(partial(_count_shard, recipe, model, folder, False), [dealt[at] for at in again])
        for at, each in zip(again, recounted, strict=True):
            counted[at] = each
    return [each.file for each in counted]


def _count_shard(
    recipe: Recipe, model: PropensityModel, folder: Path, trust: bool, events: StoredEvents
) -> Counted:
    with events.open() as connection:
        counts = count_events(connection, recipe)
        trust = trust and not np.isnan(counts["w"]).any()
        counts = with_fits(
            lambda detail: count_events(connection, recipe.at(detail)),
            recipe.detail,
            counts,
            np.array([trust]),
            model,
        )
    return Counted(write_cells(counts, folder), counts.dates[0], trust)
