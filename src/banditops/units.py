"""Rewards in words. Those other than clicks are no percentages."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Unit:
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

    def interval(self, row: Mapping[str, Any], name: str, sign: str = "") -> str:
        return " to ".join(self.number(row[f"{name}_{end}"], sign) for end in ("lower", "upper"))
