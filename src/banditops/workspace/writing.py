"""One writer at a time, and what it publishes when it is done."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from banditops.errors import BanditopsError
from banditops.faults import is_system_fault
from banditops.workspace.journal import read_journal
from banditops.workspace.manifest import MANIFEST
from banditops.workspace.publishing import link_newest_model, publish
from banditops.workspace.retention import apply_retention
from banditops.workspace.settings import load_settings
from banditops.workspace.sweeping import sweep
from banditops.workspace.warehouse import Warehouse

LOCK = MANIFEST.with_name("lock")

_open: ContextVar[tuple[Warehouse, ...]] = ContextVar("open_warehouses", default=())


def held(root: Path | str) -> Warehouse | None:
    """The warehouse, if the caller is inside `locked` already."""
    return next((each for each in _open.get() if each.root == Path(root).resolve()), None)


def is_running(root: Path) -> bool:
    try:
        with FileLock(root / LOCK, blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def locked(root: Path | str) -> Iterator[Warehouse]:
    load_settings(Path(root))  # refuses what is no workspace, before anything is written into it
    root = Path(root).resolve()
    lock = FileLock(root / LOCK)
    try:
        lock.acquire(timeout=0.2)  # `status` holds it for a moment
    except Timeout:
        logging.getLogger("banditops").warning("Waiting for another run in %s to finish", root)
        lock.acquire()
    outer = _open.get()
    try:
        warehouse = Warehouse(root)
        _open.set((*outer, warehouse))
        if not (root / MANIFEST).exists():
            warehouse.commit()
        sweep(warehouse)  # what a killed run left may be what fills the disk
        yield warehouse
    finally:
        _open.set(outer)
        lock.release()


def free_space(root: Path) -> None:
    """For before Prefect starts, whose own database needs room on the same disk."""
    if read_journal(root).started_at and not is_running(root):
        with suppress(BanditopsError), locked(root):
            pass


@contextmanager
def publishing(warehouse: Warehouse) -> Iterator[None]:
    """A step that fails holds back no other's results. A run that is cut short publishes no reports."""
    try:
        yield
    except BaseException as error:
        with suppress(Exception):  # the first error is the cause
            warehouse.reload()
            _finish(warehouse, is_whole=isinstance(error, Exception) and not is_system_fault(error))
        raise
    _finish(warehouse, is_whole=True)


@contextmanager
def writing(root: Path | str) -> Iterator[Warehouse]:
    with locked(root) as warehouse, publishing(warehouse):
        yield warehouse


def _finish(warehouse: Warehouse, is_whole: bool) -> None:
    try:
        link_newest_model(warehouse)
        if is_whole:
            apply_retention(warehouse)
            publish(warehouse)
    except BaseException:
        warehouse.reload()  # sweeping goes by what is committed
        sweep(warehouse)
        raise
    sweep(warehouse)
