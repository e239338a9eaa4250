"""Errors that the user can fix. Each message names the place and the cause, and is shown without a trace."""

from collections.abc import Iterable
from difflib import get_close_matches


class BanditopsError(ValueError):
    """Something is wrong with the input, not with banditops."""


class SettingsError(BanditopsError):
    """A setting or an argument is unknown, missing or impossible."""


class LogError(BanditopsError):
    """A log cannot be read as it stands."""


class UndatedError(LogError):
    """A log has no times, and nothing says what day it is of."""


class NoDataError(BanditopsError):
    """There are no events to work on."""


class DayError(NoDataError):
    """A day that was named cannot be done. The workspace itself is fine."""


class CandidateError(BanditopsError):
    """One candidate policy cannot be evaluated."""


class WorkspaceError(BanditopsError):
    """A workspace or a file in it cannot be used."""


def listing(names: Iterable[str], most: int = 12) -> str:
    """Quoted names for a message, cut short where there are many."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the right ones."""
    known = list(known)
    close = get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"There are: {listing(known) or 'none'}."
