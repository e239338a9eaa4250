"""Runs SQL rules on cells, once for each distinct value of what a rule reads."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import pandas as pd

from banditops.arrays import Integers, Mask
from banditops.database import Connection, borrow, render
from banditops.errors import CandidateError
from banditops.logs.columns import SQL_TYPES, Kind
from banditops.logs.rules import compile_rule
from banditops.models.encoding import distinct_rows


class ContextTable:
    def __init__(self, contexts: pd.DataFrame, features: Mapping[str, Kind]) -> None:
        self._contexts, self._features = contexts, features
        self._tables: dict[tuple[str, ...], tuple[str, Integers | slice]] = {}
        self._holds: dict[str, Mask] = {}

    @cached_property
    def distinct(self) -> tuple[pd.DataFrame, Integers]:
        """The distinct contexts, and which of them each cell has."""
        return _distinct(self._contexts)

    def positions(self, rule: str, answers: Sequence[str]) -> Integers:
        """For each cell, where the rule's answer stands among these, or -1."""
        result, index = self._run("apply_rule", rule, answers=answers)
        return (result.fetchnumpy()["position"] - 1)[index]

    def answers(self, rule: str) -> list[str]:
        return [answer for (answer,) in self._run("rule_answers", rule)[0].fetchall() if answer is not None]

    def holds(self, condition: str) -> Mask:
        """For each cell. As in a `where`, null is not true."""
        if condition not in self._holds:
            position = self.positions(condition, ["true", "false"])
            if (position < 0).any() and not set(self.answers(condition)) <= {"true", "false"}:
                raise CandidateError("it is not a condition that is true or false")
            self._holds[condition] = position == 0
        return self._holds[condition]

    def _run(self, query: str, text: str, **names: object) -> tuple[Connection, Integers | slice]:
        rule = compile_rule(text, self._features)
        if rule.reads not in self._tables:
            table, frame = f"contexts_{len(self._tables)}", self._contexts[[*rule.reads, "slot"]]
            index: Integers | slice = slice(None)
            if all(self._features[name] != "number" for name in rule.reads):  # numbers may never repeat
                frame, index = _distinct(frame)
            types = {name: SQL_TYPES[self._features[name]] for name in rule.reads}
            self._connection.register("frame", frame)
            self._connection.execute(render("load_contexts", table=table, features=types))
            self._tables[rule.reads] = table, index
        table, index = self._tables[rule.reads]
        return self._connection.execute(render(query, table=table, rule=rule.sql, **names)), index

    @cached_property
    def _connection(self) -> Connection:
        return borrow()


def _distinct(frame: pd.DataFrame) -> tuple[pd.DataFrame, Integers]:
    columns = (pd.factorize(frame[name]) for name in frame)
    example, index = distinct_rows(len(frame), ((codes + 1, len(found) + 1) for codes, found in columns))
    return frame.iloc[example].reset_index(drop=True), index.astype("int32")
