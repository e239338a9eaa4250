from datetime import date

from prefect import Flow

from banditops.flows.causal_analysis import causal_analysis
from banditops.flows.definition import Day, LastDay, Workspace, flow
from banditops.flows.ingest_logs import ingest_logs
from banditops.flows.off_policy_evaluation import off_policy_evaluation
from banditops.flows.update_bandit import update_bandit
from banditops.tasks.operation import CYCLE, Setbacks, operating
from banditops.workspace import plan
from banditops.workspace.manifest import Step

AFTER_INGESTION: dict[Step, Flow[..., list[date]]] = {
    "update": update_bandit,
    "analyze": causal_analysis,
    "evaluate": off_policy_evaluation,
}


@flow
def daily_cycle(workspace: Workspace, day: Day = None, last_day: LastDay = None) -> None:
    """Ingests, updates, analyses and evaluates, then publishes the reports once."""
    with operating(workspace, CYCLE) as warehouse, Setbacks(warehouse) as setbacks:
        named, simulated = plan.named_days(day, last_day), warehouse.settings.simulation is not None
        with setbacks.allowed():
            if simulated:
                for each in named or plan.days_to_simulate(warehouse):
                    ingest_logs(workspace, each)
                    update_bandit(workspace, each)
            else:
                ingest_logs(workspace, day, last_day)
        is_rerun = named and not setbacks.errors
        for step, subflow in AFTER_INGESTION.items():
            with setbacks.allowed():
                if is_rerun and not (simulated and step == "update"):
                    subflow(workspace, day, last_day)
                # A restated day also outdates the later days whose windows hold it.
                if plan.pending_days(warehouse, step):
                    subflow(workspace)
