"""What every task shares."""

import logging
from collections.abc import Callable
from datetime import date
from typing import ParamSpec, TypeVar

from prefect import Task, get_run_logger
from prefect.cache_policies import NO_CACHE

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def task(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """The warehouse knows what is done. Prefect's cache would hash the data, and skip wanted reruns."""
    name = function.__name__.replace("_", "-")
    return Task(function, name=name, cache_policy=NO_CACHE, persist_result=False)


def report(day: date, step: str, message: str) -> None:
    """One line of progress, for Prefect's UI and for the terminal."""
    for logger in (get_run_logger(), logging.getLogger("banditops")):
        logger.info("%s  %-8s  %s", day, step, message)
