"""Where independent jobs run. They share nothing but files, so that may be on other machines."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Spread(Protocol):
    """Gives the results in the order of the items."""

    def __call__(self, job: Callable[[Item], Result], items: Iterable[Item], /) -> Iterator[Result]: ...


def here(job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    return map(job, items)
