from datetime import date

from banditops.flows.definition import Day, LastDay, Workspace, flow
from banditops.tasks.cluster import workers
from banditops.tasks.counting import read_window
from banditops.tasks.learning import fit_bandit, save_model, vet_model
from banditops.tasks.operation import for_each_day, operating
from banditops.workspace.publishing import link_newest_model


@flow
def update_bandit(workspace: Workspace, day: Day = None, last_day: LastDay = None) -> list[date]:
    """Fits the bandit on the days up to each day, and publishes it unless it is clearly worse."""
    with operating(workspace, "update") as warehouse, workers(warehouse) as spread:

        def update(day: date) -> None:
            window = read_window(warehouse, "update", day, spread)
            bandit = fit_bandit(warehouse, day, window)
            save_model(warehouse, day, bandit, window, vet_model(warehouse, day, bandit, window))

        try:
            return for_each_day(warehouse, "update", day, last_day, update)
        finally:
            link_newest_model(warehouse)  # now, since the analysis may take long or be killed
