"""`report.html`: one file without scripts or requests, so it works offline and can be mailed."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from banditops.database import Connection
from banditops.report import decisions
from banditops.report.findings import Findings

# Beyond these, the page points to the tables.
LIMITS = {"panel": 20, "segments": 12, "segment_arms": 6, "features": 12, "candidates": 20}


def render_page(connection: Connection, name: str) -> str:
    return _template().render(name=name, findings=Findings(connection)).lstrip()


def _draw(chart: str, *arguments: Any) -> Markup:
    """A workspace without results has no charts, and need not wait for matplotlib to load."""
    module, _, function = chart.partition(".")
    return Markup(getattr(import_module(f"banditops.report.{module}"), function)(*arguments).svg())


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["count"] = "{:z,.0f}".format
    return environment.get_template(
        "page.html.jinja", globals={"draw": _draw, "say": decisions, "most": LIMITS}
    )
