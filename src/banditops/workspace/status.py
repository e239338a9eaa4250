"""What is done, pending, stale or failing."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim

from banditops.workspace import plan
from banditops.workspace.days import days_to_assemble
from banditops.workspace.journal import read_journal
from banditops.workspace.lineage import health_rows
from banditops.workspace.manifest import RESULT_STEPS, Step, version_of
from banditops.workspace.publishing import is_published
from banditops.workspace.retention import has_expired
from banditops.workspace.sources import files_to_read
from banditops.workspace.warehouse import Warehouse
from banditops.workspace.writing import LOCK, is_running

State = Literal["done", "pending", "stale", "failing"]

GRACE = timedelta(hours=1)  # for a scheduled run to start
LONGEST_RUN = timedelta(hours=12)
RECENT_DAYS = 7


@dataclass(frozen=True)
class Progress:
    step: Step
    done: list[date]
    pending: list[date]
    stale: list[date]


@dataclass(frozen=True)
class Status:
    state: State
    steps: list[Progress]
    files: list[str]  # new or changed
    problems: list[str]
    live_model: str | None
    running: bool
    last_run: datetime | None


def read_status(warehouse: Warehouse) -> Status:
    root, journal = warehouse.root, read_journal(warehouse.root)
    running = (root / LOCK).exists() and is_running(root)
    steps, files = progress(warehouse), new_files(warehouse)
    problems = [
        f"{step} failed at {local(warehouse, failure.at)}: {failure.message}"
        for step, failure in journal.failures.items()
    ]
    if journal.started_at and not running:
        problems.append(cut_short(warehouse, journal.started_at))
    elif journal.started_at and datetime.now(UTC) - journal.started_at > LONGEST_RUN:
        problems.append(f"The run that started at {local(warehouse, journal.started_at)} has not ended.")
    problems += failed_checks(warehouse).values()
    if not running:
        problems += overdue(warehouse, GRACE).values()
    state: State = "done"
    if problems:
        state = "failing"
    elif any(each.stale for each in steps):
        state = "stale"
    elif files or any(each.pending for each in steps) or not is_published(warehouse):
        state = "pending"
    live = warehouse.manifest.live_model()
    return Status(state, steps, files, problems, live and version_of(live), running, journal.ended_at)


def anything_pending(warehouse: Warehouse) -> bool:
    """A run that failed or was cut short counts, since only another can clear it."""
    journal = read_journal(warehouse.root)
    return (
        bool(new_files(warehouse) or journal.failures or journal.started_at)
        or warehouse.newest_day is None
        or has_expired(warehouse)
        or any(each.pending or each.stale for each in progress(warehouse))
        or not is_published(warehouse)
    )


def progress(warehouse: Warehouse) -> list[Progress]:
    found = []
    for step in ("ingest", *RESULT_STEPS):
        made = {day for day, record in warehouse.manifest.steps[step].items() if record.is_kept}
        from_logs = step == "ingest" and warehouse.settings.logs
        due = set(days_to_assemble(warehouse) if from_logs else plan.pending_days(warehouse, step))
        found.append(Progress(step, sorted(made - due), sorted(due - made), sorted(due & made)))
    return found


def new_files(warehouse: Warehouse) -> list[str]:
    return [name for feed in warehouse.settings.feeds for name in files_to_read(warehouse, feed)]


def failed_checks(warehouse: Warehouse, days: int = 1) -> dict[str, str]:
    """Those of the newest days, each under a name of its own. Of days that fail alike, the last speaks."""
    first = plan.horizon(warehouse, days)
    last_days = {
        (row["check_name"], row["message"]): row["day"]
        for row in health_rows(warehouse, [])
        # A step's own failure is in the journal.
        if row["day"] >= first and row["status"] == "fail" and row["check_name"] not in RESULT_STEPS
    }
    return {
        f"check {day} {name}": f"Check {name!r} failed on {day}. {message}"
        for (name, message), day in last_days.items()
    }


def cut_short(warehouse: Warehouse, started_at: datetime) -> str:
    return f"The run that started at {local(warehouse, started_at)} was cut short."


def overdue(warehouse: Warehouse, grace: timedelta) -> dict[str, str]:
    """Whether a scheduled run should have brought a newer day. Logs from long ago are never overdue."""
    settings, records = warehouse.settings, warehouse.manifest.steps["ingest"]
    zone, newest = ZoneInfo(settings.timezone), warehouse.newest_day
    if newest is None or (settings.simulation and settings.simulation.last_day):
        return {}
    usual = min(
        records[day].arrived_at.astimezone(zone).date() - day for day in sorted(records)[-RECENT_DAYS:]
    )
    fired = next(CronSim(settings.schedule.cron, datetime.now(zone) - grace, reverse=True))
    due = fired.date() - max(usual, plan.ONE_DAY)
    if usual.days > RECENT_DAYS or due <= newest:
        return {}
    message = (
        f"The newest day is {newest}, but the run at {local(warehouse, fired)} should have brought {due}."
    )
    return {f"overdue {due}": f"{message} Are the logs arriving, and is the schedule running?"}


def local(warehouse: Warehouse, moment: datetime) -> str:
    return f"{moment.astimezone(ZoneInfo(warehouse.settings.timezone)):%Y-%m-%d %H:%M}"
