"""What every task shares."""

import logging
from collections.abc import Callable
from datetime import date
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import Task, get_run_logger
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.settings import get_current_settings

from banditops.faults import is_transient

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

RETRY_SECONDS = [2.0, 10.0, 30.0]


def task(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    return named_task(function, function.__name__)


def named_task(function: Callable[Parameters, Result], name: str) -> Task[Parameters, Result]:
    """The warehouse knows what is done. Prefect's cache would hash the data, and skip wanted reruns."""
    name = name.strip("_").replace("_", "-")

    @wraps(function)
    def marked(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        try:
            return function(*arguments, **options)
        except Exception as error:
            vars(error).setdefault("innermost_task", name)
            raise

    marked.__name__ = name  # which Dask's dashboard shows
    delays: Any = get_current_settings().tasks.default_retry_delay_seconds or RETRY_SECONDS
    return Task(
        marked,
        name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_SECONDS),
        retry_delay_seconds=delays,
        retry_condition_fn=_may_pass,
    )


def _may_pass(task: Any, task_run: Any, state: State[Any]) -> bool:
    """An error that an inner task has retried in vain is not retried again."""
    error = state.data
    return (
        isinstance(error, Exception)
        and is_transient(error)
        and vars(error).get("innermost_task") == task.name
    )


def report(day: date, step: str, message: str) -> None:
    """One line of progress, for Prefect's UI and for the terminal."""
    for logger in (get_run_logger(), logging.getLogger("banditops")):
        logger.info("%s  %-8s  %s", day, step, message)
