"""Tasks that evaluate the candidates."""

from datetime import date

from banditops.analysis.evaluation import Evaluation, evaluate_window
from banditops.analysis.window import Window
from banditops.tasks.common import report, task
from banditops.workspace.bandits import new_bandit
from banditops.workspace.candidates import candidates
from banditops.workspace.tables import store_tables
from banditops.workspace.warehouse import Warehouse


@task
def evaluate_candidates(warehouse: Warehouse, window: Window) -> Evaluation:
    settings, arms = warehouse.settings, window.counts.arms
    current = new_bandit(settings, arms) if settings.analysis.suggest else None
    return evaluate_window(window, candidates(warehouse, arms), current)


@task
def save_evaluation(warehouse: Warehouse, day: date, result: Evaluation) -> None:
    tables = {"policy_value": result.values, "policy_verdict": result.verdicts, "bandit_gain": result.gains}
    store_tables(warehouse, "evaluate", day, tables, result.health)
    verdicts = result.verdicts["verdict"].mask(
        result.verdicts["policy"].isin(list(result.errors)), "not evaluated"
    )
    tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.value_counts().items()))
    report(day, "evaluate", f"Verdicts: {tally}.")
