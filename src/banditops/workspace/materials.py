"""Which stored parts each day's events are made of, and how much of the day they settle."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from statistics import median_high

from banditops.workspace.manifest import Part, fingerprint
from banditops.workspace.sources import parts_by_day
from banditops.workspace.warehouse import Warehouse

# Times are in microseconds.
END_OF_TIME = 2**62
MINUTE = 60_000_000
RETRY = 60 * MINUTE  # within which the same id is the same request
SKEW = 5 * MINUTE  # by which a click may seem to come before its request
LATE = 24 * 60 * MINUTE  # how long after the window a click is still known for a late one
USUAL_CLICKS = 10  # a day, above which their absence is no chance
GAP_SHARE = 0.1  # of the usual clicks, below which a day's file has not come


@dataclass(frozen=True)
class Materials:
    day: date
    parts: list[Part]
    settings: object
    earlier: list[Part]  # those of the days before, where a retry or a click may have its request
    later: list[Part]  # those of the next day, where a retry may have its reward
    clicks: list[Part] = field(default_factory=list)
    closed_until: int = END_OF_TIME  # a later request may yet be clicked
    window: int = 0  # within which a click counts

    @property
    def own_clicks(self) -> list[Part]:
        return [part for part in self.clicks if part.day == self.day]

    @property
    def fingerprint(self) -> str:
        files = [
            [(part.files, part.rejects) for part in parts]
            for parts in (self.parts, self.earlier, self.later, self.clicks)
        ]
        return fingerprint(files, self.settings, self.closed_until)


def materials_by_day(warehouse: Warehouse) -> dict[date, Materials]:
    """A day is left out while none of its requests' clicks can be known."""
    logs, settings = warehouse.settings.logs, warehouse.settings.clicks
    assert logs is not None, "a simulation has no log files"
    requests, clicks = parts_by_day(warehouse, "logs"), parts_by_day(warehouse, "clicks")
    window = round(settings.window_minutes * MINUTE) if settings else 0
    reach = window + LATE if settings else RETRY if logs.id else 0
    every_click = [part for parts in clicks.values() for part in parts]
    # The click log is known as far as its newest click.
    known_until = max(
        (min(part.last, int(time.time() * 1e6)) for part in every_click if part.day <= warehouse.today),
        default=0,
    )
    gaps = _days_without_clicks(requests, clicks)

    days = {}
    for day, parts in requests.items():
        if day < warehouse.manifest.events_from:
            continue
        first, last = min(part.first for part in parts), max(part.last for part in parts)
        earlier = [part for part in _between(requests, day, first - reach, first) if part.day < day and reach]
        later = [
            part
            for part in _between(requests, day, last, last + RETRY)
            if part.day > day and logs.id and not settings
        ]
        materials = Materials(
            day, parts, (logs.bad_share, settings and (settings.bad_share, window)), earlier, later
        )
        if settings is None:
            days[day] = materials
        elif first + window <= known_until and (day not in gaps or last + window > known_until):
            near = _between(clicks, day, first - window - SKEW, last + window)
            near += [part for part in clicks.get(day, ()) if part not in near]
            closed = END_OF_TIME if last + window <= known_until else known_until - window
            days[day] = replace(materials, clicks=near, closed_until=closed, window=window)
    return days


def _days_without_clicks(requests: Mapping[date, list[Part]], clicks: Mapping[date, list[Part]]) -> set[date]:
    """Or with only the few that spilled over from the file before."""
    shown = {day: sum(part.rows for part in parts) for day, parts in requests.items()}
    clicked = {day: sum(part.rows for part in clicks.get(day, ())) for day in shown}
    usual = median_high([clicked[day] / shown[day] for day in shown if clicked[day]] or [0])
    return {
        day
        for day in shown
        if usual * shown[day] >= USUAL_CLICKS and clicked[day] < GAP_SHARE * usual * shown[day]
    }


def _between(parts: Mapping[date, list[Part]], day: date, first: int, last: int) -> list[Part]:
    """The parts around a day that have rows in this period."""
    days = math.ceil((last - first) / (24 * 60 * MINUTE)) + 1
    near = (part for offset in range(-days, days + 1) for part in parts.get(day + timedelta(offset), ()))
    return [part for part in near if part.last >= first and part.first <= last]
