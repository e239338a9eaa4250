"""The flows by name, and a workspace's deployments of them."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from prefect import Flow, serve
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from banditops.errors import BanditopsError, SettingsError, WorkspaceError, suggestion
from banditops.flows.daily_cycle import AFTER_INGESTION, daily_cycle
from banditops.flows.ingest_logs import ingest_logs
from banditops.tasks import NO_USAGE_REPORTS
from banditops.workspace.settings import FILE_NAME, load_settings
from banditops.workspace.warehouse import Warehouse

_ALL: list[Flow[..., Any]] = [daily_cycle, ingest_logs, *AFTER_INGESTION.values()]
FLOWS = {flow.name: flow for flow in _ALL}


def serve_workspace(warehouse: Warehouse) -> None:
    """Runs the deployments until interrupted."""
    # A workspace has one writer, and pausing would drop the runs that fall due while this is down.
    serve(*_deployments(warehouse), limit=1, pause_on_shutdown=False, print_starting_message=False)


def deploy_workspace(warehouse: Warehouse, pool: str) -> None:
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(pool)
        except ObjectNotFound:
            hint = suggestion(pool, (each.name for each in client.read_work_pools()))
            raise SettingsError(
                f"There is no work pool {pool!r}. {hint} `prefect work-pool create --type process` makes one."
            ) from None
    for deployment in _deployments(warehouse, work_pool_name=pool, job_variables={"env": NO_USAGE_REPORTS}):
        deployment.apply()


def claim_name(warehouse: Warehouse, is_own_server: bool) -> None:
    """Deployments go by the workspace's name, so taking them over must not silence another workspace."""
    name, root = warehouse.settings.name, str(warehouse.root)
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        deployment = client.read_deployment_by_name(f"{daily_cycle.name}/{name}")
        if (other := deployment.parameters.get("workspace", root)) == root:
            return
        if not is_own_server and _name_in(Path(other)) == name:
            raise WorkspaceError(
                f"The workspace {other} is deployed as {name!r} on this server. Change `name` in "
                f"{warehouse.root / FILE_NAME}, or delete that deployment."
            )
        _redirect_waiting_runs(client, name, other, root)


def _name_in(root: Path) -> str | None:
    with suppress(BanditopsError, OSError):
        return load_settings(root).name
    return None


def _redirect_waiting_runs(client: SyncPrefectClient, name: str, old: str, new: str) -> None:
    """Runs that fell due before a move or a restore would work on the old folder."""
    waiting = FlowRunFilter.model_validate({"state": {"type": {"any_": ["SCHEDULED"]}}})
    ours = DeploymentFilter.model_validate({"name": {"any_": [name]}})
    for run in client.read_flow_runs(flow_run_filter=waiting, deployment_filter=ours):
        if run.parameters.get("workspace") == old:
            client.update_flow_run(run.id, parameters=run.parameters | {"workspace": new})


def _deployments(warehouse: Warehouse, **options: Any) -> list[RunnerDeployment]:
    """Only the cycle has a schedule."""
    settings = warehouse.settings
    daily = Cron(settings.schedule.cron, timezone=settings.timezone)
    deployments: list[Any] = [
        flow.to_deployment(
            name=settings.name,
            parameters={"workspace": str(warehouse.root)},
            schedules=[daily] if flow is daily_cycle else [],
            entrypoint_type=EntrypointType.MODULE_PATH,
            **options,
        )
        for flow in FLOWS.values()
    ]
    return deployments
