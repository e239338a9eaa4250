from datetime import date

from prefect import Flow, flow

from banditops.flows.causal_analysis import causal_analysis
from banditops.flows.ingest_logs import ingest_logs
from banditops.flows.off_policy_evaluation import off_policy_evaluation
from banditops.flows.update_bandit import update_bandit
from banditops.workspace import plan
from banditops.workspace.manifest import Step
from banditops.workspace.warehouse import Warehouse, writing

AFTER_INGESTION: dict[Step, Flow[..., list[date]]] = {
    "update": update_bandit,
    "analyze": causal_analysis,
    "evaluate": off_policy_evaluation,
}


@flow(name="daily-cycle")
def daily_cycle(workspace: str, day: date | None = None, last_day: date | None = None) -> None:
    """Ingests, updates, analyses and evaluates, then publishes the reports once.

    Args:
        workspace: The folder that holds banditops.toml.
        day: The day to do, even if it is done. Without it, all pending days.
        last_day: Makes a range that starts at `day`.
    """
    named = plan.named_days(day, last_day)
    with writing(workspace) as warehouse:
        simulated = warehouse.settings.simulation is not None
        if simulated:
            for each in named or plan.days_to_simulate(warehouse):
                ingest_logs(workspace, each)
                update_bandit(workspace, each)
        else:
            ingest_logs(workspace, day, last_day)
        for step, subflow in AFTER_INGESTION.items():
            if named and not (simulated and step == "update"):
                subflow(workspace, day, last_day)
            # A restated day also outdates the later days whose windows hold it.
            if plan.days_to_do(Warehouse(workspace), step):
                subflow(workspace)
