"""Events in Parquet files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

from banditops.database import Connection, connect, exact_path, render
from banditops.logs.columns import SQL_TYPES, Kind
from banditops.logs.counts import Counts
from banditops.logs.reduction import Recipe, add_up, count_events
from banditops.logs.shards import pack
from banditops.spread import Spread

PIECE_BYTES = 100_000_000


@dataclass(frozen=True)
class StoredEvents:
    files: Sequence[Path]
    features: Mapping[str, Kind]
    scratch: Path  # for what does not fit in memory

    @contextmanager
    def open(self) -> Iterator[Connection]:
        """With the view `events`."""
        with connect(scratch=self.scratch) as connection:
            define_events(connection, self.files, self.features)
            yield connection

    def pieces(self) -> list["StoredEvents"]:
        """They depend on the files alone, so a cluster adds up the same sums as one machine."""
        sizes = (file.stat().st_size for file in self.files)
        return [replace(self, files=files) for files in pack(self.files, sizes, PIECE_BYTES)]

    def count(self, recipe: Recipe, spread: Spread) -> Counts:
        return reduce(add_up, spread(partial(_count_piece, recipe), self.pieces()))


def _count_piece(recipe: Recipe, events: StoredEvents) -> Counts:
    with events.open() as connection:
        return count_events(connection, recipe)


def define_events(connection: Connection, files: Sequence[Path], features: Mapping[str, Kind]) -> None:
    """The view `events`."""
    types = {name: SQL_TYPES[kind] for name, kind in features.items()}
    connection.execute(render("stored_events", files=list(map(exact_path, files)), features=types))
