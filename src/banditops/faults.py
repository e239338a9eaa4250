"""Faults of the machine or the network, as opposed to those of the input."""

import errno
import os

import duckdb

FULL = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
PASSING = {errno.EIO, errno.ESTALE, errno.EAGAIN, errno.EBUSY, errno.EMFILE, errno.ENFILE, errno.ETIMEDOUT}
LOCKED = "Could not set lock"  # DuckDB, on a database that another program is writing


def is_transient(error: BaseException) -> bool:
    """Trying again may work."""
    is_locked = isinstance(error, duckdb.IOException) and LOCKED in str(error)
    return is_locked or isinstance(error, ConnectionError | TimeoutError) or _is_among(error, PASSING)


def is_system_fault(error: BaseException) -> bool:
    return is_transient(error) or _is_among(error, FULL)


def _is_among(error: BaseException, codes: set[int]) -> bool:
    if isinstance(
        error, duckdb.OperationalError | duckdb.FatalException
    ):  # they have only the system's words
        return any(os.strerror(code) in str(error) for code in codes)
    return isinstance(error, OSError) and error.errno in codes
