"""Reads one log file into parts. It needs no manifest, so any machine can do it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from banditops.database import Connection, connect
from banditops.errors import BanditopsError, NoDataError
from banditops.logs.columns import locate
from banditops.logs.files import open_log
from banditops.logs.raw import RawTable
from banditops.workspace.deliveries import LocalFile, LogFile
from banditops.workspace.events import store_parts
from banditops.workspace.manifest import Feed, Source
from banditops.workspace.sources import files_to_read, reading_of
from banditops.workspace.warehouse import Warehouse

LARGE_BYTES = 5_000_000


def require_columns(warehouse: Warehouse, feed: Feed) -> None:
    """A quick look at the header of one file that is to be read."""
    settings = warehouse.settings.feeds[feed]
    for file in list(files_to_read(warehouse, feed).values())[:1]:
        if not isinstance(file, LocalFile) or file.is_being_written(settings.settle_seconds):
            return
        if file.path.suffix in (".csv", ".parquet") or file.size < LARGE_BYTES:
            with (
                suppress(NoDataError),
                connect() as connection,
                open_log(connection, file.path, settings.names, settings) as table,
            ):
                for name in settings.roles.values():
                    locate(name, table.header, table.name)


def read_finished(warehouse: Warehouse, feed: Feed, named: tuple[str, LogFile]) -> Source | str:
    """Or why it waits, as a file that is being written does unless it has reached today."""
    name, file = named
    waits = f"{name} is still being written, so it waits for the next run."
    if not file.is_being_written(warehouse.settings.feeds[feed].settle_seconds):
        before = file.stamp()
        try:
            source = read_source(warehouse, feed, name, file)
        except BanditopsError:
            if file.stamp() == before:
                raise
        if file.stamp() == before:
            return source
    try:
        source = read_source(warehouse, feed, name, file, growing=True)
    except BanditopsError as error:
        return f"{waits} So far: {error}"
    is_running = source.parts and source.parts[-1].day >= warehouse.today
    return source.model_copy(update={"stamp": f"unfinished {source.stamp}"}) if is_running else waits


def read_source(warehouse: Warehouse, feed: Feed, name: str, file: LogFile, growing: bool = False) -> Source:
    settings, timezone = warehouse.settings.feeds[feed], warehouse.settings.timezone
    source = Source(stamp=file.stamp(), reading=reading_of(warehouse, feed), timezone=timezone, parts=[])
    changed_at, is_large = file.changed_at, file.size > LARGE_BYTES
    with (
        suppress(NoDataError),  # exports leave empty files for quiet hours
        warehouse.connect(timezone) as connection,
        _opened(connection, warehouse, feed, file, growing) as table,
    ):
        source.parts, source.absent = store_parts(connection, warehouse, table, settings, name, is_large)
    for part in source.parts:
        part.delivered = changed_at
    return source


@contextmanager
def _opened(
    connection: Connection, warehouse: Warehouse, feed: Feed, file: LogFile, growing: bool
) -> Iterator[RawTable]:
    settings, scratch = warehouse.settings.feeds[feed], warehouse.folder("scratch")
    with (
        file.fetched(scratch) as path,
        open_log(connection, path, settings.names, settings, growing=growing, within=scratch) as table,
    ):
        yield replace(table, name=file.url)
