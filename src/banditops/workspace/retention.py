"""Lets go of what is older than [retention] asks to keep. The next sweep deletes its files."""

from datetime import date

from banditops.workspace import plan
from banditops.workspace.days import days_to_assemble
from banditops.workspace.manifest import RESULT_STEPS, Step
from banditops.workspace.sources import still_needed
from banditops.workspace.warehouse import Warehouse


def apply_retention(warehouse: Warehouse) -> None:
    if warehouse.newest_day is None:
        return
    settings, manifest = warehouse.settings, warehouse.manifest
    before = manifest.files(), manifest.results_from, manifest.events_from
    _drop_results(warehouse, plan.horizon(warehouse, settings.retention.days))
    # Counts can be made again from the events.
    _drop_records(warehouse, "count", plan.horizon(warehouse, settings.longest_window))
    if settings.retention.events_days and not _is_behind(warehouse):
        _drop_events(warehouse, plan.horizon(warehouse, settings.retention.events_days))
    if (manifest.files(), manifest.results_from, manifest.events_from) != before:
        warehouse.commit()


def has_expired(warehouse: Warehouse) -> bool:
    """Whether there is something to let go of, as after a change of the settings."""
    steps, kept = warehouse.manifest.steps, warehouse.settings.retention
    results = [day for step in RESULT_STEPS for day, record in steps[step].items() if record.is_kept]
    spans = (results, kept.days), (steps["ingest"], kept.events_days)
    return any(days and length and min(days) < plan.horizon(warehouse, length) for days, length in spans)


def _is_behind(warehouse: Warehouse) -> bool:
    """No event goes while a day still has to be made of it."""
    waiting = warehouse.settings.logs and days_to_assemble(warehouse)
    return bool(waiting) or any(plan.pending_days(warehouse, step) for step in RESULT_STEPS)


def _drop_results(warehouse: Warehouse, first: date) -> None:
    manifest = warehouse.manifest
    serving = manifest.newest_model(before=first)
    for step in RESULT_STEPS:
        for record in (record for day, record in manifest.steps[step].items() if day < first):
            record.files = {"model": [serving]} if serving and record.files.get("model") == [serving] else {}
            record.checks = []
            manifest.results_from = first


def _drop_records(warehouse: Warehouse, step: Step, first: date) -> bool:
    records = warehouse.manifest.steps[step]
    old = [day for day in records if day < first]
    for day in old:
        del records[day]
    return bool(old)


def _drop_events(warehouse: Warehouse, first: date) -> None:
    if not _drop_records(warehouse, "ingest", first):
        return
    warehouse.manifest.events_from = first
    for source in (source for feed in warehouse.manifest.sources.values() for source in feed.values()):
        source.parts = still_needed(warehouse, source.parts)
        source.earlier = still_needed(warehouse, source.earlier)
