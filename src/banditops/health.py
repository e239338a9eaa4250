"""One row of the `health` table, less its day."""

from typing import Literal, NamedTuple


class Check(NamedTuple):
    name: str
    status: Literal["ok", "warn", "fail"]
    message: str
