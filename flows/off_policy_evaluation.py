from datetime import date

from prefect import flow

from banditops.tasks.counting import read_window
from banditops.tasks.evaluation import evaluate_candidates, save_evaluation
from banditops.workspace import plan
from banditops.workspace.warehouse import writing


@flow(name="off-policy-evaluation")
def off_policy_evaluation(
    workspace: str, day: date | None = None, last_day: date | None = None
) -> list[date]:
    """Estimates what each candidate would have earned, and gives it a verdict.

    Args:
        workspace: The folder that holds banditops.toml.
        day: The day to do, even if it is done. Without it, all pending days.
        last_day: Makes a range that starts at `day`.
    """
    with writing(workspace) as warehouse:
        days = plan.days_to_do(warehouse, "evaluate", plan.named_days(day, last_day))
        for each in days:
            window = read_window(warehouse, "evaluate", each)
            save_evaluation(warehouse, each, evaluate_candidates(warehouse, window))
    return days
