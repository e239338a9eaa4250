from datetime import date

from banditops.flows.definition import Day, LastDay, Workspace, flow
from banditops.tasks.analysis import analyze_window, daily_checks, save_analysis
from banditops.tasks.cluster import workers
from banditops.tasks.counting import read_window
from banditops.tasks.operation import for_each_day, operating


@flow
def causal_analysis(workspace: Workspace, day: Day = None, last_day: LastDay = None) -> list[date]:
    """Corrects each arm's CTR for the bandit's selection, and finds for whom the arms differ."""
    with operating(workspace, "analyze") as warehouse, workers(warehouse) as spread:

        def analyze(day: date) -> None:
            window = read_window(warehouse, "analyze", day, spread)
            tables, checks = analyze_window(window, warehouse.settings.analysis.segments)
            save_analysis(warehouse, day, tables, [*checks, *daily_checks(window)])

        return for_each_day(warehouse, "analyze", day, last_day, analyze)
