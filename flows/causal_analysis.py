from datetime import date

from prefect import flow

from banditops.tasks.analysis import analyze_arms, compare_days, save_analysis
from banditops.tasks.counting import read_window
from banditops.workspace import plan
from banditops.workspace.warehouse import writing


@flow(name="causal-analysis")
def causal_analysis(workspace: str, day: date | None = None, last_day: date | None = None) -> list[date]:
    """Corrects each arm's CTR for the bandit's selection, and finds for whom the arms differ.

    Args:
        workspace: The folder that holds banditops.toml.
        day: The day to do, even if it is done. Without it, all pending days.
        last_day: Makes a range that starts at `day`.
    """
    with writing(workspace) as warehouse:
        days = plan.days_to_do(warehouse, "analyze", plan.named_days(day, last_day))
        for each in days:
            window = read_window(warehouse, "analyze", each)
            tables, checks = analyze_arms(window, warehouse.settings.analysis.segments)
            save_analysis(warehouse, each, tables, [*checks, *compare_days(window)])
    return days
