"""Tasks that reduce events to counts."""

from datetime import date

from banditops.analysis.window import Window
from banditops.spread import Spread
from banditops.tasks.common import task
from banditops.workspace import plan
from banditops.workspace.manifest import Step
from banditops.workspace.tables import count_day, open_window, settle_bins
from banditops.workspace.warehouse import Warehouse

reduce_to_counts = task(count_day)


@task
def read_window(warehouse: Warehouse, step: Step, day: date, spread: Spread) -> Window:
    """Each day is counted once, however many reports cover it."""
    days = plan.window(warehouse, step, day)
    settle_bins(warehouse, day)
    for earlier in days:
        if not plan.is_current(warehouse, "count", earlier):
            reduce_to_counts(warehouse, earlier, spread)
    return open_window(warehouse, days, spread)
