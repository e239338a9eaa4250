from datetime import date

from banditops.flows.definition import Day, LastDay, Workspace, flow
from banditops.tasks.cluster import as_tasks, workers
from banditops.tasks.ingestion import read_files, replace_days, simulate_traffic
from banditops.tasks.operation import operating
from banditops.workspace import plan


@flow
def ingest_logs(workspace: Workspace, day: Day = None, last_day: LastDay = None) -> list[date]:
    """Reads or simulates the logs, replacing each day that it takes in."""
    with operating(workspace, "ingest") as warehouse:
        named = plan.named_days(day, last_day)
        if warehouse.settings.simulation is None:
            with workers(warehouse, as_tasks) as spread:
                fresh = {
                    feed: read_files(warehouse, feed, named, spread) for feed in warehouse.settings.feeds
                }
                return replace_days(warehouse, fresh, named, spread)
        # One pending day at most: the next needs a model that has seen this one.
        days = named or plan.days_to_simulate(warehouse)[:1]
        for each in days:
            plan.require_simulable(warehouse, each)
        for each in days:
            simulate_traffic(warehouse, each)
        return days
