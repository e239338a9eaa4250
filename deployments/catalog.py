"""The flows by name, and a workspace's deployments of them."""

from typing import Any

from prefect import Flow, serve
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from banditops.flows.daily_cycle import AFTER_INGESTION, daily_cycle
from banditops.flows.ingest_logs import ingest_logs
from banditops.workspace.warehouse import Warehouse

_ALL: list[Flow[..., Any]] = [daily_cycle, ingest_logs, *AFTER_INGESTION.values()]
FLOWS = {flow.name: flow for flow in _ALL}


def serve_workspace(warehouse: Warehouse) -> None:
    """Runs the deployments until interrupted. Only the cycle has a schedule."""
    settings = warehouse.settings
    daily = Cron(settings.schedule.cron, timezone=settings.timezone)
    deployments: list[Any] = [
        flow.to_deployment(
            name=settings.name,
            parameters={"workspace": str(warehouse.root)},
            schedules=[daily] if flow is daily_cycle else [],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for flow in FLOWS.values()
    ]
    # A workspace has one writer, and pausing would drop the runs that fall due while this is down.
    serve(*deployments, limit=1, pause_on_shutdown=False, print_starting_message=False)
