"""Tasks that reduce events to counts."""

from datetime import date

from banditops.analysis.window import Window
from banditops.spread import Spread
from banditops.tasks.common import task
from banditops.workspace import counting, plan
from banditops.workspace.manifest import Step
from banditops.workspace.warehouse import Warehouse

count_day = task(counting.count_day)


@task
def read_window(warehouse: Warehouse, step: Step, day: date, spread: Spread) -> Window:
    """Each day is counted once, however many reports cover it."""
    days = plan.window(warehouse, step, day)
    counting.settle_bins(warehouse, day)
    for earlier in days:
        if not plan.is_current(warehouse, "count", earlier):
            count_day(warehouse, earlier, spread)
    return counting.open_window(warehouse, days, spread)
