from datetime import date

from banditops.flows.definition import Day, LastDay, Workspace, flow
from banditops.tasks.cluster import workers
from banditops.tasks.counting import read_window
from banditops.tasks.evaluation import evaluate_candidates, save_evaluation
from banditops.tasks.operation import for_each_day, operating


@flow
def off_policy_evaluation(workspace: Workspace, day: Day = None, last_day: LastDay = None) -> list[date]:
    """Estimates what each candidate would have earned, and gives it a verdict."""
    with operating(workspace, "evaluate") as warehouse, workers(warehouse) as spread:

        def evaluate(day: date) -> None:
            window = read_window(warehouse, "evaluate", day, spread)
            save_evaluation(warehouse, day, evaluate_candidates(warehouse, window))

        return for_each_day(warehouse, "evaluate", day, last_day, evaluate)
