"""A log that is open as the view `raw`, whose first columns are those of the header."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

Places = Callable[[Sequence[int]], Sequence[object]]


@dataclass(frozen=True)
class RawTable:
    """`raw` may also have the columns `flaw` and `excuse`: why a row is bad, or why it is no impression."""

    name: str
    header: Sequence[str]
    places: Places = list  # where the user finds the rows with these rising numbers, counted from 1
    unit: str = "row"
    unended_line: Callable[[], int | None] = lambda: None  # the last, if no line end follows it
    mend: Callable[[], None] | None = None  # defines `raw` again, slowly, with broken lines as flaws
