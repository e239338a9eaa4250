"""The Python results in a notebook: their tables, and the page's own charts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

from banditops.database import borrow
from banditops.defaults import EVERYONE
from banditops.errors import NoDataError, SettingsError, suggestion
from banditops.report.findings import Findings
from banditops.units import Unit

if TYPE_CHECKING:
    from banditops.report.canvas import Chart


class ArmTable(pd.DataFrame):  # type: ignore[misc]
    """The rows of `arm_ctr`. What is selected from it is a plain DataFrame."""

    def plot(self, segment: str | None = None) -> "Chart":
        """Each arm's naive and corrected CTR, by default in the first segment."""
        from banditops.report.charts import arms_chart

        if self.empty:
            raise NoDataError("There is no segment to plot: no feature was confirmed.")
        segments = list(self["segment"].unique())
        segment = segment or (EVERYONE if EVERYONE in segments else segments[0])
        if segment not in segments:
            raise SettingsError(f"There is no segment {segment!r}. {suggestion(segment, segments)}")
        with _findings(arm_ctr=self) as findings:
            rows = [row for row in findings["arms"] if row["segment"] == segment]
        return arms_chart(rows, Unit(bool(self["are_clicks"].all())))


def plot_lifts(verdicts: pd.DataFrame, values: pd.DataFrame) -> "Chart":
    from banditops.report.charts import lifts_chart

    with _findings(policy_verdict=verdicts) as findings:
        return lifts_chart(findings["verdicts"], Unit(bool(values["are_clicks"].all())))


def plot_features(features: pd.DataFrame) -> "Chart":
    from banditops.report.charts import features_chart

    if features.empty:
        raise NoDataError("There is nothing to plot: the logs have no features.")
    with _findings(heterogeneity=features) as findings:
        return features_chart(findings["features"])


def as_html(tables: Mapping[str, pd.DataFrame]) -> str:
    """Each under the expression that gives it."""
    options: dict[str, Any] = {"index": False, "na_rep": "", "float_format": "{:.4g}".format, "max_rows": 60}
    return "".join(
        f"<p><code>{escape(name)}</code></p>{table.drop(columns=['day', 'window_start']).to_html(**options)}"
        for name, table in tables.items()
        if not table.empty
    )


@contextmanager
def _findings(**tables: pd.DataFrame) -> Iterator[Findings]:
    with borrow() as connection:
        for name, table in tables.items():
            connection.register(f"latest_{name}", pd.DataFrame(table).assign(truth=None))
        yield Findings(connection)
