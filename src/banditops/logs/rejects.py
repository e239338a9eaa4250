"""Rows that are no events: bad ones, and those that the log itself says to pass over."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import NamedTuple

from banditops.database import Connection, literal, render
from banditops.logs.fields import Field, notes_of
from banditops.logs.raw import RawTable


class Reject(NamedTuple):
    row: int
    place: object
    reason: str
    is_bad: bool
    day: date | None  # this and the rest as far as they could be read
    arm: str | None
    reward: float | None
    propensity: float | None


def describe(table: RawTable, reject: Reject) -> str:
    return f"{table.name}, {table.unit} {reject.place}: {reject.reason}."


def find_rejects(
    connection: Connection,
    table: RawTable,
    fields: Sequence[Field],
    most: int | None = None,
    among: int | None = None,
    suspects: Collection[int] = (),
) -> tuple[list[Reject], int]:
    """The first `most` of them `among` the first rows, and how many there are.

    Empty rows and repeated headers are not rows at all. Given `suspects`, only those fields are checked.
    """
    query = render(
        "find_rejects",
        fields=fields,
        most=most,
        among=among,
        suspects=suspects,
        raw=connection.table("raw").columns,
        notes=notes_of(connection, table),
    )
    rows = connection.execute(query).fetchall()
    rejects = []
    for place, (row, _, index, value, flaw, excuse, *read) in zip(
        table.places([row[0] for row in rows]), rows, strict=True
    ):
        found = "is empty" if value is None else f"is {literal(value[:80])}"
        reason = (
            flaw or excuse or f"column {fields[index].column!r} {found}. Expected {fields[index].expected}"
        )
        rejects.append(Reject(row, place, reason, bool(flaw or not excuse), *read))
    return rejects, rows[0][1] if rows else 0
