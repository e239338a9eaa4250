"""From events to counts with the propensity fits that they need: in memory, or else in shards."""

import math
import shutil
import tempfile
import uuid
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from banditops.analysis.weights import fit_missing
from banditops.analysis.window import Window
from banditops.database import Connection, render
from banditops.logs import shards
from banditops.logs.bins import Bins
from banditops.logs.counts import SUMS, Counts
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
from banditops.models.settings import PropensityModel
from banditops.spread import Spread

if TYPE_CHECKING:
    from banditops.logs.frame import Logs

WEIGHT_STEP = 0.1  # fitted weights within about a tenth of each other share a cell


def prepare_frame(logs: "Logs", detail: Detail, model: PropensityModel) -> Window:
    try:
        return _prepare(logs.counts, detail, model)
    except TooManyCells as overflow:
        recipe, folder = overflow.recipe, Path(tempfile.mkdtemp(prefix="banditops-"))
    try:
        dealt = _deal(logs.connection, recipe, _shards_a_day(logs.connection, recipe), folder)
        job = partial(_count_shard, recipe, detail, model, folder)
        files = [job(events) for events in _gather([dealt], recipe, folder)]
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
            return [write_cells(_prepare(count, detail, model).counts, _new_file(folder))]
        except TooManyCells as overflow:
            recipe = overflow.recipe
            deal = partial(_deal_piece, recipe, _shards_a_day(connection, recipe))
    dealt = _gather(spread(deal, events.pieces()), recipe, events.scratch)
    files = list(spread(partial(_count_shard, recipe, detail, model, folder), dealt))
    for shard in dealt:
        for file in shard.files:
            file.unlink()
    return files


def _prepare(count: Callable[[Detail], Counts], detail: Detail, model: PropensityModel) -> Window:
    """Where propensities must be learned, it is from exact numbers: a bin hides what the log chose by."""
    window = Window(count(detail), model)
    counts, sound = window.counts, window.audit.sound
    if sound.all() or "number" not in counts.features.values():
        fit_missing(counts, sound, model)
        return window
    exact = count(replace(detail, for_fitting=True))
    fit_missing(exact, sound, model)
    return Window(_collapse(exact, counts), model)


def _collapse(counts: Counts, like: Counts) -> Counts:
    cells = counts.cells[list(dict.fromkeys([*like.cells, "fitted", "tilt"]))].copy()
    cells["step"] = np.ceil(-np.log(cells["fitted"]) / WEIGHT_STEP)
    cells["fitted"] = cells["n"] / cells["fitted"]
    sums = [*SUMS, "fitted"]
    others = {"max_w": "max", "min_r": "min", "max_r": "max", "tilt": "max", "shared_luck": "max"}
    exact = [name for name in cells if name.startswith("exact_")]
    keys = [name for name in cells if name not in (*sums, *others, *exact)]
    groups = cells.groupby(keys, dropna=False, observed=True, sort=False)
    parts = groups[sums].sum(min_count=1), groups.agg(others), groups[exact].first(skipna=False)
    totals = parts[0].assign(**{name: part[name].to_numpy() for part in parts[1:] for name in part})
    totals["fitted"] = totals["n"] / totals["fitted"]
    return Counts(totals.reset_index().drop(columns="step"), counts.features)


def _shards_a_day(connection: Connection, recipe: Recipe) -> int:
    """Small enough for the finest count that a shard may turn out to need."""
    finest = recipe.at(replace(recipe.detail, for_fitting=True))
    return math.ceil(estimate_cells(connection, finest) / recipe.days / shards.SHARD_CELLS)


def _deal(connection: Connection, recipe: Recipe, count: int, scratch: Path) -> Path:
    folder = scratch / uuid.uuid4().hex
    connection.execute(render("deal_events", recipe=recipe, shards=count, folder=folder))
    return folder


def _deal_piece(recipe: Recipe, count: int, events: StoredEvents) -> Path:
    with events.open() as connection:
        return _deal(connection, recipe, count, events.scratch)


def _gather(folders: Iterable[Path], recipe: Recipe, scratch: Path) -> list[StoredEvents]:
    """Each shard's events, from all that were dealt."""
    files = defaultdict(list)
    for folder in folders:
        for file in sorted(folder.glob("*/*/*.parquet")):
            files[file.parent.relative_to(folder)].append(file)
    return [StoredEvents(files[shard], recipe.features, scratch) for shard in sorted(files)]


def _count_shard(
    recipe: Recipe, detail: Detail, model: PropensityModel, folder: Path, events: StoredEvents
) -> Path:
    with events.open() as connection:
        window = _prepare(lambda each: count_events(connection, recipe.at(each)), detail, model)
    return write_cells(window.counts, _new_file(folder))


def _new_file(folder: Path) -> Path:
    return folder / f"{uuid.uuid4().hex}.parquet"
