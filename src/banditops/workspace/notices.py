"""What a person should be told, and has not been."""

from datetime import timedelta

from banditops.report.decisions import promotion
from banditops.report.findings import Findings
from banditops.workspace.journal import read_journal
from banditops.workspace.reports import open_reports
from banditops.workspace.status import RECENT_DAYS, failed_checks, overdue
from banditops.workspace.warehouse import Warehouse


def notices(warehouse: Warehouse) -> dict[str, str]:
    """Each under a name that stays the same for as long as it is the same news."""
    found = failed_checks(warehouse, RECENT_DAYS) | overdue(warehouse, timedelta())
    if warehouse.manifest.reports:
        with open_reports(warehouse.root, warehouse.manifest) as connection:
            findings = Findings(connection)
            for row in findings.judged("promote"):
                found[f"promote {row['policy']}"] = str(promotion(findings, row))
    return found


def has_news(warehouse: Warehouse) -> bool:
    told = read_journal(warehouse.root).told
    return any(
        notices(warehouse).keys() - told.get(block, ()) for block in warehouse.settings.notifications.blocks
    )
