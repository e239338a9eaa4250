"""The commands that run or deploy flows."""

import gc
import os
import shlex
from datetime import date
from importlib import import_module
from pathlib import Path

from banditops.cli.findings import print_findings
from banditops.cli.terminal import err, say, show_progress
from banditops.errors import BanditopsError, SettingsError
from banditops.workspace import plan
from banditops.workspace.journal import read_journal
from banditops.workspace.manifest import Step
from banditops.workspace.notices import has_news
from banditops.workspace.reading import require_columns
from banditops.workspace.status import anything_pending
from banditops.workspace.warehouse import Warehouse
from banditops.workspace.writing import free_space

COLLECT_AFTER = 100_000  # new objects. The libraries make millions, and a collection walks them all
STEPS: dict[str, Step] = {
    "update-bandit": "update",
    "causal-analysis": "analyze",
    "off-policy-evaluation": "evaluate",
}


def run_command(flow: str, root: Path, day: date | None, last_day: date | None) -> None:
    if not run_flow(flow, root, day, last_day):
        say(f"Nothing is pending. The newest day is {Warehouse(root).newest_day}.")
    elif flow not in ("ingest-logs", "update-bandit"):
        print_findings(root, last_day or day, flow != "off-policy-evaluation", flow != "causal-analysis")


def run_flow(flow: str, root: Path, day: date | None = None, last_day: date | None = None) -> bool:
    """Whether there was anything to do."""
    named = plan.named_days(day, last_day)
    try:
        warehouse = Warehouse(root)
    except BanditopsError:
        if not read_journal(root).blocks:  # or else the flow meets the same error, and tells someone
            raise
    else:
        if not named and _is_idle(warehouse):
            return False
        _refuse_early(flow, warehouse, named)
    free_space(root)
    gc.set_threshold(COLLECT_AFTER)
    # Failures reach the user once, as exceptions. Prefect would also print each with a trace.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with err.status("Starting Prefect") as status:
        if not err.is_terminal:
            err.print("Starting Prefect")
        from banditops.deployments.connection import prefect_api

        with prefect_api(root.resolve(), meanwhile=lambda: _load_flows(flow)):
            from banditops.deployments.catalog import FLOWS

            show_progress()
            status.update(f"Running {flow}")
            return bool(FLOWS[flow](str(root.resolve()), day, last_day) != [])


def serve_command(root: Path, port: int) -> None:
    warehouse = Warehouse(root)
    settings = warehouse.settings
    free_space(warehouse.root)
    err.print("Starting Prefect")
    from banditops.deployments.connection import prefect_api

    with prefect_api(warehouse.root, meanwhile=lambda: _load_flows(None), port=port) as api:
        from banditops.deployments.catalog import claim_name, serve_workspace

        claim_name(warehouse, api.is_own)
        say(f"Serving {settings.name!r}. {_schedule(warehouse)}")
        if api.is_own:
            say(f"Prefect's UI is at {api.url.removesuffix('/api')}")
        say("To start a run from another terminal:")
        say(f"  export PREFECT_API_URL={shlex.quote(api.url)}")
        say(f"  prefect deployment run {shlex.quote(f'daily-cycle/{settings.name}')} --watch")
        serve_workspace(warehouse)


def deploy_command(root: Path, pool: str) -> None:
    warehouse = Warehouse(root)
    from banditops.deployments.catalog import claim_name, deploy_workspace
    from banditops.deployments.connection import configured_url, prefect_api

    if not configured_url():
        raise SettingsError("No Prefect server is configured. Set PREFECT_API_URL, or use `banditops serve`.")
    with prefect_api(warehouse.root, meanwhile=lambda: None) as api:
        claim_name(warehouse, api.is_own)
        deploy_workspace(warehouse, pool)
    say(f"Deployed {warehouse.settings.name!r} to the work pool {pool!r}. {_schedule(warehouse)}")
    say(f"Its workers need banditops and {warehouse.root}. To start one:")
    say(f"  prefect worker start --pool {shlex.quote(pool)}")


def _schedule(warehouse: Warehouse) -> str:
    return f"The cycle runs at {warehouse.settings.schedule.cron!r} in {warehouse.settings.timezone}."


def _is_idle(warehouse: Warehouse) -> bool:
    try:
        return not (anything_pending(warehouse) or has_news(warehouse))
    except (BanditopsError, OSError):
        if warehouse.newest_day is None:
            raise
        return False  # the flow meets the same error, and retries it or tells someone


def _load_flows(flow: str | None) -> None:
    """Seconds of imports, best spent while the server starts."""
    import_module("banditops.deployments.catalog")
    if flow in ("daily-cycle", "causal-analysis"):
        import_module("econml.grf")
    if flow in ("daily-cycle", "off-policy-evaluation"):
        import_module("econml.policy")
    if flow not in (None, "ingest-logs"):
        import_module("banditops.report.charts")


def _refuse_early(flow: str, warehouse: Warehouse, named: list[date]) -> None:
    """What the flow would refuse anyway, where that can be seen without waiting for Prefect."""
    if flow in STEPS:
        plan.days_to_do(warehouse, STEPS[flow], named)
    elif warehouse.settings.logs is None:
        for day in named[:1]:
            plan.require_simulable(warehouse, day)
    elif warehouse.newest_day is None:  # later, a bad file is a failure that people must hear of
        for feed in warehouse.settings.feeds:
            require_columns(warehouse, feed)
