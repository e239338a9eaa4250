"""One day's reports, as the rows that every way of showing them starts from."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from banditops.database import Connection, named_rows, render
from banditops.models.settings import EVERYONE

Row = dict[str, Any]


@dataclass(frozen=True)
class Unit:
    """Rewards other than clicks are no percentages."""

    are_clicks: bool

    @property
    def rate(self) -> str:
        return "CTR" if self.are_clicks else "mean reward"

    @property
    def rewards(self) -> str:
        return "clicks" if self.are_clicks else "reward"

    def number(self, value: float | None, sign: str = "") -> str:
        """Without the percent sign."""
        if value is None:
            return "?"
        if not self.are_clicks:
            return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}.4g}"
        return f"{100 * value:{sign}{'.2g' if 0 < abs(value) < 0.001 else '.2f'}}"

    def value(self, value: float | None) -> str:
        return "unknown" if value is None else self.number(value) + "%" * self.are_clicks

    def change(self, value: float | None, sign: str = "+") -> str:
        return "unknown" if value is None else self.number(value, sign) + " points" * self.are_clicks

    def interval(self, row: Row, name: str, sign: str = "") -> str:
        return " to ".join(self.number(row[f"{name}_{end}"], sign) for end in ("lower", "upper"))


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
        return [row for row in self["verdicts"] if row["verdict"] == verdict]
