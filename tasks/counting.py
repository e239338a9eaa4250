"""Tasks that reduce events to counts."""

from datetime import date

from banditops.analysis.window import Window
from banditops.tasks.common import task
from banditops.workspace import plan
from banditops.workspace.manifest import Step
from banditops.workspace.tables import count_day, open_window, settle_bins
from banditops.workspace.warehouse import Warehouse


@task
def reduce_to_counts(warehouse: Warehouse, day: date) -> None:
    count_day(warehouse, day, map)


@task
def read_window(warehouse: Warehouse, step: Step, day: date) -> Window:
    """Each day is counted once, however many reports cover it."""
    days = plan.window(warehouse, step, day)
    settle_bins(warehouse, day)
    for earlier in days:
        if not plan.is_current(warehouse, "count", earlier):
            reduce_to_counts(warehouse, earlier)
    return open_window(warehouse, days, map)
