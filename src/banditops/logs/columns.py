"""What the columns of a log mean."""

import codecs
import re
from collections.abc import Sequence
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from banditops.errors import LogError, suggestion

Kind = Literal["category", "number", "boolean"]

SQL_TYPES: dict[Kind, str] = {"category": "varchar", "number": "double", "boolean": "boolean"}
ROLES = ("time", "id", "arm", "slot", "reward", "propensity", "eligible")
EVENT_COLUMNS = ("day", "time", "request_id", "arm", "slot", "reward", "propensity", "eligible_arms")
MAX_FEATURES = 100
MAX_ARMS = 200


def known_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding such as utf-16, cp932 or cp1252") from None


class FileOptions(BaseModel):
    """How to open a file."""

    encoding: Annotated[str, AfterValidator(known_encoding)] = "utf-8"
    format: Literal["csv", "parquet", "json", "xlsx", "duckdb", "vw", "dsjson"] | None = None
    sheet: str | None = None
    query: str | None = None
    day: date | None = None  # of Vowpal Wabbit's logs, where neither they nor their names have one


class Columns(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    time: str | None = None
    id: str | None = None
    arm: str | None = None
    slot: str | None = None
    reward: str | None = None
    propensity: str | None = None
    eligible: str | None = None
    features: dict[str, Kind] = {}
    time_format: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None

    @property
    def is_joined(self) -> bool:
        """Whether it is one half of a log, of requests or of clicks."""
        return self.reward is None

    @property
    def roles(self) -> dict[str, str]:
        """The column for each role that has one."""
        return {role: name for role in ROLES if (name := getattr(self, role)) is not None}

    @property
    def names(self) -> list[str]:
        return [*self.roles.values(), *self.features]

    @model_validator(mode="after")
    def _each_column_has_one_meaning(self) -> Self:
        if len(self.features) > MAX_FEATURES:
            raise ValueError(f"{len(self.features)} features are more than the limit of {MAX_FEATURES}")
        meanings: dict[str, str] = {}
        uses = [(f"the {role}", name) for role, name in self.roles.items()]
        for meaning, name in uses + [("a feature", name) for name in self.features]:
            if plain(name) in meanings:
                raise ValueError(f"column {name!r} cannot be both {meanings[plain(name)]} and {meaning}")
            meanings[plain(name)] = meaning
        for name in self.features:
            if name.casefold() in EVENT_COLUMNS:
                raise ValueError(f"a feature cannot be called {name!r}, a column of `events`: rename it")
        return self


def plain(name: str) -> str:
    """A column's name without the case and spacing that change from one export to the next."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def locate(name: str, header: Sequence[str], where: str) -> int:
    """The position of a column in a header."""
    found = [index for index, title in enumerate(header) if title == name] or [
        index for index, title in enumerate(header) if plain(title) == plain(name)
    ]
    if not found:
        raise LogError(f"{where}: column {name!r} is missing. {suggestion(name, header)}")
    if len(found) > 1:
        raise LogError(f"{where}: {len(found)} columns are called {name!r}. Rename all but one.")
    return found[0]


def require_few_arms(arms: int, where: str) -> None:
    if arms > MAX_ARMS:
        raise LogError(
            f"{where} has {arms:,} arms, more than the limit of {MAX_ARMS}. Is `arm` the right column?"
        )
