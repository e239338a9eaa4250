"""What surrounds every flow: the lock, the journal, publishing, and failures that hold nothing else back."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime

from prefect.runtime import flow_run

from banditops.errors import DayError
from banditops.faults import is_system_fault
from banditops.tasks.common import report
from banditops.tasks.notifying import leave_artifact, tell_failure, tell_news
from banditops.workspace import plan
from banditops.workspace.journal import Failure, editing_journal
from banditops.workspace.manifest import Step
from banditops.workspace.status import cut_short
from banditops.workspace.warehouse import Warehouse
from banditops.workspace.writing import held, locked, publishing

CYCLE = "run"
MOST_EARLY_SECONDS = 60


@contextmanager
def operating(workspace: str, step: str) -> Iterator[Warehouse]:
    """Flows nest, and the outermost publishes what they have committed."""
    if warehouse := held(workspace):
        with _noting(warehouse, step):
            yield warehouse
        return
    _wait_for_schedule()
    with locked(workspace) as warehouse:
        with editing_journal(warehouse.root) as journal:
            if journal.started_at:  # at once, since this run may meet the same end
                tell_failure(warehouse.root, cut_short(warehouse, journal.started_at))
            journal.started_at, journal.blocks = datetime.now(UTC), warehouse.settings.notifications.blocks
        try:
            with _noting(warehouse, "publish"), publishing(warehouse), _noting(warehouse, step):
                yield warehouse
        except Exception:
            _end(warehouse)
            raise
        _end(warehouse)


class Setbacks:
    """Lets the work go on after an error, and raises the first at the end."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse, self.errors = warehouse, list[Exception]()

    def __enter__(self) -> "Setbacks":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and self.errors:
            raise self.errors[0]

    @contextmanager
    def allowed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, DayError) or is_system_fault(error):  # the rest would fail too
                raise
            self.errors.append(error)
            self._warehouse.reload()


def for_each_day(
    warehouse: Warehouse, step: Step, first: date | None, last: date | None, work: Callable[[date], object]
) -> list[date]:
    """Those named or else those pending, in order. One that fails does not hold back those after it."""
    days = plan.days_to_do(warehouse, step, plan.named_days(first, last))
    with Setbacks(warehouse) as setbacks:
        for day in days:
            with setbacks.allowed():
                try:
                    work(day)
                except Exception as error:
                    vars(error)["failed_day"] = day
                    report(day, step, "Failed.")
                    raise
    return days


def _wait_for_schedule() -> None:
    """Prefect starts runs some seconds early, and at midnight the day would not be over."""
    early = (flow_run.scheduled_start_time - datetime.now(UTC)).total_seconds()
    if 0 < early < MOST_EARLY_SECONDS:
        time.sleep(early)


@contextmanager
def _noting(warehouse: Warehouse, step: str) -> Iterator[None]:
    """A step's failure stays in the journal until it, or a whole cycle, next succeeds."""
    start = datetime.now(UTC)
    try:
        yield
    except DayError:
        raise
    except Exception as error:
        with editing_journal(warehouse.root) as journal:
            if step == CYCLE:
                journal.failures = {name: each for name, each in journal.failures.items() if each.at >= start}
            # An error passes through the outer flows too, and belongs to the innermost.
            if not any(each.at >= start for each in journal.failures.values()):
                journal.failures[step] = Failure.of(error, getattr(error, "failed_day", None))
        raise
    with editing_journal(warehouse.root) as journal:
        journal.failures = {
            name: each for name, each in journal.failures.items() if step not in (CYCLE, name)
        }


def _end(warehouse: Warehouse) -> None:
    """A run that is interrupted does not get here, and `status` says so."""
    with editing_journal(warehouse.root) as journal:
        journal.started_at, journal.ended_at = None, datetime.now(UTC)
    leave_artifact(warehouse)
    tell_news(warehouse)
