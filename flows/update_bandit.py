from datetime import date

from prefect import flow

from banditops.tasks.counting import read_window
from banditops.tasks.learning import fit_bandit, save_model, vet_model
from banditops.workspace import plan
from banditops.workspace.warehouse import writing


@flow(name="update-bandit")
def update_bandit(workspace: str, day: date | None = None, last_day: date | None = None) -> list[date]:
    """Fits the bandit on the days up to each day, and publishes it unless it is clearly worse.

    Args:
        workspace: The folder that holds banditops.toml.
        day: The day to do, even if it is done. Without it, all pending days.
        last_day: Makes a range that starts at `day`.
    """
    with writing(workspace) as warehouse:
        days = plan.days_to_do(warehouse, "update", plan.named_days(day, last_day))
        for each in days:
            window = read_window(warehouse, "update", each)
            bandit = fit_bandit(warehouse, each, window)
            save_model(warehouse, each, bandit, window, vet_model(warehouse, each, bandit, window))
    return days
