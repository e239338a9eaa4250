"""Writes a new workspace's `banditops.toml`."""

from pathlib import Path
from typing import Any

import jinja2
import tomlkit

from banditops.errors import WorkspaceError
from banditops.workspace.settings import (
    FILE_NAME,
    NOT_IN_NAMES,
    AnalysisSettings,
    BanditSettings,
    RetentionSettings,
    ScheduleSettings,
    Settings,
    parse_settings,
)

CLICK_MEANINGS = {
    "time": "when the click was made",
    "id": "its request's id",
    "slot": "the position that was clicked, where a request shows several arms",
    "arm": "what was clicked, if the slot is not logged",
    "reward": "its value; 1 if absent",
}
MEANINGS = {
    "time": "when the arm was shown",
    "arm": "what was shown",
    "reward": "a click (0 or 1), or any number where more is better",
    "propensity": "the probability that the arm was drawn with; estimated if absent",
    "slot": "the position, where one request shows several arms",
    "id": "the request's id, so that a repeated row counts once",
    "eligible": "the arms that the request could get, as a list or as a,b,c; all of them if absent",
}


def require_no_workspace(root: Path) -> None:
    if (root / FILE_NAME).exists():
        raise WorkspaceError(f"{root / FILE_NAME} already exists. Edit it, or choose another folder.")


def create_workspace(root: Path, **values: Any) -> Settings:
    """Fills the template with `values`. Nothing is written unless the result is valid."""
    require_no_workspace(root)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["toml"] = lambda text: tomlkit.string(text).as_string()
    environment.filters["key"] = lambda text: tomlkit.key(text).as_string()
    defaults = {
        "name": root.resolve().name.translate(dict.fromkeys(map(ord, NOT_IN_NAMES), "-")),
        "timezone": "UTC",
        "meanings": {"logs": MEANINGS, "clicks": CLICK_MEANINGS},
        "bandit": BanditSettings(),
        "analysis": AnalysisSettings(),
        "schedule": ScheduleSettings(),
        "retention": RetentionSettings(),
        "candidates": {},
    }
    text = environment.get_template("settings.toml.jinja").render(defaults | values)
    settings = parse_settings(text, root / FILE_NAME)
    root.mkdir(parents=True, exist_ok=True)
    (root / FILE_NAME).write_text(text, encoding="utf-8")
    return settings
