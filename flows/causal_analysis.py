from datetime import date

from banditops.flows.definition import Day, LastDay, Workspace, flow
from banditops.tasks.analysis import analyze_arms, compare_days, save_analysis
from banditops.tasks.cluster import workers
from banditops.tasks.counting import read_window
from banditops.tasks.operation import for_each_day, operating
from banditops.workspace import plan


@flow
def causal_analysis(workspace: Workspace, day: Day = None, last_day: LastDay = None) -> list[date]:
    """Corrects each arm's CTR for the bandit's selection, and finds for whom the arms differ."""
    with operating(workspace, "analyze") as warehouse, workers(warehouse) as spread:

        def analyze(day: date) -> None:
            window = read_window(warehouse, "analyze", day, spread)
            tables, checks = analyze_arms(window, warehouse.settings.analysis.segments)
            save_analysis(warehouse, day, tables, [*checks, *compare_days(window)])

        days = plan.days_to_do(warehouse, "analyze", plan.named_days(day, last_day))
        for_each_day(warehouse, "analyze", days, analyze)
    return days
