"""`banditops.toml`."""

import re
import tomllib
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from banditops.defaults import (
    EXPLORATION,
    POLICY,
    POSTERIOR_SCALE,
    PropensityModel,
    check_candidates,
)
from banditops.errors import SettingsError, WorkspaceError, suggestion
from banditops.logs.columns import MAX_ARMS, Columns, FileOptions
from banditops.workspace.manifest import Feed, Step

FILE_NAME = "banditops.toml"
NOT_IN_NAMES = "/%&><"

SIMULATED_ARMS = ("banner", "carousel", "native", "video")
SIMULATED_COLUMNS = Columns(
    time="time",
    id="request_id",
    arm="arm",
    reward="reward",
    propensity="propensity",
    features={"interstitial": "boolean", "os": "category", "viewability": "number", "user_age": "number"},
)

ArmName = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]


def known_policy(text: str) -> str:
    from banditops.models.strategies import parse_strategy  # loads numpy, which most commands can do without

    parse_strategy(text)
    return text


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class FeedSettings(Columns, FileOptions):
    """Files that keep arriving."""

    path: str = Field(min_length=1)
    time: str
    ignore: tuple[str, ...] = ()
    bad_share: float = Field(default=0.001, ge=0, le=0.1)
    settle_seconds: float = Field(default=2, ge=0, le=3600)


class LogSettings(FeedSettings):
    arm: str


class ClickSettings(FeedSettings):
    id: str
    window_minutes: float = Field(default=60, gt=0, le=30 * 24 * 60)

    @property
    def is_joined(self) -> bool:
        return True

    @property
    def keys(self) -> list[str]:
        """The columns of `events` that a click and its impression have in common."""
        return ["request_id", *(role for role in ("slot", "arm") if role in self.roles)]

    @model_validator(mode="after")
    def _says_nothing_of_the_choice(self) -> Self:
        if self.features or self.propensity or self.eligible:
            raise ValueError("`features`, `propensity` and `eligible` belong under [logs]")
        return self


class SimulationSettings(Section):
    first_day: date
    last_day: date | None = None
    requests_per_day: int = Field(default=50_000, ge=1, le=20_000_000)
    seed: int = Field(default=0, ge=0)


class BanditChanges(Section):
    """A candidate bandit: whatever is left out is as in [bandit]."""

    arms: list[ArmName] | None = Field(default=None, min_length=1, max_length=MAX_ARMS)
    features: list[str] | None = None
    policy: Annotated[str, AfterValidator(known_policy)] = POLICY
    exploration: float = Field(default=EXPLORATION, ge=0, le=1)
    posterior_scale: float = Field(default=POSTERIOR_SCALE, gt=0)


class BanditSettings(BanditChanges):
    exploration: float = Field(default=EXPLORATION, gt=0, le=1)
    window_days: int = Field(default=28, ge=1, le=3660)
    seed: int = 0


class AnalysisSettings(Section):
    window_days: int = Field(default=28, ge=1, le=3660)
    propensity_model: PropensityModel = "auto"
    suggest: bool = True
    segments: list[str] = Field(default=[], max_length=100)


class ScheduleSettings(Section):
    cron: str = "0 2 * * *"

    @field_validator("cron")
    @classmethod
    def _valid_cron(cls, cron: str) -> str:
        try:
            if len(cron.split()) > 5:  # Prefect reads seconds from the last field, and others from the first
                raise CronSimError("Too many fields")
            CronSim(cron, datetime(2000, 1, 1))
        except CronSimError as error:
            raise ValueError(f"{cron!r} is not a cron schedule such as '0 2 * * *' ({error})") from None
        return cron


class RetentionSettings(Section):
    days: int = Field(default=400, ge=1, le=36_600)
    events_days: int | None = Field(default=None, ge=1, le=36_600)


class NotificationSettings(Section):
    blocks: list[str] = []

    @field_validator("blocks")
    @classmethod
    def _typed_names(cls, blocks: list[str]) -> list[str]:
        for block in blocks:
            if not re.fullmatch("[a-z0-9-]+/[a-z0-9-]+", block):
                raise ValueError(
                    f"{block!r} is not a Prefect block's type and name, such as 'slack-webhook/ops'"
                )
        return blocks


class ComputeSettings(Section):
    dask: str | None = Field(default=None, min_length=1)


class CandidateSettings(Section):
    rule: str | None = None
    shares: dict[str, float] | None = None
    bandit: BanditChanges | None = None
    function: str | None = None
    table: str | None = Field(default=None, min_length=1)
    grid: dict[str, list[Any]] | None = None

    @property
    def file(self) -> str | None:
        """The file that holds its table or its function, if one does."""
        source = (self.function or "").rpartition(":")[0]
        return source if source.endswith(".py") else self.table

    @model_validator(mode="before")
    @classmethod
    def _text_is_a_rule(cls, given: Any) -> Any:
        return {"rule": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(self.model_fields_set - {"grid"}) != 1:
            raise ValueError(
                "a candidate has exactly one of `rule`, `shares`, `bandit`, `function` and `table`"
            )
        return self


class Settings(Section):
    name: str
    timezone: str = "UTC"
    logs: LogSettings | None = None
    clicks: ClickSettings | None = None
    simulation: SimulationSettings | None = None
    bandit: BanditSettings = BanditSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    retention: RetentionSettings = RetentionSettings()
    notifications: NotificationSettings = NotificationSettings()
    compute: ComputeSettings = ComputeSettings()
    candidates: dict[str, CandidateSettings] = {}

    @property
    def columns(self) -> Columns:
        return self.logs or SIMULATED_COLUMNS

    @property
    def feeds(self) -> dict[Feed, FeedSettings]:
        named: dict[Feed, FeedSettings | None] = {"logs": self.logs, "clicks": self.clicks}
        return {feed: settings for feed, settings in named.items() if settings}

    def window_days(self, step: Step) -> int:
        """The days of events behind one of the step's results."""
        if step in ("analyze", "evaluate"):
            return self.analysis.window_days
        return self.bandit.window_days if step == "update" else 1

    @property
    def longest_window(self) -> int:
        return max(self.bandit.window_days, self.analysis.window_days)

    def of_step(self, step: Step) -> dict[str, Any]:
        """Those that a step's results depend on. A window's length shows in the days that it holds."""
        if step == "ingest":
            sources = {"simulation": self.simulation, "logs": self.logs, "clicks": self.clicks}
            return {"timezone": self.timezone} | {
                name: source.model_dump(exclude={"last_day", "path"}, exclude_none=True)
                for name, source in sources.items()
                if source
            }
        analysis = self.analysis
        model, segments = {"propensity_model": analysis.propensity_model}, {"segments": analysis.segments}
        candidates, bandit = {"candidates": self.candidates_as_given}, {"bandit": self.bandit}
        own: dict[Step, dict[str, Any]] = {
            "count": {**model, **segments, **candidates},
            "update": bandit,
            "analyze": {**model, **segments},
            "evaluate": {**model, **candidates, **bandit, "suggest": analysis.suggest},
        }
        return {"features": self.columns.features, **own.get(step, {})}

    @property
    def candidates_as_given(self) -> dict[str, Any]:
        """What a candidate bandit leaves out follows [bandit], and not the defaults."""
        return {name: each.model_dump(exclude_unset=True) for name, each in self.candidates.items()}

    @field_validator("name")
    @classmethod
    def _deployable_name(cls, name: str) -> str:
        if not name.strip() or set(name) & set(NOT_IN_NAMES):
            raise ValueError(f"a deployment's name cannot be empty or hold any of {NOT_IN_NAMES}")
        return name

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as 'Asia/Tokyo'") from None
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.logs is None) == (self.simulation is None):
            raise ValueError("a workspace has either [logs] or [simulation]")
        self._require_one_source_of_rewards()
        check_candidates({name: each.grid or {} for name, each in self.candidates.items()})
        for feature in self.bandit.features or ():
            if feature not in self.columns.features:
                hint = suggestion(feature, self.columns.features)
                raise ValueError(f"bandit.features: {feature!r} is not a feature of the logs. {hint}")
        if (self.retention.events_days or self.longest_window) < self.longest_window:
            raise ValueError(
                f"retention.events_days: a window needs the events of {self.longest_window} days"
            )
        if self.simulation and not set(self.bandit.arms or ()) <= set(SIMULATED_ARMS):
            raise ValueError(f"bandit.arms: the simulated arms are {', '.join(SIMULATED_ARMS)}")
        return self

    def _require_one_source_of_rewards(self) -> None:
        logs, clicks = self.logs, self.clicks
        if clicks is None:
            if logs and logs.reward is None:
                raise ValueError("the setting `logs.reward` is missing, and there is no [clicks] instead.")
        elif logs is None or logs.reward is not None or logs.id is None:
            raise ValueError("with [clicks], [logs] needs an `id` and must have no `reward`")
        elif logs.slot and not (clicks.slot or clicks.arm):
            raise ValueError("a request has several slots, so [clicks] needs a `slot` or an `arm`")
        elif clicks.slot and not logs.slot:
            raise ValueError("[clicks] has a `slot`, so [logs] needs one too")


SECTIONS: dict[str, type[BaseModel]] = {
    "logs": LogSettings,
    "clicks": ClickSettings,
    "simulation": SimulationSettings,
    "bandit": BanditSettings,
    "analysis": AnalysisSettings,
    "schedule": ScheduleSettings,
    "retention": RetentionSettings,
    "notifications": NotificationSettings,
    "compute": ComputeSettings,
    "candidates": CandidateSettings,
}


def load_settings(root: Path) -> Settings:
    path = root / FILE_NAME
    try:
        return parse_settings(path.read_text(encoding="utf-8-sig"), path)
    except (FileNotFoundError, NotADirectoryError):
        near = [*root.parent.glob(FILE_NAME), *root.parent.glob(f"*/{FILE_NAME}")]
        others = [] if root.is_dir() and root != Path() else [str(each.parent) for each in near]
        cause = f"it has no {FILE_NAME}" if root.is_dir() else "there is no such folder"
        hint = suggestion(str(root), others) if others else "Make one with `banditops init`."
        raise WorkspaceError(f"{root} is not a workspace: {cause}. {hint}") from None
    except UnicodeError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def parse_settings(text: str, path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        # A misspelt setting is also a missing one; the misspelling is the cause.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        place = [str(part) for part in problem["loc"]]
        raise SettingsError(f"{path}: {_explain(place, problem['type'], problem['msg'])}") from None


def _explain(place: list[str], kind: str, message: str) -> str:
    setting = ".".join(place)
    if kind == "extra_forbidden":
        section = Settings if len(place) == 1 else BanditChanges if len(place) > 3 else SECTIONS[place[0]]
        return f"unknown setting `{setting}`. {suggestion(place[-1], section.model_fields)}"
    if kind == "missing":
        return f"the setting `{setting}` is missing."
    return f"`{setting}`: " * bool(place) + message.removeprefix("Value error, ")
