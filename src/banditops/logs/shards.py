"""Counts in Parquet files, which are loaded a shard at a time where they are too many to hold."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from banditops.arrays import Floats
from banditops.database import borrow, exact_path, render
from banditops.logs.columns import Kind
from banditops.logs.counts import SUMS, Counts, concatenate
from banditops.logs.reduction import fetch_cells
from banditops.spread import Item, Spread

SHARD_CELLS = 300_000
SAMPLE_CELLS = 1_000_000
FEWEST_SAMPLED = 50  # of each day and arm

Shard = Callable[[], Counts]


@dataclass(frozen=True)
class StoredCounts:
    files: Sequence[Path]
    features: Mapping[str, Kind]

    def load(self, larger: Counts | None = None) -> Counts:
        with borrow() as connection:
            connection.execute(render("stored_cells", files=self._paths))
            return Counts(fetch_cells(connection), self.features, larger)

    def summary(self) -> Counts:
        with borrow() as connection:
            return Counts(connection.execute(render("summarise_cells"), [self._paths]).df(), self.features)

    def shards(self, summary: Counts) -> list[Shard]:
        """Small files share one."""
        sizes = np.bincount(summary.cells["file"], summary["cells"])
        return [
            partial(StoredCounts(files, self.features).load, summary)
            for files in pack(self.files, sizes, SHARD_CELLS)
        ]

    @property
    def _paths(self) -> list[str]:
        return [exact_path(file) for file in self.files]


def pack(items: Sequence[Item], sizes: Iterable[float], most: float) -> list[list[Item]]:
    """Runs of items whose sizes add up to at most this, or else alone."""
    runs: list[list[Item]] = []
    room = 0.0
    for item, size in zip(items, sizes, strict=True):
        if size > room or not runs:
            runs, room = [*runs, []], most
        runs[-1].append(item)
        room -= size
    return runs


def write_cells(counts: Counts, folder: Path) -> Path:
    path = folder / f"{uuid.uuid4().hex}.parquet"
    with borrow() as connection:
        connection.from_df(counts.cells).write_parquet(str(path))
    return path


def sample_shards(shards: Sequence[Shard], summary: Counts, spread: Spread) -> Counts:
    """Half the sample follows the rewards, so rare clicks are all kept. Its sums estimate the log's."""
    cells = np.zeros((summary.days, len(summary.arms)))
    np.add.at(cells, (summary.day, summary.arm), summary["cells"])
    draw = partial(_sample, summary, FEWEST_SAMPLED / np.maximum(cells, 1))
    return Counts(concatenate(list(spread(draw, enumerate(shards)))), summary.features, summary)


def _sample(summary: Counts, least: Floats, numbered: tuple[int, Shard]) -> pd.DataFrame:
    seed, counts = numbered[0], numbered[1]()
    rows, weight = counts["n"] / summary["n"].sum(), counts["w"] / summary["w"].sum()
    size = (rows + np.where(np.isnan(weight), rows, weight)) / 4
    size += np.abs(counts["r"]) / (summary["absolute_r"].sum() or 1.0) / 2
    chance = np.clip(SAMPLE_CELLS * size, least[counts.day, counts.arm].clip(max=1), 1)
    kept = np.random.default_rng(seed).random(len(chance)) < chance
    scaled = {name: counts[name][kept] / chance[kept] for name in SUMS}
    return counts.cells[kept].assign(**scaled, stands_for=1 / chance[kept])
