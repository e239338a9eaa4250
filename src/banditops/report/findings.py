"""One day's reports, as the rows that every way of showing them starts from."""

from datetime import date
from functools import cached_property
from typing import Any

from banditops.database import Connection, named_rows, render
from banditops.defaults import EVERYONE
from banditops.units import Unit

Row = dict[str, Any]


class Findings:
    """Of the newest day, unless another is named."""

    def __init__(self, connection: Connection, day: date | None = None) -> None:
        self._connection, self._rows = connection, dict[str, list[Row]]()
        if day:
            tables = [name for (name,) in connection.execute(render("latest_views")).fetchall()]
            connection.execute(render("as_of_day", tables=tables, day=day))

    @staticmethod
    def sql(name: str) -> str:
        return render(f"findings_{name}")

    def __getitem__(self, name: str) -> list[Row]:
        if name not in self._rows:
            self._rows[name] = named_rows(self._connection.execute(self.sql(name)))
        return self._rows[name]

    @property
    def totals(self) -> Row:
        return self["totals"][0]

    @property
    def newest_day(self) -> date | None:
        return max((row["day"] for row in self["health"]), default=None)

    @cached_property
    def unit(self) -> Unit:
        return Unit(self.totals["are_clicks"])

    @property
    def arms(self) -> list[Row]:
        return [row for row in self["arms"] if row["segment"] == EVERYONE]

    @cached_property
    def segments(self) -> dict[str, list[Row]]:
        """Each with its arms, the one with the highest assured CTR first."""
        found: dict[str, list[Row]] = {row["segment"]: [] for row in self["arms"]}
        for row in sorted(self["arms"], key=lambda row: -row["corrected_lower"]):
            found[row["segment"]].append(row)
        return {segment: rows for segment, rows in found.items() if segment != EVERYONE}

    @property
    def is_simulated(self) -> bool:
        return any(row["truth"] is not None for row in self["arms"] or self["verdicts"])

    def judged(self, verdict: str) -> list[Row]:
        """Without those that could not be evaluated."""
        return [
            row for row in self["verdicts"] if row["verdict"] == verdict and row["lift_lower"] is not None
        ]
