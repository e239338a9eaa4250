"""What the flows have in common."""

from collections.abc import Callable
from datetime import date
from typing import Annotated, ParamSpec, TypeVar

from prefect import Flow
from pydantic import Field

from banditops.tasks.notifying import on_failure

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

Workspace = Annotated[str, Field(description="The folder that holds banditops.toml.")]
Day = Annotated[
    date | None, Field(description="The day to do, even if it is done. Without it, all pending days.")
]
LastDay = Annotated[date | None, Field(description="Makes a range that starts at `day`.")]


def flow(function: Callable[Parameters, Result]) -> Flow[Parameters, Result]:
    """Named after its function."""
    return Flow(function, on_failure=[on_failure], on_crashed=[on_failure], persist_result=False)
