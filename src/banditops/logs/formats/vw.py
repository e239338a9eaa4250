"""Vowpal Wabbit's text for `--cb` and `--cb_adf`. Each example becomes a JSON record."""

import json
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from banditops.database import Connection
from banditops.logs.formats.json_lines import (
    SAMPLE_RECORDS,
    define_raw,
    define_records,
    feature_names,
    find_routes,
    value_at,
)
from banditops.logs.formats.text import first_lines, open_text, pick
from banditops.logs.raw import RawTable

OWN_COLUMNS = ("time", "arm", "reward", "propensity", "eligible_arms")


class Line(NamedTuple):
    number: int
    labels: list[str]
    tag: str | None
    features: str

    @property
    def name(self) -> str:
        """An action is known by its tag, or else by its features."""
        return self.tag or " ".join(self.features.replace("|", " ").split())


def open_vw(
    connection: Connection, path: Path, name: str, wanted: Collection[str], day: date | None, scratch: Path
) -> RawTable:
    numeric: set[str] = set()
    with open_text(path) as text, (scratch / "records").open("w", encoding="utf-8") as file:
        in_blocks = has_blocks(first_lines(path, "utf-8", SAMPLE_RECORDS))
        for record in read_examples(text, in_blocks):
            numeric.update(key for key, value in record.get("c", {}).items() if isinstance(value, float))
            print(json.dumps(record | {"time": day and str(day)}, ensure_ascii=False), file=file)
    define_records(connection, scratch / "records")
    features = find_routes(connection, [each for each in wanted if each not in OWN_COLUMNS], within="c")
    own = [each for each in OWN_COLUMNS if (each != "time" or day) and (each != "eligible_arms" or in_blocks)]
    # To VW, a number that is left out is 0.
    values = [
        f"coalesce({value_at(route)}, '0.0')" if key in numeric else value_at(route)
        for key, route in features.items()
    ]
    notes = {note: value_at((note,)) for note in ("flaw", "excuse")}
    routes = [*((key,) for key in (*own, *notes)), *features.values()]
    define_raw(connection, routes, [*(value_at((key,)) for key in own), *values], notes)

    def lines(rows: Sequence[int]) -> list[int]:
        with open_text(scratch / "records") as records:
            return pick((json.loads(record)["line"] for record in records), rows)

    return RawTable(name, [*own, *feature_names(features, OWN_COLUMNS)], lines, "line")


def has_blocks(texts: list[str]) -> bool:
    """`--cb_adf` has a line for each action, of which only the chosen one has a label."""
    blocks = [[_line(0, text) for text in block] for filled, block in groupby(texts, _is_filled) if filled]
    if any(block[0].labels[:1] == ["shared"] for block in blocks):
        return True
    one_label = (sum(bool(line.labels) for line in block) <= 1 for block in blocks)
    return all(one_label) and any(len(block) > 1 for block in blocks)


def read_examples(texts: Iterable[str], in_blocks: bool) -> Iterator[dict[str, Any]]:
    for filled, numbered in groupby(enumerate(texts, 1), lambda pair: _is_filled(pair[1])):
        lines = (_line(number, text) for number, text in numbered if filled)
        for block in [list(lines)] if in_blocks and filled else ([line] for line in lines):
            try:
                record = _from_block(block) if in_blocks else _from_line(block[0])
            except ValueError as error:
                record = {"flaw": str(error)}
            yield record | {"line": block[0].number}


def _is_filled(text: str) -> bool:
    return bool(text.strip())


def _line(number: int, text: str) -> Line:
    head, bar, features = text.rstrip("\r\n").partition("|")
    labels, tag = head.split(), None
    # A tag touches the bar or starts with a quote. So may `shared` and a label, which no tag looks like.
    touches = bool(labels and bar) and not head[-1].isspace() and labels[-1] != "shared"
    if labels and (labels[-1].startswith("'") or (touches and labels[-1].count(":") != 2)):
        tag = labels.pop().removeprefix("'")
    return Line(number, labels if bar else [text.strip()[:40], "?"], tag, bar + features)


def _from_line(line: Line) -> dict[str, Any]:
    """The labels without a cost list the other actions that were on offer."""
    chosen = [label for label in line.labels if not label.isdigit()]
    if not chosen:
        return {"excuse": "it has no label"}
    record = _outcome(chosen) | {"arm": chosen[0].partition(":")[0], "c": _features(line.features)}
    offered = [label.partition(":")[0] for label in line.labels]
    return record | {"eligible_arms": offered if len(offered) > 1 else None}


def _from_block(block: list[Line]) -> dict[str, Any]:
    shared = block[0].labels[:1] == ["shared"]
    actions = block[shared:]
    chosen = [line for line in actions if line.labels]
    if not chosen:
        return {"excuse": "it has no label"}
    names = [line.name for line in actions]
    if len(set(names)) < len(names):
        raise ValueError("two of its actions have the same tag, or no tag and the same features")
    context = _features(block[0].features) if shared else {}
    outcome = _outcome([label for line in chosen for label in line.labels])
    return outcome | {"arm": chosen[0].name, "eligible_arms": names, "c": context}


def _outcome(labels: list[str]) -> dict[str, float]:
    try:
        [(_, cost, probability)] = (label.split(":") for label in labels)
        return {"reward": 0.0 - _number(cost), "propensity": _number(probability)}
    except ValueError:
        raise ValueError(
            f"expected one label as action:cost:probability, not {' '.join(labels)[:80]!r}"
        ) from None


def _features(text: str) -> dict[str, float | str]:
    """`name:2` is a number, a bare `name` the number 1, and `name=value` or `name:text` a category."""
    features: dict[str, Any] = {}
    for space in text.split("|")[1:]:
        tokens, prefix, scale = space.split(), "", 1.0
        if tokens and not space[0].isspace():
            prefix, _, weight = tokens.pop(0).partition(":")
            prefix, scale = prefix + ".", _number(weight or "1")
        for token in tokens:
            key, _, weight = token.partition(":")
            key, equals, level = key.partition("=")
            try:
                value: float | str = level if equals else scale * _number(weight or "1")
            except ValueError:
                value = weight
            old = features.get(key := (prefix + key).lstrip("_"))
            both_numbers = isinstance(old, float) and isinstance(value, float)
            features[key] = value if old is None else old + value if both_numbers else f"{old} {value}"
    return features


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text!r} is not a finite number")
    return number
