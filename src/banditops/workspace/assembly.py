"""Makes a day's events of its parts: each impression once, with its click, and every row accounted for."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from banditops.database import Connection, render
from banditops.errors import LogError, listing
from banditops.health import Check
from banditops.workspace.bad_rows import require_harmless
from banditops.workspace.events import identifying_columns, paths_of, store_view
from banditops.workspace.manifest import Part, Record, fingerprint
from banditops.workspace.materials import RETRY, SKEW, USUAL_CLICKS, Materials
from banditops.workspace.settings import ClickSettings
from banditops.workspace.warehouse import Warehouse

MOST_UNMATCHED_CLICKS = 0.1  # late or orphan, as a share, before `health` warns


def assemble(warehouse: Warehouse, materials: Materials) -> Record:
    """It needs no manifest, so any machine can do it."""
    with warehouse.connect() as connection:
        return _assemble(connection, warehouse, materials)


def _assemble(connection: Connection, warehouse: Warehouse, materials: Materials) -> Record:
    logs, clicks, parts = warehouse.settings.logs, warehouse.settings.clicks, materials.parts
    assert logs is not None
    require_harmless(materials.day, parts, logs.bad_share, has_rewards=clicks is None)
    _require_no_overlap(connection, warehouse, materials)
    repeated, raised = _drop_repeats(connection, warehouse, materials, logs.bad_share) if logs.id else (0, 0)
    view = "requests" if repeated or raised else "logged_requests"
    outcomes = {} if clicks is None else _join_clicks(connection, warehouse, materials, clicks, view)
    events = (
        store_view(connection, warehouse, "joined" if clicks else view, "")
        if clicks or repeated or raised
        else parts
    )

    record = events_record(events, parts, repeated)
    record.assembled_from = materials.fingerprint
    if clicks:
        own = materials.own_clicks
        record.sources += sorted({part.source for part in materials.clicks})
        record.row_counts["clicks"] = _not_zero(outcomes | _left_out(own))
        record.files["rejected_rows"] += [part.rejects.file for part in own if part.rejects]
        record.checks.append(_click_check(record.row_counts["clicks"]))
    return record


def events_record(events: Sequence[Part], read: Sequence[Part], repeated: int = 0) -> Record:
    rows, reward = sum(part.rows for part in events), sum(part.reward for part in events)
    waiting = sum(part.rows for part in read) - repeated - rows
    others = _not_zero({"repeated": repeated, "waiting": waiting} | _left_out(read))
    sources = sorted({part.source for part in read})
    origin = sources[0] if len(sources) == 1 else f"{len(sources)} files"
    message = f"{rows:,} impressions with a reward of {reward:,.10g}, from {origin}."
    message += f" Left out: {_in_words(others)}." if others else ""
    return Record(
        # Digests add up, so the same events are the same input however they were split over files.
        inputs=fingerprint(sum(int(part.digest) for part in events)),
        sources=sources,
        files={
            "events": [file for part in events for file in part.files],
            "rejected_rows": [part.rejects.file for part in read if part.rejects],
        },
        checks=[
            Check(
                "rows",
                "warn" if "bad" in others or not any(part.rewarded for part in events) else "ok",
                message,
            )
        ],
        row_counts={"logs": {"stored": rows} | others},
    )


def _drop_repeats(
    connection: Connection, warehouse: Warehouse, materials: Materials, bad_share: float
) -> tuple[int, int]:
    """Defines the view `requests`. Counts the rows that it drops, and the rewards that it raises."""
    parts, start = materials.parts, min(part.first for part in materials.parts)
    query = render(
        "distinct_requests",
        files=paths_of(warehouse, parts),
        delivered={str(warehouse.root / file): part.delivered for part in parts for file in part.files},
        before=paths_of(warehouse, [part for part in materials.earlier if part.last > start - RETRY]),
        after=paths_of(warehouse, materials.later),
        start=start,
        end=max(part.last for part in parts),
        retry=RETRY,
    )
    [(repeated, raised, disagreeing, example)] = connection.execute(query).fetchall()
    if disagreeing > bad_share * sum(part.rows for part in parts):
        raise LogError(
            f"{_names(parts)}, day {materials.day}: {disagreeing:,} requests, such as {example!r}, are "
            "logged again with another arm or over an hour apart. Set `slot` if a request shows several "
            "arms, and leave `id` out if it is not a request's own."
        )
    return repeated, raised


def _require_no_overlap(connection: Connection, warehouse: Warehouse, materials: Materials) -> None:
    """Without ids, a repeated impression cannot be told from another one like it."""
    parts = materials.parts
    periods = [
        (max(one.first, other.first), min(one.last, other.last)) for one, other in combinations(parts, 2)
    ]
    if not (periods := [(first, last) for first, last in periods if first <= last]):
        return
    period = {"first": min(first for first, _ in periods), "last": max(last for _, last in periods)}
    columns, files = identifying_columns(connection, warehouse, parts), paths_of(warehouse, parts)
    [(within, across)] = connection.execute(
        render("repeated_rows", files=files, columns=columns, **period)
    ).fetchall()
    # With coarse times, rows coincide by chance: across files about as often as within them.
    is_copy = any(
        across
        and one.rows >= 100
        and len(one.arms) > 1
        and (one.arms, one.first, one.last) == (other.arms, other.first, other.last)
        for one, other in combinations(parts, 2)
    )
    if is_copy or across > 3 * len(parts) * (within + 1):
        raise LogError(
            f"{_names(parts)} overlap on {materials.day}: {across:,} rows are in more than one. "
            "Keep each row once, or set `id`."
        )


def _join_clicks(
    connection: Connection, warehouse: Warehouse, materials: Materials, settings: ClickSettings, view: str
) -> dict[str, int]:
    """Defines the view `joined`, and counts what became of the day's own clicks."""
    day, own = materials.day, materials.own_clicks
    require_harmless(day, own, settings.bad_share, has_rewards=False)
    rules = {"keys": settings.keys, "skew": SKEW, "window": materials.window}
    clicks, shown = (
        paths_of(warehouse, materials.clicks),
        paths_of(warehouse, materials.earlier + materials.parts),
    )
    connection.execute(
        render("join_clicks", clicks=clicks, requests=view, closed_until=materials.closed_until, **rules)
    )
    outcomes = dict(connection.execute(render("click_outcomes", files=shown, **rules), [day]).fetchall())
    if outcomes.get("late", 0) + outcomes.get("orphan", 0) >= USUAL_CLICKS and "counted" not in outcomes:
        raise LogError(
            f"{_names(own)}, day {day}: no click matches a request ({_in_words(outcomes)}). Do both logs "
            "spell the ids alike, and keep their times in one zone?"
        )
    return outcomes


def _click_check(outcomes: Mapping[str, int]) -> Check:
    unmatched = outcomes.get("late", 0) + outcomes.get("orphan", 0)
    is_fine = unmatched <= MOST_UNMATCHED_CLICKS * sum(outcomes.values()) and "bad" not in outcomes
    return Check("clicks", "ok" if is_fine else "warn", f"The day's clicks: {_in_words(outcomes) or 'none'}.")


def _left_out(parts: Sequence[Part]) -> dict[str, int]:
    rejects = [part.rejects for part in parts if part.rejects]
    return {"bad": sum(each.bad for each in rejects), "skipped": sum(each.skipped for each in rejects)}


def _not_zero(counts: Mapping[str, int]) -> dict[str, int]:
    return {outcome: rows for outcome, rows in counts.items() if rows}


def _in_words(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{rows:,} {outcome}" for outcome, rows in counts.items())


def _names(parts: Sequence[Part]) -> str:
    return listing(sorted({part.source for part in parts}), 4)
