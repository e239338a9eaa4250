from datetime import date

from prefect import flow

from banditops.tasks.ingestion import read_file, replace_days, simulate_traffic
from banditops.workspace import plan
from banditops.workspace.sources import files_to_read
from banditops.workspace.warehouse import writing


@flow(name="ingest-logs")
def ingest_logs(workspace: str, day: date | None = None, last_day: date | None = None) -> list[date]:
    """Reads or simulates the logs, replacing each day that it takes in.

    Args:
        workspace: The folder that holds banditops.toml.
        day: The day to do, even if it is done. Without it, all pending days.
        last_day: Makes a range that starts at `day`.
    """
    named = plan.named_days(day, last_day)
    with writing(workspace) as warehouse:
        if warehouse.settings.simulation is None:
            fresh = {
                feed: {
                    name: read_file(warehouse, feed, name, path)
                    for name, path in files_to_read(warehouse, feed, named).items()
                }
                for feed in warehouse.settings.feeds
            }
            return replace_days(warehouse, fresh, named)
        # One pending day at most: the next needs a model that has seen this one.
        days = named or plan.days_to_simulate(warehouse)[:1]
        for each in days:
            plan.require_simulable(warehouse, each)
        for each in days:
            simulate_traffic(warehouse, each)
        return days
