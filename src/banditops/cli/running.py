"""The commands that run flows."""

import os
import shlex
from datetime import date
from importlib import import_module
from pathlib import Path

from banditops.cli.findings import print_findings
from banditops.cli.terminal import err, say, show_progress
from banditops.workspace import plan
from banditops.workspace.sources import require_columns
from banditops.workspace.warehouse import Warehouse


def run_command(flow: str, root: Path, day: date | None, last_day: date | None) -> None:
    if not run_flow(flow, root, day, last_day):
        say(f"Nothing is pending. The newest day is {max(Warehouse(root).manifest.steps['ingest'])}.")
    elif flow == "daily-cycle":
        print_findings(root, last_day or day)


def run_flow(flow: str, root: Path, day: date | None = None, last_day: date | None = None) -> bool:
    """Whether there was anything to do."""
    warehouse = Warehouse(root)
    named = plan.named_days(day, last_day)
    if not named and not plan.anything_pending(warehouse):
        return False
    _refuse_early(flow, warehouse, named)
    # Failures reach the user once, as exceptions. Prefect would also print each with a trace.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with err.status("Starting Prefect") as status:
        if not err.is_terminal:
            err.print("Starting Prefect")
        from banditops.deployments.connection import prefect_api

        with prefect_api(warehouse.root, meanwhile=lambda: _load_flows(flow)):
            from banditops.deployments.catalog import FLOWS

            show_progress()
            status.update(f"Running {flow}")
            return bool(FLOWS[flow](str(warehouse.root), day, last_day) != [])


def serve_command(root: Path, port: int) -> None:
    from banditops.deployments.connection import prefect_api

    warehouse = Warehouse(root)
    settings = warehouse.settings
    err.print("Starting Prefect")
    with prefect_api(warehouse.root, meanwhile=lambda: _load_flows(None), port=port) as url:
        from banditops.deployments.catalog import serve_workspace

        say(
            f"Serving {settings.name!r}. The cycle runs at {settings.schedule.cron!r} in {settings.timezone}."
        )
        say("To start a run from another terminal:")
        say(f"  export PREFECT_API_URL={shlex.quote(url)}")
        say(f"  prefect deployment run {shlex.quote(f'daily-cycle/{settings.name}')} --watch")
        serve_workspace(warehouse)


def _load_flows(flow: str | None) -> None:
    """Seconds of imports, best spent while the server starts."""
    import_module("banditops.deployments.catalog")
    if flow in ("daily-cycle", "causal-analysis"):
        import_module("econml.grf")
    if flow in ("daily-cycle", "off-policy-evaluation"):
        import_module("econml.policy")


def _refuse_early(flow: str, warehouse: Warehouse, named: list[date]) -> None:
    """What the flow would refuse anyway, where that can be seen without waiting for Prefect."""
    logs = warehouse.settings.logs
    if flow not in ("daily-cycle", "ingest-logs"):
        plan.days_to_do(warehouse, "update", named)
    elif logs is None:
        for day in named[:1]:
            plan.require_simulable(warehouse, day)
    else:
        for feed in warehouse.settings.feeds:
            require_columns(warehouse, feed)
