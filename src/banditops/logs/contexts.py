"""Runs SQL rules on counts, once for each distinct context however many cells share it."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from banditops.arrays import Integers, Mask
from banditops.database import Connection, connect, render
from banditops.errors import CandidateError
from banditops.logs.columns import SQL_TYPES
from banditops.logs.counts import Counts
from banditops.logs.rules import compile_rule
from banditops.models.encoding import distinct_rows


class ContextTable:
    def __init__(self, counts: Counts) -> None:
        self.counts = counts

    @cached_property
    def distinct(self) -> tuple[pd.DataFrame, Integers]:
        """The distinct unbinned contexts, and which of them each cell has."""
        frame = self.counts.unbinned
        columns = (pd.factorize(frame[name]) for name in frame)
        example, index = distinct_rows(len(frame), ((codes + 1, len(found) + 1) for codes, found in columns))
        return frame.iloc[example].reset_index(drop=True), index

    def positions(self, rule: str, answers: Sequence[str]) -> Integers:
        """For each distinct context, where the rule's answer stands among these, or -1."""
        query = render("apply_rule", rule=compile_rule(rule, self.counts.features).sql, answers=answers)
        return self._connection.execute(query).fetchnumpy()["position"] - 1

    def answers(self, rule: str) -> list[str]:
        query = render("rule_answers", rule=compile_rule(rule, self.counts.features).sql)
        return [answer for (answer,) in self._connection.execute(query).fetchall() if answer is not None]

    def holds(self, condition: str) -> Mask:
        """For each cell. As in a `where`, null is not true."""
        position = self.positions(condition, ["true", "false"])
        if (position < 0).any() and not set(self.answers(condition)) <= {"true", "false"}:
            raise CandidateError("it is not a condition that is true or false")
        return (position == 0)[self.distinct[1]]

    @cached_property
    def _connection(self) -> Connection:
        types = {name: SQL_TYPES[kind] for name, kind in self.counts.features.items()}
        return connect().register("frame", self.distinct[0]).execute(render("load_contexts", features=types))
